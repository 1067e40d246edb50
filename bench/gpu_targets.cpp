// Measures the targets of docs/gpu.md, on the models that random_models.py writes.

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <limits>
#include <random>

#include "asr/vad/silero.h"
#include "asr/whisper/decoding/step.h"
#include "asr/whisper/model.h"
#include "llm/generation/generator.h"
#include "ops/device.h"
#include "support/numbers.h"
#include "text/grammar/grammar.h"
#include "transcription.h"
#include "tts/qwen/codec/codec.h"
#include "tts/qwen/qwen_tts.h"

namespace myna::bench {
namespace {

constexpr int kWindowTokens = 100;

struct Bench {
  Ops& ops;
  Precision precision;
  std::filesystem::path models;
  std::vector<float> speech;
  double minutes;  // Of speech to transcribe.
  int rounds;

  // The median, after a round in which memory is taken and graphs are built. `work` waits for its results.
  double milliseconds(const std::function<void()>& work) const {
    work();
    std::vector<double> times;
    for (int round = 0; round < rounds; ++round) {
      const auto start = std::chrono::steady_clock::now();
      work();
      times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }
};

enum class Better : std::uint8_t { lower, higher };

void report(std::string_view work, double found, double target, std::string_view unit, Better better = Better::lower) {
  const bool met = better == Better::lower ? found <= target : found >= target;
  fmt::print("| {} | {:.2f} {} | {} | {} |\n", work, found, unit, target, met ? "met" : "missed");
  std::fflush(stdout);
}

// From the spectrograms to the decoder's cached keys and values, which is what whisper-bench times.
double encoder_milliseconds(const Bench& bench, const Whisper& model, int windows) {
  Ops& ops = bench.ops;
  const int frames = model.config.audio_context;
  const auto cache = std::make_shared<KvCache>(ops, model.audio_cache_shape(1));
  std::mt19937 random(1);
  const Buffer features = ops.constant(test::random_floats(random, windows * 2 * frames * model.config.mel_bands, 0.5F),
                                       model.config.mel_bands);
  const auto encode = [&] {
    const ScratchScope scratch(ops);
    const Tensor encoded = model.encoder(ops, features, windows);
    for (int window = 0; window < windows; ++window) {
      KvSequence audio(cache);
      model.decoder.cache_audio(ops, encoded.slice_rows(window * frames, frames), audio);
    }
    ops.download(encoded.slice_rows(0, 1));
  };
  return bench.milliseconds(encode) / windows;
}

// One greedy text, from a token to the choice of the next.
double step_milliseconds(const Bench& bench, const Whisper& model) {
  Ops& ops = bench.ops;
  KvSequence audio(std::make_shared<KvCache>(ops, model.audio_cache_shape(1)));
  KvSequence text(std::make_shared<KvCache>(ops, model.text_cache_shape(1)));
  model.encode(ops, bench.speech, model.config.audio_context, audio);
  DecodingStep step;
  const auto decode = [&] {
    text.truncate(0);
    for (int token = model.vocabulary.start; text.length() < kWindowTokens; token = step.answer(0).top.front().token) {
      step.clear();
      const int row = step.want_logits(step.batch().add_text(ops, {&token, 1}, text));
      step.batch().add_audio(audio);
      step.ask({.row = row, .end = model.config.vocabulary_size});
      step.run(ops, model.decoder);
      require(step.answer(0).top.front().token >= 0, "the logits are not finite");
    }
  };
  return bench.milliseconds(decode) / kWindowTokens;
}

// The whole pipeline from samples on, speech detection included. A grammar holds random weights to a text's length,
// and the limits that would call it nonsense are lifted.
void transcribe_an_hour(const Bench& bench, const Whisper& model) {
  constexpr float kEndless = std::numeric_limits<float>::infinity();
  const TranscribeOptions options{
      .languages = {"en"},
      .grammar = std::make_shared<Grammar>(fmt::format("root ::= [a-z]{{{}}}", kWindowTokens), "root"),
      .search = {.beam_size = 1, .best_of = 1, .max_compression_ratio = kEndless, .min_log_probability = -kEndless},
      .vad = VadOptions{.min_silence = 3},
      .audio_context = model.config.audio_context};
  std::vector<float> samples(static_cast<std::size_t>(bench.minutes * 60 * kSpeechRate));
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = bench.speech[i % bench.speech.size()];

  const SileroVad vad(bench.ops, default_vad_file());
  Transcriber transcriber(bench.ops, model, &vad);
  std::vector<Segment> windows;
  const double milliseconds = bench.milliseconds([&] { windows = transcribe(transcriber, samples, options); });
  std::size_t tokens = 0;
  for (const Segment& window : windows) tokens += window.tokens.size();
  require(tokens >= 2 * bench.minutes * kWindowTokens, "only {} tokens were decoded", tokens);
  report(fmt::format("An hour of speech, turbo (from {} minutes, {} windows, {} tokens)", bench.minutes, windows.size(),
                     tokens),
         milliseconds / 1000 * 60 / bench.minutes, 2, "s");
}

void whisper_turbo(const Bench& bench) {
  const Whisper model(bench.ops, bench.models / "whisper-turbo", bench.precision);
  report("Whisper turbo encoder, one window", encoder_milliseconds(bench, model, 1), 9, "ms");
  report("The same in a batch of 16, per window", encoder_milliseconds(bench, model, 16), 5.5, "ms");
  report("Decoding step, turbo", step_milliseconds(bench, model), 0.4, "ms");
  transcribe_an_hour(bench, model);
}

void whisper_large(const Bench& bench) {
  const Whisper model(bench.ops, bench.models / "whisper-large-v3", bench.precision);
  report("Decoding step, large-v3", step_milliseconds(bench, model), 2.5, "ms");
}

// As llama-bench counts: one of the two lengths is 1.
double tokens_per_second(const Bench& bench, const LanguageModel& model, int prompt_tokens, int generated_tokens) {
  Generator generator(bench.ops, model,
                      {.context = 1024, .streams = 1, .reuse_prefixes = false, .ngram_drafts = false});
  std::mt19937 random(1);
  std::vector<int> prompt(prompt_tokens);
  for (int& token : prompt) token = test::random_int(random, 0, model.tokenizer.size() - 1);
  const auto generate = [&] {
    const auto text =
        generator.start(prompt, {.sampling = {.temperature = 0}, .max_tokens = generated_tokens, .ignore_end = true});
    while (generator.step()) continue;
    require(std::ssize(text->take_output().tokens) == generated_tokens, "the text ended early");
  };
  return 1000 * std::max(prompt_tokens, generated_tokens) / bench.milliseconds(generate);
}

void qwen_small(const Bench& bench) {
  const LanguageModel model = load_language_model(bench.ops, bench.models / "qwen3-0.6b-q8_0.gguf", {bench.precision});
  report("Qwen3-0.6B Q8_0, generation", tokens_per_second(bench, model, 1, 128), 1000, "tokens/s", Better::higher);
}

void qwen_large(const Bench& bench) {
  const LanguageModel model = load_language_model(bench.ops, bench.models / "qwen3-8b-q4_k_m.gguf", {bench.precision});
  report("Qwen3-8B Q4_K_M, generation", tokens_per_second(bench, model, 1, 128), 290, "tokens/s", Better::higher);
  report("The same, a prompt of 512", tokens_per_second(bench, model, 512, 1), 15000, "tokens/s", Better::higher);
}

void codec(const Bench& bench) {
  constexpr int kFrames = 125;
  const CodecDecoder decoder = load_codec_decoder(bench.ops, bench.models / "qwen3-tts-0.6b", bench.precision);
  const int books = decoder.config().codebooks;
  std::mt19937 random(1);
  std::vector<int> codes(kFrames * books);
  for (int& code : codes) code = test::random_int(random, 0, decoder.config().codebook_size - 1);
  CodecStream stream(bench.ops, decoder);
  const auto in_chunks_of = [&](int frames) {
    return bench.milliseconds([&] {
      std::vector<float> samples;
      for (int first = 0; first < kFrames; first += frames)
        stream.decode(bench.ops, std::span(codes).subspan(first * books, frames * books), samples);
    });
  };
  report("Codec decoder, one frame", in_chunks_of(1) / kFrames, 1.5, "ms");
  report("Codec decoder, 125 frames", in_chunks_of(kFrames), 10, "ms");
}

// From a sentence to its first samples, and to about as many as it takes to say. Random weights would go on.
void speech(const Bench& bench) {
  const auto model = load_qwen_tts(bench.ops, bench.models / "qwen3-tts-0.6b", bench.precision);
  std::vector<float> samples;
  const auto until = [&](std::size_t least_samples) {
    return bench.milliseconds([&] {
      const auto synthesizer = model->sentence_synthesizer(bench.ops, {.is_live = true});
      synthesizer->begin("The ferry leaves at dawn, so we had better pack our bags tonight.", 1);
      samples.clear();
      while (samples.size() < least_samples && synthesizer->step(samples)) continue;
      require(!samples.empty(), "nothing was said");
    });
  };
  const double sentence = until(4 * kCodecRate);
  const double spoken = 1000.0 * static_cast<double>(samples.size()) / kCodecRate;
  report("Qwen3-TTS 0.6B, one stream", spoken / sentence, 15, "times real time", Better::higher);
  report("Its first audio", until(1), 50, "ms");
}

// A failure loses only its own model's rows.
bool measure(const Bench& bench) {
  fmt::print("| Work, on {} | Found | Target | |\n|---|---|---|---|\n", bench.ops.name());
  bool complete = true;
  for (const auto rows : {whisper_turbo, whisper_large, qwen_small, qwen_large, codec, speech}) {
    try {
      rows(bench);
    } catch (const Error& error) {
      fmt::print("| Failed: {} | | | |\n", error.what());
      complete = false;
    }
  }
  return complete;
}

}  // namespace
}  // namespace myna::bench

int main(int count, char** arguments) try {
  using namespace myna;
  require(count == 6, "usage: gpu_targets DEVICE MODELS SAMPLES MINUTES ROUNDS");
  const Device device = choose_device(arguments[1]);
  const auto ops = make_ops(device, 0);
  const bench::Bench bench{.ops = *ops,
                           .precision = default_precision(device),
                           .models = arguments[2],
                           .speech = bench::read_samples(arguments[3]),
                           .minutes = std::stod(arguments[4]),
                           .rounds = std::stoi(arguments[5])};
  require(bench.minutes > 0 && bench.rounds > 0, "expected the minutes and the rounds to be positive");
  return bench::measure(bench) ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
