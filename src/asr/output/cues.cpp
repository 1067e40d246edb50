#include "asr/output/cues.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "asr/output/cue_division.h"
#include "asr/output/fields.h"

namespace myna {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::size_t kMaxPassage = 200;  // In pieces. It bounds the wait and the work when speech has no punctuation.
constexpr double kLeastTicks = 2;         // Players drop a cue that takes no time.

CueFrame frame_of(const CueLayout& layout, std::optional<int> speaker) {
  return {.layout = layout, .indent = static_cast<int>(cue_label(speaker).size())};
}

}  // namespace

std::string cue_label(std::optional<int> speaker) { return speaker ? speaker_name(*speaker) + ": " : ""; }

std::vector<Cue> CueCutter::add(const Segment& segment) {
  if (segment.speaker != speaker_) cut_passage(kInfinity);
  speaker_ = segment.speaker;
  for (Piece& piece : split_into_pieces(segment, layout_.max_line_width)) add_piece(std::move(piece));
  starts_turn_ |= segment.ends_turn;
  if (passage_.empty()) return {};

  // With one speaker, the passage's start is that of the next cue, which is all that the waiting cues' ends depend on.
  const double next_start = std::round(passage_.front().start * ticks_per_second_);
  if (!speaker_) return take_cues_until(kInfinity, next_start, kInfinity);

  // With several, a cue waits until no speaker can start another while it might still be shown.
  const double reach = layout_.max_cue_duration + layout_.cue_hold + layout_.cue_gap + kPause;
  const double settled = std::min(segment.start, passage_.front().start);
  return take_cues_until((settled - reach) * ticks_per_second_, kInfinity, kInfinity);
}

std::vector<Cue> CueCutter::finish(double recording_end) {
  cut_passage(recording_end + layout_.cue_gap);
  return take_cues_until(kInfinity, kInfinity, std::round(recording_end * ticks_per_second_));
}

void CueCutter::add_piece(Piece piece) {
  const bool starts_turn = std::exchange(starts_turn_, false);
  if (starts_turn) piece.text.insert(0, U"- ");
  if (!starts_turn && joins_last_piece(piece)) {
    piece.text = passage_.back().text + U' ' + piece.text;
    piece.spaced = passage_.back().spaced;
    piece.start = passage_.back().start;
    passage_.pop_back();
  } else if (starts_turn || ends_passage(piece.start)) {
    cut_passage(piece.start);
  }
  passage_.push_back(std::move(piece));
}

// An article becomes one piece with the word after it, so that neither a line nor a cue can end between them.
bool CueCutter::joins_last_piece(const Piece& piece) const {
  if (!layout_.bind_articles || passage_.empty() || !passage_.back().ends_in_article || !piece.spaced) return false;
  const Piece& article = passage_.back();
  const auto width = frame_of(layout_, speaker_).indent + std::ssize(article.text) + 1 + std::ssize(piece.text);
  return width <= layout_.max_line_width && piece.start - article.end < kPauseAfterArticle &&
         piece.end - article.start <= layout_.max_cue_duration;
}

bool CueCutter::ends_passage(double next_start) const {
  if (passage_.empty()) return false;
  const Piece& last = passage_.back();
  if (next_start - last.end >= kPause || (passage_.size() > kMaxPassage && last.boundary != Boundary::word))
    return true;
  if (last.boundary != Boundary::sentence) return false;

  // A sentence whose last cue could not be read in time may share a cue with the next sentence.
  const CueFrame frame = frame_of(layout_, speaker_);
  const Pieces cue = frame.divide_into_cues(passage_, next_start).back();
  return next_start - layout_.cue_gap - cue.front().start >= frame.reading_time(cue);
}

void CueCutter::cut_passage(double next_start) {
  const CueFrame frame = frame_of(layout_, speaker_);
  double& earliest = earliest_start_[speaker_];
  for (const Pieces pieces : frame.divide_into_cues(passage_, next_start)) {
    const double start = std::max(std::round(pieces.front().start * ticks_per_second_), earliest);
    earliest = start + kLeastTicks;
    waiting_.insert(std::ranges::upper_bound(waiting_, start, {}, &Draft::start),
                    {.start = start,
                     .speech_end = std::max(std::round(pieces.back().end * ticks_per_second_), earliest),
                     .reading_time = ticks(frame.reading_time(pieces)),
                     .text = frame.text_of(pieces),
                     .speaker = speaker_});
  }
  passage_.clear();
}

std::vector<Cue> CueCutter::take_cues_until(double latest_start, double next_start, double recording_end) {
  std::vector<Cue> cues;
  while (!waiting_.empty() && waiting_.front().start <= latest_start) {
    Draft cue = std::move(waiting_.front());
    waiting_.pop_front();
    const double end = end_of(cue, next_start, recording_end);
    cues.push_back({cue.start / ticks_per_second_, end / ticks_per_second_, std::move(cue.text), cue.speaker});
  }
  return cues;
}

// `waiting_` holds the cues after this one, and `next_start` is that of the cue after those.
double CueCutter::end_of(const Draft& cue, double next_start, double recording_end) const {
  const auto first_start = [&](const auto& predicate) {
    const auto found = std::ranges::find_if(waiting_, predicate);
    return found == waiting_.end() ? next_start : found->start;
  };
  const double own_next = first_start([&](const Draft& other) { return other.speaker == cue.speaker; });
  const double any_next =
      std::min(own_next, first_start([&](const Draft& other) { return other.start >= cue.speech_end; }));
  const double gap = ticks(layout_.cue_gap), hold = ticks(layout_.cue_hold);

  // The cue is held only into silence, but to be read it may stay beside another speaker's.
  double end =
      std::max({cue.speech_end, cue.start + cue.reading_time, std::min(cue.speech_end + hold, any_next - gap)});
  if (any_next - end < hold) end = std::max(end, any_next - gap);  // A blank that is this short would be a flicker.
  end = std::min({end, cue.start + ticks(layout_.max_cue_duration), std::max(recording_end, cue.speech_end)});

  // When two cues start almost together, as in a layout of single words, the gap takes only half of the time.
  const double latest = std::max(own_next - gap, std::ceil((cue.start + own_next) / 2));
  return std::max(std::min(end, latest), cue.start + kLeastTicks);
}

// It rounds up, so that the times in the file still meet the rules, but not for a product's own rounding error.
double CueCutter::ticks(double seconds) const { return std::ceil(seconds * ticks_per_second_ - 1e-6); }

}  // namespace myna
