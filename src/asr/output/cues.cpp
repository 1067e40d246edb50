#include "asr/output/cues.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "asr/output/fields.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Pieces = std::span<const Piece>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::size_t kMaxPassage = 200;  // Pieces. Bounds the wait and the work when speech has no punctuation.

// The division of `pieces` into parts with the lowest total `cost(begin, end)`. That is finite for a single piece,
// and once it is infinite it is so for every later end.
template <class Cost>
std::vector<Pieces> cheapest_division(Pieces pieces, const Cost& cost) {
  std::vector<double> total(pieces.size() + 1, kInfinity);
  std::vector<std::size_t> last_begin(pieces.size() + 1);
  total[0] = 0;
  for (std::size_t begin = 0; begin < pieces.size(); ++begin) {
    for (std::size_t end = begin + 1; end <= pieces.size(); ++end) {
      const double sum = total[begin] + cost(begin, end);
      if (sum == kInfinity) break;
      if (sum >= total[end]) continue;
      total[end] = sum;
      last_begin[end] = begin;
    }
  }
  std::vector<Pieces> parts;
  for (std::size_t end = pieces.size(); end > 0; end = last_begin[end]) {
    parts.push_back(pieces.subspan(last_begin[end], end - last_begin[end]));
  }
  std::ranges::reverse(parts);
  return parts;
}

// Of cutting before pieces[at], where one more cue costs 1. A hesitation counts as punctuation does.
double cut_cost(Pieces pieces, std::size_t at) {
  if (at == pieces.size()) return 0;
  const double hesitation = std::max(0.0, pieces[at].start - pieces[at - 1].end) / CueCutter::kPause;
  switch (pieces[at - 1].boundary) {
    case Boundary::sentence: return -1 - hesitation;
    case Boundary::clause: return -hesitation;
    case Boundary::segment: return 1 - hesitation;
    case Boundary::word: break;
  }
  // In most languages a short word is an article or a preposition, and belongs with what follows.
  const bool leads_on = pieces[at].spaced && pieces[at - 1].text.size() <= 3;
  return 1.5 * (1 - hesitation) + (leads_on ? 0.6 : 0);
}

int width_of(Pieces pieces) {
  std::size_t width = 0;
  for (const Piece& piece : pieces) width += piece.text.size() + (piece.spaced && width > 0 ? 1 : 0);
  return static_cast<int>(width);
}

// The room in a cue. `indent` characters of the first line are taken by a label.
struct Frame {
  bool holds(Pieces pieces) const {
    int lines = 1;
    int width = indent + width_of(pieces.first(1));
    for (const Piece& piece : pieces.subspan(1)) {
      width += static_cast<int>(piece.text.size()) + (piece.spaced ? 1 : 0);
      if (width <= layout.max_line_width) continue;
      ++lines;
      width = static_cast<int>(piece.text.size());
    }
    return lines <= layout.max_lines;
  }

  // Few cues, of even length, each long enough to read, cut at the best boundaries.
  std::vector<Pieces> divide_into_cues(Pieces passage) const {
    return cheapest_division(passage, [&](std::size_t begin, std::size_t end) {
      const Pieces cue = passage.subspan(begin, end - begin);
      const double duration = cue.back().end - cue.front().start;
      if (cue.size() > 1 && (duration > CueCutter::kMaxDuration || !holds(cue))) return kInfinity;
      const double fill = static_cast<double>(width_of(cue)) / layout.max_line_width / layout.max_lines;
      const double haste = std::max(0.0, 1 - duration / CueCutter::kMinDuration);
      return 1 + (1 - fill) * (1 - fill) + 2 * haste + cut_cost(passage, end);
    });
  }

  // The fewest lines, of even width. A boundary moves a break by up to a quarter of a line.
  std::vector<Pieces> divide_into_lines(Pieces cue) const {
    constexpr double kLineCost = 100;
    constexpr double kBoundaryWeight = 0.07;
    return cheapest_division(cue, [&](std::size_t begin, std::size_t end) {
      const int width = width_of(cue.subspan(begin, end - begin)) + (begin == 0 ? indent : 0);
      if (end - begin > 1 && width > layout.max_line_width) return kInfinity;
      const double fill = std::min(1.0, static_cast<double>(width) / layout.max_line_width);
      return kLineCost + fill * fill + kBoundaryWeight * cut_cost(cue, end);
    });
  }

  CueLayout layout;
  int indent = 0;
};

std::string text_of(const std::vector<Pieces>& lines) {
  std::u32string text;
  for (const Pieces line : lines) {
    if (!text.empty()) text += U'\n';
    text += line.front().text;
    for (const Piece& piece : line.subspan(1)) text.append(piece.spaced ? U" " : U"").append(piece.text);
  }
  return to_utf8(text);
}

}  // namespace

std::string cue_label(std::optional<int> channel) { return channel ? speaker_name(*channel) + ": " : ""; }

std::vector<Cue> CueCutter::add(const Segment& segment) {
  if (segment.channel != channel_) cut_passage();
  channel_ = segment.channel;
  for (Piece& piece : split_into_pieces(segment, layout_.max_line_width)) {
    if (!passage_.empty() && piece.start - passage_.back().end >= kPause) cut_passage();
    if (std::exchange(starts_turn_, false)) piece.text.insert(0, U"- ");
    const bool ends_sentence = piece.boundary == Boundary::sentence;
    passage_.push_back(std::move(piece));
    // A sentence too brief to read may share a cue with the next.
    if (ends_sentence && passage_.back().end - passage_.front().start >= kMinDuration) cut_passage();
  }
  if (segment.ends_turn || passage_.size() > kMaxPassage) cut_passage();
  starts_turn_ |= segment.ends_turn;

  if (!channel_) return take_cues_until(kInfinity);
  return take_cues_until(passage_.empty() ? segment.start : std::min(segment.start, passage_.front().start));
}

std::vector<Cue> CueCutter::finish() {
  cut_passage();
  return take_cues_until(kInfinity);
}

void CueCutter::cut_passage() {
  const Frame frame{.layout = layout_, .indent = static_cast<int>(cue_label(channel_).size())};
  double& shown_until = shown_until_[channel_];
  for (const Pieces pieces : frame.divide_into_cues(passage_)) {
    Cue cue{.text = text_of(frame.divide_into_lines(pieces)), .channel = channel_};
    cue.start = std::max(pieces.front().start, shown_until);
    cue.end = shown_until = std::max(pieces.back().end, cue.start + 0.002);  // Players drop a cue that takes no time.
    waiting_.insert(std::ranges::upper_bound(waiting_, cue.start, {}, &Cue::start), cue);
  }
  passage_.clear();
}

std::vector<Cue> CueCutter::take_cues_until(double time) {
  const auto end = std::ranges::upper_bound(waiting_, time, {}, &Cue::start);
  std::vector<Cue> cues(waiting_.begin(), end);
  waiting_.erase(waiting_.begin(), end);
  return cues;
}

}  // namespace myna
