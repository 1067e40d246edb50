#include "cli/whisper_cli/segments.h"

#include <algorithm>
#include <cmath>

#include "asr/options.h"
#include "text/utf8.h"

namespace myna::cli::whisper_cli {
namespace {

constexpr int kLevelsPerSecond = 100;
constexpr int kFramesPerLevel = kSpeechRate / kLevelsPerSecond;
constexpr double kClearlyLouder = 1.1;  // whisper.cpp's ratio.

}  // namespace

std::vector<TimedToken> whole_characters(const std::vector<TimedToken>& tokens) {
  std::vector<TimedToken> joined;
  for (const TimedToken& token : tokens) {
    if (joined.empty() || token.special || complete_prefix_length(joined.back().bytes) == joined.back().bytes.size()) {
      joined.push_back(token);
    } else {
      joined.back().bytes += token.bytes;
      joined.back().end = token.end;
    }
  }
  for (TimedToken& token : joined) token.bytes = valid_utf8(token.bytes);
  return joined;
}

std::vector<Segment> split_segment(const Segment& segment, int max_length, bool between_words) {
  std::vector<Segment> parts{{.start = segment.start}};
  for (const TimedToken& token : whole_characters(segment.tokens)) {
    const std::string& text = parts.back().text;
    const bool may_split = !token.special && !trim(text).empty() && !trim(token.bytes).empty() &&
                           (!between_words || token.bytes.starts_with(' '));
    if (may_split && count_characters(text + token.bytes) > static_cast<std::size_t>(max_length)) {
      parts.back().end = std::clamp(token.start, parts.back().start, segment.end);
      parts.push_back({.start = parts.back().end});
    }
    parts.back().tokens.push_back(token);
    if (!token.special) parts.back().text += token.bytes;
  }
  parts.back().end = segment.end;
  parts.back().ends_turn = segment.ends_turn;
  return parts;
}

void StereoLevels::hear(const Channels& stretch) {
  if (stretch.size() < 2) return;
  levels_.resize((frames_ + stretch.front().size()) / kFramesPerLevel + 1);
  for (int channel = 0; channel < 2; ++channel) {
    std::size_t frame = frames_;
    for (const float sample : stretch[channel]) levels_[frame++ / kFramesPerLevel][channel] += std::abs(sample);
  }
  frames_ += stretch.front().size();
}

std::optional<int> StereoLevels::louder_channel(double start, double end) const {
  const auto index = [&](double seconds) {
    return std::min(static_cast<std::size_t>(std::max(seconds, 0.0) * kLevelsPerSecond), levels_.size());
  };
  double left = 0;
  double right = 0;
  for (std::size_t i = index(start); i < index(end); ++i) {
    left += levels_[i][0];
    right += levels_[i][1];
  }
  if (left > kClearlyLouder * right) return 0;
  if (right > kClearlyLouder * left) return 1;
  return std::nullopt;
}

}  // namespace myna::cli::whisper_cli
