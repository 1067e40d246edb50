#pragma once

#include <filesystem>

#include "tts/qwen/codec/decoder.h"
#include "tts/qwen/codec/encoder.h"

// Loads either half of Qwen3-TTS's codec. `path` is the codec's folder or GGUF file, or those of a speech model.
namespace myna {

inline constexpr int kCodecRate = 24000;
inline constexpr int kCodecFrameSamples = 1920;

// Int8 and int4 give int16, since coarser products can be heard.
CodecDecoder load_codec_decoder(Ops& ops, const std::filesystem::path& path, Precision precision);

// Always in float32: a small error changes a code, and all that follow it in the frame.
CodecEncoder load_codec_encoder(Ops& ops, const std::filesystem::path& path);

}  // namespace myna
