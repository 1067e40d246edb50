// SRT and WebVTT, read as leniently as players read them.
#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <utility>

#include "asr/output/fields.h"
#include "asr/saved/readers.h"
#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr std::string_view kArrow = "-->";
constexpr std::string_view kWordJoiner = "\u2060";  // Myna's SRT has it inside text that looks like markup.
constexpr auto kNowhere = std::string_view::npos;

bool is_web_vtt(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("\uFEFF \r\n"), text.size())).starts_with("WEBVTT");
}

bool is_cue_number(std::string_view line) {
  return !trim(line).empty() && trim(line).find_first_not_of("\uFEFF0123456789") == kNowhere;
}

// Whether a line is meant to give a cue's times, even if they are mistyped.
bool is_timing(std::string_view line) {
  const std::size_t arrow = line.find("->");
  if (arrow == kNowhere) return false;
  const std::string_view start = line.substr(0, arrow);
  return start.find(':') != kNowhere && start.find_first_not_of("0123456789:,.- \t") == kNowhere;
}

std::string_view after_arrow(std::string_view line) {
  const std::size_t arrow = line.find(kArrow);
  return arrow == kNowhere ? "" : trim(line.substr(arrow + kArrow.size()));
}

// A cue with no text yet.
Segment timed_cue(std::string_view line, std::size_t number) {
  const std::size_t arrow = line.find(kArrow);
  const std::string_view rest = after_arrow(line);
  constexpr rule::Seconds kTime{0, kLatestTime};
  const auto start = kTime.parse(trim(line.substr(0, arrow))),
             end = kTime.parse(rest.substr(0, rest.find_first_of(" \t")));
  require(start && end, "line {}: expected times such as 00:01:02,500 --> 00:01:04,000, found {}", number,
          excerpt(line));
  return {.start = *start, .end = std::max(*start, *end)};
}

std::optional<char32_t> character_of(std::string_view reference) {
  static const std::map<std::string_view, char32_t> kNamed{{"amp", U'&'},   {"lt", U'<'},    {"gt", U'>'},
                                                           {"quot", U'"'},  {"apos", U'\''}, {"nbsp", U'\u00A0'},
                                                           {"lrm", 0x200E}, {"rlm", 0x200F}};
  if (kNamed.contains(reference)) return kNamed.at(reference);
  if (!reference.starts_with('#')) return std::nullopt;
  const bool is_hex = reference.starts_with("#x") || reference.starts_with("#X");
  const std::string_view digits = reference.substr(is_hex ? 2 : 1);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, is_hex ? 16 : 10);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional<char32_t>(number) : std::nullopt;
}

// What stands between the first character of `text` and `closing`, if that is near.
std::optional<std::string_view> enclosed(std::string_view text, char closing, std::size_t reach) {
  const std::size_t end = text.substr(0, reach).find(closing);
  return end == kNowhere ? std::nullopt : std::optional(text.substr(1, end - 1));
}

std::string without_references(std::string_view text) {
  constexpr std::size_t kLongest = 12;
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto reference = text[at] == '&' ? enclosed(text.substr(at), ';', kLongest) : std::nullopt;
    if (const auto character = reference ? character_of(*reference) : std::nullopt) {
      plain += to_utf8(*character);
      at += reference->size() + 1;
    } else {
      plain += text[at];
    }
  }
  return plain;
}

struct Voice {
  std::string name, text;
};

// The text of a cue without its markup, for each speaker that a <v> tag names. SRT has no escapes, so there only the
// tags that players know are markup.
std::vector<Voice> voices_in(std::string_view text, bool is_vtt) {
  constexpr std::size_t kLongestTag = 2048;
  std::vector<Voice> voices(1);
  bool is_ruby = false;  // A reading aid, which repeats the text.
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const auto tag = rest.starts_with('<')                ? enclosed(rest, '>', kLongestTag)
                     : rest.starts_with("{\\") && !is_vtt ? enclosed(rest, '}', kLongestTag)
                                                          : std::nullopt;
    const std::string name = tag ? lower_case(tag->substr(0, tag->find_first_of(" \t./", 1))) : "";
    const bool is_known = has_word("i b u s v br font /i /b /u /s /v /font", name) || name.starts_with('\\');
    if (!is_known && (!is_vtt || name.empty() || name.starts_with(' '))) {
      if (rest.starts_with(kWordJoiner)) {
        at += kWordJoiner.size() - 1;
      } else if (!is_ruby) {
        voices.back().text += text[at];
      }
      continue;
    }
    at += tag->size() + 1;
    if (name == "br") voices.back().text += '\n';
    if (name == "rt" || name == "/rt" || name == "/ruby") is_ruby = name == "rt";
    if (name == "v") {
      require(voices.size() <= kMaxSpeakers, "a cue has more than the limit of {} voices", kMaxSpeakers);
      voices.push_back({.name = std::string(tag->substr(std::min(tag->find_first_of(" \t"), tag->size())))});
    }
  }
  for (Voice& voice : voices) {
    voice.name = trimmed_line(is_vtt ? without_references(voice.name) : voice.name);
    voice.text = trimmed_lines(is_vtt ? without_references(voice.text) : voice.text);
  }
  return voices;
}

// The text of the cue whose lines these are, up to the next cue's times.
std::string cue_text(std::span<const std::string> lines, bool is_vtt, bool is_last) {
  if (is_vtt) {
    lines = {lines.begin(), std::ranges::find(lines, "")};  // Notes and the next cue's name come after a blank line.
  } else if (!is_last && !lines.empty() && is_cue_number(lines.back())) {
    lines = lines.first(lines.size() - 1);
  }
  std::string text;
  for (const std::string& line : lines) text.append(line).append("\n");
  return text;
}

// Null if the cue has times within its text, which would be wrong once it is moved.
std::shared_ptr<const CueSource> source_of(std::string_view timing, std::string_view lines, bool is_vtt) {
  for (std::size_t at = lines.find('<'); is_vtt && at != kNowhere && at + 1 < lines.size();
       at = lines.find('<', at + 1)) {
    if (characters::is_ascii_digit(lines[at + 1])) return nullptr;
  }
  const std::string_view rest = after_arrow(timing);
  const std::string settings = trimmed_line(rest.substr(std::min(rest.find_first_of(" \t"), rest.size())));
  return std::make_shared<CueSource>(CueSource{is_vtt, settings, trimmed_lines(lines)});
}

// Notes what each source stands for, now that its label has been taken.
void complete_sources(std::vector<Segment>& cues) {
  for (Segment& cue : cues) {
    if (!cue.source) continue;
    CueSource source = *cue.source;
    source.text = trimmed_lines(cue.text);
    source.speaker = speaker_label(cue.speaker, cue.speaker_name);
    cue.source = std::make_shared<CueSource>(std::move(source));
  }
}

// YouTube's automatic captions roll upward: each cue starts with the last line of the one before.
void drop_repeated_lines(std::vector<Segment>& cues) {
  std::string last_line;
  for (Segment& cue : cues) {
    const bool repeats = cue.text.substr(0, cue.text.find('\n')) == last_line;
    const std::size_t repeated = repeats ? last_line.size() + 1 : 0;
    last_line = cue.text.substr(cue.text.rfind('\n') + 1);
    cue.text.erase(0, repeated);
    cue.source.reset();
  }
  std::erase_if(cues, [](const Segment& cue) { return cue.text.empty(); });
}

std::string_view label_in(std::string_view text) {
  const std::size_t end = text.substr(0, std::min(text.find('\n'), kMaxNameBytes + 2)).find(": ");
  return end == kNowhere ? "" : text.substr(0, end);
}

// "Speaker 2: " is always a label. "Ada: " may as well be "Warning: ", so it is one only if nearly every cue has one.
void take_labels(std::vector<Segment>& cues) {
  const auto labelled = std::ranges::count_if(cues, [](const Segment& cue) { return !label_in(cue.text).empty(); });
  const bool has_names = labelled > 1 && labelled * 10 >= std::ssize(cues) * 9;
  for (Segment& cue : cues) {
    const std::string_view label = label_in(cue.text), name = name_in_label(label);
    if (!cue.speaker_name.empty() || name.empty() || !(has_names || is_anonymous_label(name))) continue;
    cue.speaker_name = name;
    cue.text.erase(0, label.size() + 2);
  }
}

}  // namespace

bool holds_subtitles(std::string_view utf8) {
  constexpr std::size_t kLongestPreamble = 4096;
  return is_web_vtt(utf8) || std::ranges::any_of(lines_in(utf8.substr(0, kLongestPreamble)), is_timing);
}

SavedTranscript read_subtitles(std::string_view text) {
  constexpr std::ptrdiff_t kMaxLines = 4'000'000;
  require(std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; }) <= kMaxLines,
          "the subtitles have more than the limit of {} line breaks", kMaxLines);
  const bool is_vtt = is_web_vtt(text);
  const std::vector<std::string> lines = lines_in(text);
  SavedTranscript saved{.is_subtitles = true};
  TranscriptBudget budget;
  for (auto timing = std::ranges::find_if(lines, is_timing); timing != lines.end();) {
    const auto next = std::find_if(timing + 1, lines.end(), is_timing);
    Segment cue = timed_cue(*timing, timing - lines.begin() + 1);
    const std::string marked_up = cue_text({timing + 1, next}, is_vtt, next == lines.end());
    std::vector<Voice> voices = voices_in(marked_up, is_vtt);
    std::erase_if(voices, [](const Voice& voice) { return voice.text.empty(); });
    if (voices.size() == 1) cue.source = source_of(*timing, marked_up, is_vtt);
    for (Voice& voice : voices) {
      cue.text = std::move(voice.text);
      cue.speaker_name = std::move(voice.name);
      budget.add(cue);
      saved.segments.push_back(cue);
    }
    saved.summary.end = std::max(saved.summary.end, cue.end);
    timing = next;
  }
  if (is_vtt && text.find("><c>") != kNowhere) drop_repeated_lines(saved.segments);
  take_labels(saved.segments);
  number_speakers(saved.segments);
  complete_sources(saved.segments);
  for (Segment& segment : saved.segments) part_from_previous(segment.text);
  return saved;
}

}  // namespace myna
