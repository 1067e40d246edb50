#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tts/qwen/frame_generator.h"

// The models and outputs of tests/oracles/record_qwen_tts.py.
namespace myna::test {

struct QwenCase {
  std::string text;
  VoiceOptions options;
  TextFeed feed = TextFeed::ahead;
  std::vector<int> codes;  // Greedy.
};

struct QwenModelRecord {
  std::filesystem::path path;
  int clip_samples = 0;
  ClonedVoice voice;  // Empty unless the model clones.
  int most_frames = 0;
  std::vector<QwenCase> cases;
};

struct QwenRecord {
  std::filesystem::path codec_path;
  std::vector<int> codes;
  std::size_t stride = 1;
  std::vector<float> samples;                     // Every `stride`-th that the codes decode to.
  std::map<int, std::vector<int>> clip_codes;     // By the clip's length.
  std::map<std::string, QwenModelRecord> models;  // By kind.
};

const QwenRecord& tiny_qwen();

// The record in MYNA_QWEN_TTS_RECORD, of the model in MYNA_QWEN_TTS_MODEL. Without those, the tiny models.
const QwenRecord& official_qwen();

// A tiny model, in which the tensors whose names contain a key of `constants` are filled with its value.
void write_tiny_qwen(const std::filesystem::path& folder, const std::string& kind,
                     const std::map<std::string, double>& constants = {});

std::vector<float> qwen_clip(int samples);

Ops& one_thread();

// A model's parts, to generate codes with.
struct QwenTalker {
  explicit QwenTalker(const std::filesystem::path& path, Precision precision = Precision::f32);

  FrameRequest greedy(const QwenCase& example, int most_frames) const;
  std::vector<int> generate(FrameRequest request) const;

  QwenCheckpoint checkpoint;
  TalkerNetwork network;
  QwenVocabulary vocabulary;
};

}  // namespace myna::test
