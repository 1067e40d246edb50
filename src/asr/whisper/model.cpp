#include "asr/whisper/model.h"

#include "asr/whisper/batch.h"
#include "asr/whisper/checkpoint.h"
#include "asr/whisper/language_tokens.h"
#include "asr/whisper/recording_state.h"
#include "ops/device.h"

namespace myna {
namespace {

// Eight bits would blur the spectrogram. On the CPU the first layer is under 1% of the work in floats, but on a GPU
// floats would leave the tensor cores idle.
Precision first_layer_precision(const Ops& ops, Precision precision) {
  return ops.device().prefers_f16 && precision != Precision::f32 ? Precision::f16 : Precision::f32;
}

CacheType audio_cache_type(Precision precision) {
  if (precision == Precision::int8) return CacheType::int8;
  return precision == Precision::f32 ? CacheType::f32 : CacheType::f16;
}

RecognizerAbilities abilities_of(const WhisperConfig& config) {
  const auto languages = whisper_languages().first(config.multilingual() ? SpecialTokens(config).languages() : 1);
  return {.languages = {languages.begin(), languages.end()},
          .translation = config.multilingual(),
          .prompt = true,
          .hotwords = true,
          .grammar = true,
          .speaker_turns = config.marks_speaker_turns,
          .longest_window = to_seconds(std::int64_t{config.audio_context} * WhisperConfig::kFrameSamples)};
}

}  // namespace

Whisper::Whisper(Ops& ops, const std::filesystem::path& path, Precision precision)
    : Whisper(ops, WhisperCheckpoint(path), precision) {}

Whisper::Whisper(Ops& ops, const WhisperCheckpoint& checkpoint, Precision precision)
    : Whisper(ops, checkpoint, precision, Weights(ops, checkpoint.file, precision, whisper_tensor_name)) {}

Whisper::Whisper(Ops& ops, const WhisperCheckpoint& checkpoint, Precision precision, const Weights& weights)
    : config(checkpoint.config),
      precision(precision),
      vocabulary(config, checkpoint.read_tokens(), checkpoint.file.name),
      features(ops, config.mel_bands),
      encoder(weights["encoder"], config, audio_cache_type(precision), first_layer_precision(ops, precision)),
      decoder(weights["decoder"], config),
      abilities_(abilities_of(config)) {
  weights.require_all_used();
}

std::shared_ptr<RecordingState> Whisper::open_recording(const TranscribeOptions& options) const {
  return std::make_shared<WhisperRecordingState>(*this, options);
}

std::unique_ptr<WindowBatch> Whisper::open_batch(Ops& ops, int most_windows) const {
  return std::make_unique<WhisperBatch>(ops, *this, most_windows);
}

CacheShape Whisper::audio_cache_shape(int windows) const {
  return {audio_cache_type(precision), config.decoder_layers, config.heads, config.head_size(),
          windows * divide_up(config.audio_context, kPageTokens)};
}

// Texts are short beside the audio, so keys of eight bits would save little.
CacheShape Whisper::text_cache_shape(int texts) const {
  const CacheType audio = audio_cache_type(precision);
  return {audio == CacheType::int8 ? kLeanCacheType : audio, config.decoder_layers, config.heads, config.head_size(),
          texts * divide_up(config.text_context, kPageTokens)};
}

// A short context is safe only with some silence after the speech, and nearly a whole window saves too little.
int Whisper::fitted_frames(int samples) const {
  constexpr int kLeast = 384;
  constexpr int kMargin = 128;
  constexpr int kMost = 1100;
  const int frames = std::max(kLeast, divide_up(samples, WhisperConfig::kFrameSamples) + kMargin);
  return frames > kMost ? config.audio_context : round_up(frames, 64);
}

void Whisper::encode(Ops& ops, std::span<const Clip> clips, int frames) const {
  const ScratchScope scratch(ops);
  const auto count = static_cast<int>(clips.size());
  const Tensor spectrograms = ops.temporary(count * 2 * frames, config.mel_bands);
  for (int i = 0; i < count; ++i) features(ops, clips[i].samples, spectrograms.slice_rows(i * 2 * frames, 2 * frames));
  const Tensor encoded = encoder(ops, spectrograms, count);
  for (int i = 0; i < count; ++i) decoder.cache_audio(ops, encoded.slice_rows(i * frames, frames), *clips[i].audio);
}

}  // namespace myna
