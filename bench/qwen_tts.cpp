// Qwen3-TTS by stage, on the model in MYNA_BENCH_QWEN_TTS. An iteration's `speech` is in seconds.

#include "tts/qwen/qwen_tts.h"

#include <cstdlib>

#include "ops/cpu/cpu_ops.h"
#include "peaks.h"
#include "support/numbers.h"
#include "tts/qwen/codec/codec.h"
#include "tts/qwen/network.h"

namespace myna::bench {
namespace {

constexpr double kFrameSeconds = 0.08;
constexpr double kCodecFlopsPerFrame = 2 * 2480.5e6;  // Of the released codec.
constexpr int kCodecFrames = 48;
constexpr int kContext = 96;  // Rows in the talker's cache in the middle of a sentence.

using Benchmark = void (*)(benchmark::State&, Ops&, const char* path, Precision);

void report_speech(benchmark::State& state, double seconds) { state.counters["speech"] = seconds; }

double weight_count(const QwenStackConfig& stack) {
  return 1.0 * stack.layers * stack.width *
         (2 * (stack.heads + stack.key_heads) * stack.head_size + 3 * stack.mlp_width);
}

double bytes_per_weight(Precision precision) { return precision == Precision::int4 ? 18.0 / 32 : 132.0 / 128; }

std::vector<float> decode(Ops& ops, const CodecDecoder& decoder, std::span<const int> codes, int chunk_frames) {
  CodecStream stream(ops, decoder);
  std::vector<float> samples;
  const std::size_t chunk = chunk_frames * decoder.config().codebooks;
  for (std::size_t first = 0; first < codes.size(); first += chunk)
    stream.decode(ops, codes.subspan(first, chunk), samples);
  return samples;
}

template <int kChunkFrames>
void codec(benchmark::State& state, Ops& ops, const char* path, Precision precision) {
  const CodecDecoder decoder = load_codec_decoder(ops, path, precision);
  std::mt19937 random(1);
  std::vector<int> codes(kCodecFrames * decoder.config().codebooks);
  for (int& code : codes) code = test::random_int(random, 0, decoder.config().codebook_size - 1);
  static const std::vector<float> exact =
      decode(ops, load_codec_decoder(ops, path, Precision::f32), codes, kCodecFrames);
  const double noise = test::relative_error(decode(ops, decoder, codes, kChunkFrames), exact);
  for ([[maybe_unused]] auto iteration : state) decode(ops, decoder, codes, kChunkFrames);
  if (precision != Precision::f32) state.counters["decibels"] = -20 * std::log10(noise);
  report(state, Limit::floats, kCodecFrames * kCodecFlopsPerFrame);
  report_speech(state, kCodecFrames * kFrameSeconds);
}

// Many rows, as in a prompt, or the one of a frame.
template <int kRows>
void talker(benchmark::State& state, Ops& ops, const char* path, Precision precision) {
  const TalkerNetwork network = load_talker(ops, QwenCheckpoint::open_model(path), precision);
  SequenceState sequence(ops, network.talker.layers.state, {network.cache_type, kContext + kRows});
  const TalkerRow row{network.config.text.pad, std::vector(network.config.codebooks, 1)};
  network.talker(ops, sequence, network.embed(ops, std::vector(kContext, row)));
  for ([[maybe_unused]] auto iteration : state) {
    const ScratchScope scratch(ops);
    sequence.truncate(kContext);
    ops.linear(network.talker(ops, sequence, network.embed(ops, std::vector(kRows, row))), network.first_head);
  }
  const double weights = weight_count(network.config.talker);
  if (kRows > 1) return report(state, Limit::bytes, 2 * weights * kRows);
  report(state, Limit::memory, weights * bytes_per_weight(precision));
  report_speech(state, kFrameSeconds);
}

void predictor(benchmark::State& state, Ops& ops, const char* path, Precision precision) {
  const TalkerNetwork network = load_talker(ops, QwenCheckpoint::open_model(path), precision);
  const QwenTtsConfig& config = network.config;
  const auto cache =
      std::make_shared<KvCache>(ops, network.predictor.layers.state.groups.front().shape({.tokens = config.codebooks}));
  const std::vector draws(config.codebooks - 1, config.sampling.others.at(0.5F));
  for ([[maybe_unused]] auto iteration : state) {
    const ScratchScope scratch(ops);
    const Table<int> frame = ops.temporary_table<int>(config.codebooks);
    ops.draw(network.text_pad.slice_columns(0, 1), ops.upload_table(std::array{Draw()}), {frame.data, 1});
    network.predict(ops, cache, network.text_pad, ops.upload_table(draws), frame);
  }
  const double head = 1.0 * config.codebook_size * config.predictor.width * bytes_per_weight(Precision::int8);
  report(state, Limit::memory,
         (config.codebooks - 1) * (weight_count(config.predictor) * bytes_per_weight(precision) + head));
  report_speech(state, kFrameSeconds);
}

// From a sentence to its first samples, or to about as many as it takes to say. Random weights would go on.
template <int kFrames>
void speak(benchmark::State& state, Ops& ops, const char* path, Precision precision) {
  const auto model = load_qwen_tts(ops, path, precision);
  std::vector<float> samples;
  for ([[maybe_unused]] auto iteration : state) {
    const auto synthesizer = model->sentence_synthesizer(ops, {});
    synthesizer->begin("The ferry leaves at dawn, so we had better pack our bags tonight.", 1);
    for (samples.clear(); samples.size() < kFrames * kFrameSeconds * kCodecRate - 1 && synthesizer->step(samples);) {
    }
  }
  if (kFrames > 1) report_speech(state, static_cast<double>(samples.size()) / kCodecRate);
}

void add(const std::string& name, Benchmark run, Precision precision) {
  const char* path = std::getenv("MYNA_BENCH_QWEN_TTS");
  if (path == nullptr) return;
  const auto with_ops = [=](benchmark::State& state) { run(state, *make_cpu_ops(), path, precision); };
  benchmark::RegisterBenchmark(("qwen/" + name).c_str(), with_ops)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond)
      ->Iterations(name.starts_with("talker") || name.starts_with("predictor") ? 25 : 2);
}

[[maybe_unused]] const bool kRegistered = [] {
  using Named = std::pair<std::string, Precision>;
  for (const auto& [name, precision] : {Named{"f32", Precision::f32}, Named{"int16", Precision::int16}}) {
    add("codec/" + name + "/one_pass", codec<kCodecFrames>, precision);
    add("codec/" + name + "/chunks_of_4", codec<4>, precision);
    add("codec/" + name + "/chunks_of_1", codec<1>, precision);
  }
  for (const auto& [name, precision] : {Named{"int8", Precision::int8}, Named{"int4", Precision::int4}}) {
    add("prompt_of_48/" + name, talker<48>, precision);
    add("talker/" + name, talker<1>, precision);
    add("predictor/" + name, predictor, precision);
    add("first_sound/" + name, speak<1>, precision);
    add("sentence/" + name, speak<51>, precision);
  }
  return true;
}();

}  // namespace
}  // namespace myna::bench
