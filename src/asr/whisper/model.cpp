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

void Whisper::listen(Ops& ops, std::span<const float> samples, int frames, KvSequence& audio) const {
  const ScratchScope scratch(ops);
  decoder.listen(ops, encoder(ops, ops.upload(features(ops, samples, frames), config.mel_bands)), audio);
}

}  // namespace myna
