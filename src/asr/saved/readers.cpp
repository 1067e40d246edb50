#include "asr/saved/readers.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/ascii.h"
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

bool is_anonymous_label(std::string_view label) {
  constexpr std::string_view kWord = "speaker";
  if (lower_case(label.substr(0, kWord.size())) != kWord) return false;
  std::string_view number = label.substr(kWord.size());
  if (number.starts_with(' ') || number.starts_with('_')) number.remove_prefix(1);
  return !number.empty() && std::ranges::all_of(number, characters::is_ascii_digit);
}

std::string_view name_in_label(std::string_view label) {
  label = trim(label.substr(std::min(label.find_first_not_of(">- "), label.size())));
  const bool is_bracketed = label.starts_with('[') && label.find(']') == label.size() - 1;
  return is_bracketed ? trim(label.substr(1, label.size() - 2)) : label;
}

void require_short_text(std::size_t bytes) {
  constexpr std::size_t kMaxTextBytes = 4 << 20;  // About 70 hours of English.
  require(bytes <= kMaxTextBytes, "the transcript has more than the limit of {} MiB of text", kMaxTextBytes >> 20);
}

void require_short_name(std::string_view name) {
  require(name.size() <= kMaxNameBytes, "a speaker's name is longer than the limit of {} bytes", kMaxNameBytes);
}

void TranscriptBudget::add(const Segment& segment) {
  constexpr std::size_t kMaxSegments = 200'000;
  require(++segments_ <= kMaxSegments, "the transcript has more than the limit of {} segments", kMaxSegments);
  require_short_text(text_bytes_ += segment.text.size());
  require_short_name(segment.speaker_name);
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
