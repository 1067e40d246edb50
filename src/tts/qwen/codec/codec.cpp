#include "tts/qwen/codec/codec.h"

#include "tts/qwen/checkpoint.h"
#include "tts/qwen/config.h"

namespace myna {

CodecDecoder load_codec_decoder(Ops& ops, const std::filesystem::path& path, Precision precision) {
  if (precision == Precision::int8 || precision == Precision::int4) precision = Precision::int16;
  const QwenCheckpoint codec = QwenCheckpoint::open_codec(path);
  const Weights weights = codec.weights(ops, precision, "decoder.");
  CodecDecoder decoder(ops, weights["decoder"], read_codec_config(codec).decoder);
  weights.require_all_used();
  return decoder;
}

CodecEncoder load_codec_encoder(Ops& ops, const std::filesystem::path& path) {
  const QwenCheckpoint codec = QwenCheckpoint::open_codec(path);
  const Weights weights = codec.weights(ops, Precision::f32, "encoder.");
  CodecEncoder encoder(ops, weights["encoder"], read_codec_config(codec).encoder);
  weights.ignore("encoder.quantizer.");  // Mimi has more codebooks than a frame uses, and their way back.
  weights.require_all_used();
  return encoder;
}

}  // namespace myna
