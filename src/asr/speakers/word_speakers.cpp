#include "asr/speakers/word_speakers.h"

#include <algorithm>

#include "asr/output/pieces.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr double kReach = 1;  // Seconds. A word belongs to a turn that is further off only if none is nearer.

// Positive for the seconds that they share, and negative for those between them.
double shared_time(const SpeakerTurn& turn, double start, double end) {
  return std::min(turn.end, end) - std::max(turn.start, start);
}

using TurnsBySpeaker = std::vector<std::vector<SpeakerTurn>>;  // One speaker's turns do not overlap.

// A speaker's turns around one segment.
using Candidate = std::span<const SpeakerTurn>;

// Those who speak within reach of the segment, or else the one who speaks nearest to it.
std::vector<Candidate> candidates_for(const Segment& segment, const TurnsBySpeaker& speakers) {
  std::vector<Candidate> near;
  Candidate nearest;
  const auto closeness = [&](const SpeakerTurn& turn) { return shared_time(turn, segment.start, segment.end); };
  for (const std::vector<SpeakerTurn>& turns : speakers) {
    const auto first = std::ranges::lower_bound(turns, segment.start - kReach, {}, &SpeakerTurn::end);
    const auto last = std::ranges::upper_bound(turns, segment.end + kReach, {}, &SpeakerTurn::start);
    if (first < last) near.emplace_back(first, last);
    for (auto turn = first == turns.begin() ? first : first - 1; turn != turns.end() && turn <= first; ++turn) {
      if (nearest.empty() || closeness(*turn) > closeness(nearest.front())) nearest = {turn, 1};
    }
  }
  return near.empty() ? std::vector{nearest} : near;
}

// The seconds for which the candidate speaks during the word, or a little below zero for each second that it is off.
double support(Candidate turns, const Word& word) {
  constexpr double kDistanceWeight = 0.2;
  double shared = 0, closest = -kReach;
  for (const SpeakerTurn& turn : turns) {
    shared += std::max(0.0, shared_time(turn, word.start, word.end));
    closest = std::max(closest, shared_time(turn, word.start, word.end));
  }
  return shared + kDistanceWeight * std::min(closest, 0.0);
}

// In seconds of support. Word times are a little off, and a recogniser follows one speaker through another's "yeah".
// So a change of speaker needs more evidence in the middle of a phrase than between two.
double cost_of_change(const Word& before, const Word& after) {
  constexpr double kPause = 0.25;
  const Boundary boundary = boundary_after(code_points(trim(before.text)));
  if (boundary == Boundary::sentence) return 0.02;
  return boundary == Boundary::clause || after.start - before.end >= kPause ? 0.1 : 0.3;
}

// For each word, its candidate on the best path, by Viterbi's algorithm.
std::vector<std::size_t> best_path(std::span<const Word> words, std::span<const Candidate> candidates) {
  std::vector<double> totals(candidates.size());
  std::vector<std::vector<std::size_t>> origins(words.size());
  const auto leader = [&] { return static_cast<std::size_t>(std::ranges::max_element(totals) - totals.begin()); };
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t best = leader();
    const double after_change = totals[best] - (i == 0 ? 0 : cost_of_change(words[i - 1], words[i]));
    for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
      origins[i].push_back(after_change > totals[candidate] ? best : candidate);
      totals[candidate] = std::max(totals[candidate], after_change) + support(candidates[candidate], words[i]);
    }
  }
  std::vector<std::size_t> path(words.size());
  for (std::size_t i = words.size(), candidate = leader(); i-- > 0; candidate = origins[i][candidate])
    path[i] = candidate;
  return path;
}

// Whether two speakers talk at once in the middle of the word.
bool is_overlapped(const Word& word, std::span<const Candidate> candidates) {
  const double middle = (word.start + word.end) / 2;
  const auto is_during = [&](const SpeakerTurn& turn) { return shared_time(turn, middle, middle) >= 0; };
  return std::ranges::count_if(candidates, [&](Candidate turns) { return std::ranges::any_of(turns, is_during); }) > 1;
}

// The words from `first` to before `last`, as a segment. A token goes with the word that its first byte is in.
Segment part_of(const Segment& segment, std::size_t first, std::size_t last) {
  Segment part = segment;
  if (first == 0 && last == segment.words.size()) return part;
  const bool is_last = last == segment.words.size();
  const std::span<const Word> words = std::span(segment.words).subspan(first, last - first);
  part.words.assign(words.begin(), words.end());
  if (first > 0) part.start = part.words.front().start;
  if (!is_last) part.end = part.words.back().end;
  part.ends_turn &= is_last;
  part.text.clear();
  for (const Word& word : part.words) part.text += word.text;

  std::size_t begin = 0, position = 0;
  for (const Word& word : std::span(segment.words).first(first)) begin += word.text.size();
  part.tokens.clear();
  for (const TimedToken& token : segment.tokens) {
    if (position >= begin && (is_last || position < begin + part.text.size())) part.tokens.push_back(token);
    if (!token.special) position += token.bytes.size();
  }
  return part;
}

void append_parts(Segment segment, const TurnsBySpeaker& speakers, std::vector<Segment>& parts) {
  const std::vector<Candidate> candidates = candidates_for(segment, speakers);
  const auto append = [&](Segment part, std::size_t candidate) {
    part.speaker = candidates[candidate].front().speaker;
    part.speaker_name = candidates[candidate].front().speaker_name;
    parts.push_back(std::move(part));
  };
  if (segment.words.empty())
    return append(segment, best_path({{{"", segment.start, segment.end}}}, candidates).front());

  for (Word& word : segment.words) word.overlapped = is_overlapped(word, candidates);
  const std::vector<std::size_t> path = best_path(segment.words, candidates);
  for (std::size_t first = 0, i = 1; i <= path.size(); ++i) {
    if (i < path.size() && (path[i] == path[first] || trim(segment.words[i].text).empty())) continue;
    append(part_of(segment, first, i), path[first]);
    first = i;
  }
}

}  // namespace

std::vector<Segment> with_speakers(std::span<const Segment> segments, std::span<const SpeakerTurn> turns) {
  TurnsBySpeaker speakers(1);
  for (const SpeakerTurn& turn : turns) {
    speakers.resize(std::max<std::size_t>(speakers.size(), turn.speaker + 1));
    speakers[turn.speaker].push_back(turn);
  }
  if (turns.empty()) speakers.front().emplace_back();
  std::vector<Segment> parts;
  for (const Segment& segment : segments) append_parts(segment, speakers, parts);
  return parts;
}

}  // namespace myna
