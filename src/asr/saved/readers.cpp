#include "asr/saved/readers.h"

#include <map>
#include <optional>
#include <set>

#include "core/error.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna {

std::optional<int> numbered_speaker(std::string_view label) {
  constexpr std::string_view kPrefix = "Speaker ";
  if (!label.starts_with(kPrefix)) return std::nullopt;
  const std::optional<int> number = rule::Range{1, kMaxSpeakers}.parse(label.substr(kPrefix.size()));
  return number ? std::optional(*number - 1) : std::nullopt;
}

void TranscriptBudget::add(const Segment& segment) {
  constexpr std::size_t kMaxSegments = 200'000;
  constexpr std::size_t kMaxTextBytes = 4 << 20;  // About 70 hours of English.
  require(++segments_ <= kMaxSegments, "the transcript has more than the limit of {} segments", kMaxSegments);
  require((text_bytes_ += segment.text.size()) <= kMaxTextBytes,
          "the transcript has more than the limit of {} MiB of text", kMaxTextBytes >> 20);
  require(segment.speaker_name.size() <= kMaxNameBytes, "a speaker's name is longer than the limit of {} bytes",
          kMaxNameBytes);
}

void number_speakers(std::span<Segment> segments) {
  std::set<int> taken;
  std::map<std::string, int> numbers;
  for (Segment& segment : segments) {
    if (!segment.speaker) {
      segment.speaker = numbered_speaker(segment.speaker_name);
      if (!segment.speaker) continue;
      segment.speaker_name.clear();
    }
    taken.insert(*segment.speaker);
    numbers.emplace(segment.speaker_name, *segment.speaker);
  }
  int next = 0;
  for (Segment& segment : segments) {
    if (segment.speaker || segment.speaker_name.empty()) continue;
    while (taken.contains(next)) ++next;
    const auto [number, is_new] = numbers.emplace(segment.speaker_name, next);
    if (is_new) require(++next <= kMaxSpeakers, "the transcript has more than the limit of {} speakers", kMaxSpeakers);
    segment.speaker = number->second;
  }
}

void part_from_previous(std::string& text) {
  constexpr std::size_t kLongestCharacter = 4;
  const char32_t first = code_points(std::string_view(text).substr(0, kLongestCharacter))[0];
  if (!characters::is_space(first) && !characters::is_unspaced(first)) text = ' ' + text;
}

}  // namespace myna
