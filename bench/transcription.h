#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <span>
#include <vector>

#include "asr/transcriber.h"
#include "core/error.h"
#include "core/files.h"

// For programs that link no FFmpeg.
namespace myna::bench {

// Mono floats at kSpeechRate, with no header.
inline std::vector<float> read_samples(const std::filesystem::path& path) {
  const std::string bytes = read_file(path, 1 << 30);
  std::vector<float> samples(bytes.size() / sizeof(float));
  require(!samples.empty(), "{} holds no samples", path.string());
  std::memcpy(samples.data(), bytes.data(), samples.size() * sizeof(float));
  return samples;
}

// Pushes a second at a time, as `myna transcribe` does.
inline std::vector<Segment> transcribe(Transcriber& transcriber, std::span<const float> samples,
                                       const TranscribeOptions& options) {
  const auto recording = transcriber.open(options);
  while (!samples.empty()) {
    if (!transcriber.wants_audio() && transcriber.step()) continue;
    const auto second = samples.first(std::min<std::size_t>(samples.size(), kSpeechRate));
    recording->push(second);
    samples = samples.subspan(second.size());
  }
  recording->finish();
  while (transcriber.step()) continue;
  return recording->take_segments();
}

}  // namespace myna::bench
