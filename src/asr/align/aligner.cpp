#include "asr/align/aligner.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "asr/align/cue_times.h"
#include "asr/align/report.h"
#include "asr/output/time_order.h"
#include "asr/windows/window.h"

namespace myna {
namespace {

// What the matches make of one of the script's words.
struct Finding {
  const Segment* heard_in = nullptr;  // For a word that was not heard, the segment that its neighbour was.
  bool was_heard = false;
  bool is_unsaid = false;
  bool follows_other_speech = false;
};

std::vector<Finding> findings_of(const Side& heard, std::span<const WordMatch> matches, const Wording& script) {
  std::vector<Finding> findings;
  bool follows_other_speech = false;
  for (const WordMatch& match : matches) {
    const bool leans_back =
        match.heard.empty() && script.break_before(match.script.begin) < script.break_before(match.script.end);
    for (int i = 0; i < match.script.size(); ++i) {
      const int offset = static_cast<int>(std::int64_t{i} * match.heard.size() / match.script.size()) - int{leans_back};
      findings.push_back({heard.segments[std::clamp(match.heard.begin + offset, 0, heard.wording.words() - 1)],
                          !match.heard.empty(), match.mismatch == Mismatch::not_said,
                          std::exchange(follows_other_speech, false)});
    }
    follows_other_speech |= match.mismatch == Mismatch::not_in_text;
  }
  return findings;
}

void append_word(Segment& segment, Word word) {
  if (segment.words.empty()) segment.start = word.start;
  // Two channels' speech may overlap, but one segment's words cannot.
  segment.end = word.end = std::max(word.end, word.start = std::max(word.start, segment.end));
  segment.text += word.text;
  segment.words.push_back(std::move(word));
}

// Makes the segments of a script whose words have their times.
class Assembler {
 public:
  Assembler(const Script& script, const Side& written, const Side& heard, std::span<const WordMatch> matches)
      : has_cues_(script.has_cues),
        has_speakers_(script.has_speakers()),
        written_(written),
        heard_(heard),
        matches_(matches),
        findings_(findings_of(heard, matches, written.wording)) {}

  std::vector<Segment> assemble(const CueLayout& layout, HeardSpan span) const {
    const std::vector<Extent> parts = divide();
    std::vector<Segment> segments;
    segments.reserve(parts.size());
    std::vector<RetimedCue> cues;
    cues.reserve(parts.size());
    for (const Extent part : parts)
      cues.push_back(
          {&segments.emplace_back(segment_of(part)), written_.segments[part.begin], first_heard(part) < part.end});
    if (has_cues_) time_cues(cues, layout, span);

    std::ranges::move(unwritten_speech(), std::back_inserter(segments));
    sort_by_start(segments);  // Text that was not said stays before the text that starts with it.
    return segments;
  }

 private:
  // A cue stays whole. Other text is also cut at mismatches, long pauses and changes of speaker, and where the
  // recogniser cut it if it runs on without punctuation.
  bool starts_segment(int word, int first) const {
    constexpr double kLongestSeconds = 20;
    if (written_.segments[word] != written_.segments[first]) return true;
    const Finding &finding = findings_[word], &before = findings_[word - 1];
    if (has_cues_ || (finding.is_unsaid && before.is_unsaid)) return false;
    const double start = written_.words[word].start;
    return finding.is_unsaid != before.is_unsaid || finding.follows_other_speech ||
           start - written_.words[word - 1].end >= to_seconds(kPartingPause) ||
           (!has_speakers_ && finding.heard_in->speaker != before.heard_in->speaker) ||
           (finding.heard_in != before.heard_in && start - written_.words[first].start >= kLongestSeconds);
  }

  std::vector<Extent> divide() const {
    std::vector<Extent> parts;
    for (int word = 0; word < written_.wording.words(); ++word) {
      if (parts.empty() || starts_segment(word, parts.back().begin)) parts.push_back({word, word});
      ++parts.back().end;
    }
    return parts;
  }

  int first_heard(Extent words) const {
    while (!words.empty() && !findings_[words.begin].was_heard) ++words.begin;
    return words.begin;
  }

  // A note that stands alone, such as "[music]", was not said either, though it is no cause for a warning.
  bool is_unsaid(Extent words) const {
    return first_heard(words) == words.end &&
           (written_.wording.certain_letters_in(words) == 0 ||
            std::ranges::any_of(std::span(findings_).subspan(words.begin, words.size()), &Finding::is_unsaid));
  }

  Segment segment_of(Extent words) const {
    const Segment& original = *written_.segments[words.begin];
    const Segment& heard_in = *findings_[std::midpoint(words.begin, words.end - 1)].heard_in;
    const Segment& voice = has_speakers_ || is_unsaid(words) ? original : heard_in;
    const bool is_first = words.begin == 0 || written_.segments[words.begin - 1] != &original;
    const bool is_last = words.end == written_.wording.words() || written_.segments[words.end] != &original;
    Segment segment{.language = heard_in.language,
                    .speaker = voice.speaker,
                    .speaker_name = voice.speaker_name,
                    .ends_turn = is_last && original.ends_turn,
                    .starts_paragraph = is_first && original.starts_paragraph,
                    .mismatch = is_unsaid(words) ? Mismatch::not_said : Mismatch::none,
                    .source = original.source};
    for (int word = words.begin; word < words.end; ++word) append_word(segment, written_.words[word]);
    return segment;
  }

  // For each speaker who was heard, a segment of the script's speaker who has most of their words.
  std::map<int, const Segment*> scripted_speakers() const {
    std::map<std::pair<int, std::optional<int>>, int> words;
    std::map<int, int> most_words;
    std::map<int, const Segment*> speakers;
    for (std::size_t word = 0; word < findings_.size(); ++word) {
      const std::optional<int> heard = findings_[word].heard_in->speaker;
      if (!heard || !findings_[word].was_heard) continue;
      const int count = ++words[{*heard, written_.segments[word]->speaker}];
      if (count > most_words[*heard]) most_words[*heard] = count, speakers[*heard] = written_.segments[word];
    }
    return speakers;
  }

  std::vector<Segment> unwritten_speech() const {
    const std::map<int, const Segment*> speakers = scripted_speakers();
    const Segment nobody;
    std::vector<Segment> segments;
    for (const WordMatch& match : matches_) {
      if (match.mismatch != Mismatch::not_in_text) continue;
      for (int word = match.heard.begin; word < match.heard.end; ++word) {
        const Segment& heard_in = *heard_.segments[word];
        if (word == match.heard.begin || &heard_in != heard_.segments[word - 1]) {
          const auto scripted = speakers.find(heard_in.speaker.value_or(-1));
          const Segment& voice = !has_speakers_ ? heard_in : scripted != speakers.end() ? *scripted->second : nobody;
          segments.push_back({.language = heard_in.language,
                              .speaker = voice.speaker,
                              .speaker_name = voice.speaker_name,
                              .mismatch = Mismatch::not_in_text});
        }
        append_word(segments.back(), heard_.words[word]);
      }
    }
    return segments;
  }

  bool has_cues_, has_speakers_;
  const Side& written_;
  const Side& heard_;
  std::span<const WordMatch> matches_;
  std::vector<Finding> findings_;
};

}  // namespace

AlignedScript align_script(const Script& script, std::span<const Segment> heard, HeardSpan span,
                           const CueLayout& layout) {
  Side written = Side::of_script(script.segments);
  const Side said = Side::of_heard(heard);
  const std::vector<WordMatch> matches = match_words(written.wording, said.wording);
  time_words(written, said, matches, span);
  std::vector<std::string> warnings = report_on(written, said, matches);
  return {Assembler(script, written, said, matches).assemble(layout, span), std::move(warnings)};
}

}  // namespace myna
