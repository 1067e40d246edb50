#pragma once

#include <map>
#include <string>

#include "formats/model_settings.h"
#include "ops/operands.h"
#include "tts/qwen/codec/decoder.h"
#include "tts/qwen/codec/encoder.h"

// The settings of Qwen3-TTS. The defaults are those of 0.6B Base, and stand in for what a GGUF file leaves out.
namespace myna {

struct QwenCheckpoint;

struct QwenStackConfig {
  int layers = 0;
  int width = 1024;
  int mlp_width = 3072;
  int heads = 16;
  int key_heads = 8;
  int head_size = 128;
  double rope_base = 1e6;
  float norm_epsilon = 1e-6F;
};

struct DrawSettings {
  Draw at(float uniform) const { return {samples ? temperature : 0, top_k, top_p, uniform}; }

  bool samples = true;
  float temperature = 0.9F;
  int top_k = 50;
  float top_p = 1;
};

struct CodeSampling {
  DrawSettings first, others;        // Of a frame's codes.
  float repetition_penalty = 1.05F;  // On first codes.
};

struct QwenTtsConfig {
  // In the text's vocabulary.
  struct TextMarks {
    int turn_start = 151644, turn_end = 151645;
    int pad = 151671, start = 151672, end = 151673;
  };

  // In the talker's vocabulary, after the codes. So are languages and presets.
  struct CodecMarks {
    int pad = 2148, start = 2149, end = 2150;
    int think = 2154, no_think = 2155, think_start = 2156, think_end = 2157;
  };

  struct Preset {
    int id = 0;
    std::string dialect;  // One of the languages, or empty.
  };

  bool clones() const { return kind == "base"; }
  bool follows_instructions() const { return kind == "voice_design" || (kind == "custom_voice" && size != "0b6"); }

  std::string kind = "base";
  std::string size = "0b6";

  QwenStackConfig talker{.layers = 28};
  QwenStackConfig predictor{.layers = 5};
  int codebooks = 16;
  int codebook_size = 2048;
  int talker_vocabulary = 3072;
  int text_vocabulary = 151936;
  int text_width = 2048;

  TextMarks text;
  CodecMarks codec;
  std::map<std::string, int> languages;  // By English name.
  std::map<std::string, Preset> presets;
  CodeSampling sampling;
};

struct CodecConfig {
  CodecDecoderConfig decoder;
  CodecEncoderConfig encoder;
};

QwenTtsConfig read_qwen_tts_config(const QwenCheckpoint& model);
CodecConfig read_codec_config(const QwenCheckpoint& codec);

// With the keys of both ports.
Metadata gguf_settings(QwenTtsConfig config);
Metadata gguf_settings(CodecConfig config);

}  // namespace myna
