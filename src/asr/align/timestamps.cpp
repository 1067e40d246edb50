#include "asr/align/timestamps.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "asr/align/labels.h"
#include "asr/output/pieces.h"
#include "asr/saved/readers.h"
#include "text/options/rules.h"
#include "text/utf8.h"

namespace myna {
namespace {

// A transcript has its times in the same places throughout, so each place is judged by all the times in it.
enum class Place : std::uint8_t {
  alone,       // On its line.
  leading,     // "0:07 Hello"
  bracketed,   // "[0:07] Hello" or "Ada: (0:07) Hello"
  after_name,  // "Ada (0:07): Hello" or "Ada  0:07"
  within,      // "Hello [00:01:00] again"
};

struct Timestamp {
  std::size_t begin = 0, end = 0;  // The bytes to drop from its line.
  Place place = Place::alone;
  bool is_certain = false;  // It is no time of day and no verse.
};

// Unlike `trim`, this reads only the ends, so it may be called for each time of a long line.
std::string_view without_padding(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Each of these takes something off the front of `text`, and tells whether it was there.
bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_time(std::string_view& text) {
  constexpr std::size_t kLongest = 16;
  std::string_view time = text.substr(0, kLongest);
  time = time.substr(0, time.find_first_not_of("0123456789:.,"));
  time = time.substr(0, time.find_last_not_of(":.,") + 1);
  const std::size_t colon = time.find(':');
  return colon != std::string_view::npos && colon + 2 < time.size() && rule::Seconds().parse(time) && take(text, time);
}

bool take_dash(std::string_view& text) {
  std::string_view rest = without_padding(text);
  if (!take(rest, "-->") && !take(rest, "-") && !take(rest, "–") && !take(rest, "|")) return false;
  text = without_padding(rest);
  return true;
}

// A time, or a start and an end, perhaps in brackets.
bool take_timestamp(std::string_view& text) {
  std::string_view rest = text;
  const std::string_view closing = take(rest, "[") ? "]" : take(rest, "(") ? ")" : "";
  if (!take_time(rest)) return false;
  if (std::string_view end = rest; take_dash(end) && take_time(end)) rest = end;
  if (!take(rest, closing)) return false;
  text = rest;
  return true;
}

bool counts_from_zero(std::string_view time) { return time.starts_with("0:") || time.starts_with("00:"); }
bool has_padded_hours(std::string_view time) { return time.size() >= 8 && time[2] == ':' && time[5] == ':'; }

// The time from `begin` to `end` of a trimmed line, unless it is in no place where transcripts have them.
std::optional<Timestamp> placed(std::string_view line, std::size_t begin, std::size_t end) {
  const bool is_bracketed = line[begin] == '[' || line[begin] == '(';
  const std::string_view time = line.substr(begin + (is_bracketed ? 1 : 0)),
                         before = without_padding(line.substr(0, begin));
  const bool is_certain = counts_from_zero(time) || has_padded_hours(time);
  std::string_view after = line.substr(end);
  if (begin == 0) {
    if (!take(after, ":") && !take_dash(after) && !is_bracketed && trim(after) == after && !after.empty()) return {};
    const Place place = is_bracketed ? Place::bracketed : after.empty() ? Place::alone : Place::leading;
    return Timestamp{0, line.size() - trim(after).size(), place, is_certain || is_bracketed};
  }
  if (after.empty() || after.starts_with(':')) {
    const std::string_view name = before.substr(0, before.find_last_not_of(" -|") + 1);
    const bool is_set_apart = begin - before.size() > 1 || line[begin - 1] == '\t' || (is_bracketed && !after.empty());
    const Resemblance least = is_set_apart ? Resemblance::phrase : Resemblance::possible;
    if (name.find(':') == std::string_view::npos && resemblance_to_name(name_in_label(name)) >= least &&
        (is_set_apart || !ends_sentence(name)))
      return Timestamp{name.size(), end, Place::after_name, is_certain || is_set_apart};
  }
  if (!is_bracketed) return {};
  if (before.ends_with(':')) return Timestamp{before.size(), end, Place::bracketed, is_certain};
  return Timestamp{before.size(), end, Place::within, is_certain && time.starts_with('0')};
}

std::vector<Timestamp> timestamps_in(std::string_view line) {
  std::vector<Timestamp> found;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool starts_word =
        at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t' || line[at] == '[' || line[at] == '(';
    std::string_view rest = line.substr(at);
    if (!starts_word || !take_timestamp(rest)) continue;
    const std::size_t end = line.size() - rest.size();
    if (const std::optional<Timestamp> timestamp = placed(line, at, end)) found.push_back(*timestamp);
    at = end - 1;
  }
  return found;
}

// The times in one place.
struct Tally {
  bool are_timestamps() const { return has_certain && count > 1; }

  int count = 0;
  bool has_certain = false;
};

}  // namespace

std::vector<std::string> without_timestamps(const std::vector<std::string>& lines) {
  std::map<Place, Tally> tallies;
  for (const std::string& line : lines) {
    for (const Timestamp& timestamp : timestamps_in(trim(line))) {
      ++tallies[timestamp.place].count;
      tallies[timestamp.place].has_certain |= timestamp.is_certain;
    }
  }
  const bool is_timed = std::ranges::any_of(tallies, [](const auto& tally) { return tally.second.are_timestamps(); });
  if (!is_timed) return lines;

  std::vector<std::string> result;
  for (bool follows_heading = false; const std::string& untrimmed : lines) {
    const std::string_view line = trim(untrimmed);
    std::string kept;
    std::size_t at = 0;
    for (const Timestamp& timestamp : timestamps_in(line)) {
      const bool ends_heading = timestamp.place == Place::after_name && timestamp.end == line.size();
      // Speech follows a heading, even if it is "See John 3:16".
      if (!tallies[timestamp.place].has_certain || (ends_heading && follows_heading && !timestamp.is_certain)) continue;
      if (timestamp.begin > at) kept += line.substr(at, timestamp.begin - at);
      at = std::max(at, timestamp.end);
      if (ends_heading) kept += ':';
    }
    kept += line.substr(at);
    if (!kept.empty()) follows_heading = kept.ends_with(':');
    if (!kept.empty() || line.empty()) result.push_back(std::move(kept));
  }
  return result;
}

}  // namespace myna
