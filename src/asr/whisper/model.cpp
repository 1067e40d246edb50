#include "asr/whisper/model.h"

#include "asr/whisper/checkpoint.h"

namespace myna {
namespace {

CacheType audio_cache_type(Precision precision) {
  if (precision == Precision::int8) return CacheType::int8;
  return precision == Precision::f32 ? CacheType::f32 : CacheType::f16;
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
      encoder(weights["encoder"], config, audio_cache_type(precision)),
      decoder(weights["decoder"], config) {
  weights.require_all_used();
}

CacheShape Whisper::audio_cache_shape(int windows) const {
  return {audio_cache_type(precision), config.decoder_layers, config.heads, config.head_size(),
          windows * divide_up(config.audio_context, kPageTokens)};
}

// Texts are short beside the audio, so eight bits would save little.
CacheShape Whisper::text_cache_shape(int texts) const {
  return {precision == Precision::f32 ? CacheType::f32 : CacheType::f16, config.decoder_layers, config.heads,
          config.head_size(), texts * divide_up(config.text_context, kPageTokens)};
}

void Whisper::listen(Ops& ops, std::span<const Clip> clips, int frames) const {
  const ScratchScope scratch(ops);
  const auto count = static_cast<int>(clips.size());
  const Tensor heard = ops.temporary(count * 2 * frames, config.mel_bands);
  for (int i = 0; i < count; ++i) {
    const ScratchScope clip_scratch(ops);
    const Tensor own = ops.upload(features(ops, clips[i].samples, frames), config.mel_bands);
    ops.copy(own, heard.slice_rows(i * own.rows, own.rows));
  }
  const Tensor encoded = encoder(ops, heard, count);
  for (int i = 0; i < count; ++i) decoder.listen(ops, encoded.slice_rows(i * frames, frames), *clips[i].audio);
}

}  // namespace myna
