#pragma once

#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "asr/output/writer.h"

namespace myna::test {

// Each word takes `pace` seconds. A word starts at a space or at a '|', which is left out.
inline Segment spoken(std::string_view text, double start = 0, double pace = 0.3) {
  Segment segment{.start = start, .end = start, .language = "en"};
  for (const char c : text) {
    if (segment.words.empty() || c == ' ' || c == '|') {
      segment.words.push_back({.start = segment.end, .end = segment.end + pace, .probability = 0.9F});
      segment.end += pace;
    }
    if (c == '|') continue;
    segment.words.back().text += c;
    segment.text += c;
  }
  return segment;
}

inline Segment said_by(int speaker, Segment segment, std::string name = "") {
  segment.speaker = speaker;
  segment.speaker_name = std::move(name);
  return segment;
}

inline Segment ending_turn(Segment segment) {
  segment.ends_turn = true;
  return segment;
}

inline std::string written(TranscriptFormat format, const std::vector<Segment>& segments,
                           const OutputOptions& options = {}, const RecordingSummary& summary = {.language = "en"}) {
  const auto writer = format_info(format).make_writer(options);
  for (const Segment& segment : segments) writer->add(segment);
  writer->finish(summary);
  return writer->take();
}

inline std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\n')) lines.emplace_back(line.begin(), line.end());
  return lines;
}

}  // namespace myna::test
