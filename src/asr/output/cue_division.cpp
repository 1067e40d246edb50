#include "asr/output/cue_division.h"

#include <algorithm>
#include <limits>

#include "text/utf8.h"

namespace myna {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The division of `pieces` into parts with the lowest total cost. `costs_from(begin)` gives a function that is called
// with each `end` in turn, so it can carry its sums along. A cost is finite for a single piece, and once it is infinite
// it is so for every later end.
template <class Costs>
std::vector<Pieces> cheapest_division(Pieces pieces, const Costs& costs_from) {
  std::vector<double> total(pieces.size() + 1, kInfinity);
  std::vector<std::size_t> last_begin(pieces.size() + 1);
  total[0] = 0;
  for (std::size_t begin = 0; begin < pieces.size(); ++begin) {
    auto cost = costs_from(begin);
    for (std::size_t end = begin + 1; end <= pieces.size(); ++end) {
      const double sum = total[begin] + cost(end);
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

// The cost of a cut before pieces[at], on a scale where one more cue costs 1. A hesitation counts as punctuation does.
double cut_cost(Pieces pieces, std::size_t at) {
  if (at == pieces.size()) return 0;
  const double hesitation = std::max(0.0, pieces[at].start - pieces[at - 1].end) / CueCutter::kPause;
  switch (pieces[at - 1].boundary) {
    case Boundary::sentence: return -1 - hesitation;
    case Boundary::clause: return -hesitation;
    case Boundary::segment: return 1 - hesitation;
    case Boundary::word: break;
  }
  // In most languages a short word is a preposition or a conjunction, and belongs with what follows.
  const bool leads_on = pieces[at].spaced && pieces[at - 1].text.size() <= 3;
  return 1.5 * (1 - hesitation) + (leads_on ? 0.6 : 0);
}

// A run of pieces that grows at its end, and the lines that it fills.
struct Run {
  explicit Run(const CueFrame& frame) : max_width(frame.layout.max_line_width), last_line(frame.indent) {}

  void add(const Piece& piece) {
    const bool is_first = width == 0;
    const auto own = static_cast<int>(piece.text.size());
    const int with_space = own + (piece.spaced && !is_first ? 1 : 0);
    width += with_space;
    last_line += with_space;
    if (is_first || last_line <= max_width) return;
    ++lines;
    last_line = own;
  }

  int max_width, last_line;
  int width = 0;  // Of all the pieces in one line.
  int lines = 1;
};

double time_to_read(const CueFrame& frame, int width) {
  const CueLayout& layout = frame.layout;
  const double by_speed = layout.reading_speed > 0 ? (frame.indent + width) / layout.reading_speed : 0;
  return std::min(std::max(layout.min_cue_duration, by_speed), layout.max_cue_duration);
}

// The cost of showing a cue for `shown` seconds when it needs `needed`: `weight` for any shortfall, and up to four
// times that for a large one.
double shortfall_cost(double shown, double needed, double weight) {
  return shown >= needed || needed <= 0 ? 0 : weight * (1 + 3 * std::min(1.0, 1 - shown / needed));
}

}  // namespace

double CueFrame::reading_time(Pieces cue) const {
  Run run(*this);
  for (const Piece& piece : cue) run.add(piece);
  return time_to_read(*this, run.width);
}

std::vector<Pieces> CueFrame::divide_into_cues(Pieces passage, double next_start) const {
  // A cue that only flashes is worse than a cut within a clause. One that is somewhat fast is not, since fast speech
  // stays fast however it is cut.
  constexpr double kBriefWeight = 3, kFastWeight = 0.5;
  return cheapest_division(passage, [&](std::size_t begin) {
    return [&, begin, cue = Run(*this)](std::size_t end) mutable {
      cue.add(passage[end - 1]);
      const double start = passage[begin].start;
      const bool fits = cue.lines <= layout.max_lines && passage[end - 1].end - start <= layout.max_cue_duration;
      if (end - begin > 1 && !fits) return kInfinity;
      const double fill = static_cast<double>(cue.width) / layout.max_line_width / layout.max_lines;
      const double shown = (end < passage.size() ? passage[end].start : next_start) - layout.cue_gap - start;
      return 1 + (1 - fill) * (1 - fill) + cut_cost(passage, end) +
             shortfall_cost(shown, layout.min_cue_duration, kBriefWeight) +
             shortfall_cost(shown, time_to_read(*this, cue.width), kFastWeight);
    };
  });
}

std::string CueFrame::text_of(Pieces cue) const {
  constexpr double kLineCost = 100;
  constexpr double kBoundaryWeight = 0.07;  // A good boundary moves a break by up to a quarter of a line.
  const std::vector<Pieces> lines = cheapest_division(cue, [&](std::size_t begin) {
    return [&, begin, line = Run(*this)](std::size_t end) mutable {
      line.add(cue[end - 1]);
      const int width = line.width + (begin == 0 ? indent : 0);
      if (end - begin > 1 && width > layout.max_line_width) return kInfinity;
      const double fill = std::min(1.0, static_cast<double>(width) / layout.max_line_width);
      return kLineCost + fill * fill + kBoundaryWeight * cut_cost(cue, end);
    };
  });

  std::u32string text;
  for (const Pieces line : lines) {
    if (!text.empty()) text += U'\n';
    text += line.front().text;
    for (const Piece& piece : line.subspan(1)) text.append(piece.spaced ? U" " : U"").append(piece.text);
  }
  return to_utf8(text);
}

}  // namespace myna
