#include "asr/output/cues.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "asr/output/cue_division.h"
#include "asr/output/fields.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::size_t kMaxPassage = 200;  // In pieces. It bounds the wait and the work when speech has no punctuation.
constexpr double kLeastTicks = 2;         // Players drop a cue that takes no time.

CueFrame frame_of(const CueLayout& layout, std::string_view speaker, Pieces passage) {
  CueFrame frame{.layout = layout, .indent = static_cast<int>(count_characters(label_prefix(speaker)))};
  // A cue within square brackets needs room for a pair of its own.
  if (std::ranges::any_of(passage, &Piece::ends_in_brackets)) {
    frame.layout.max_line_width = std::max(1, layout.max_line_width - 2);
  }
  return frame;
}

}  // namespace

std::vector<Cue> CueCutter::add(const Segment& segment) {
  if (segment.mismatch == Mismatch::not_said) return {};
  std::vector<Piece> pieces = split_into_pieces(segment, layout_.max_line_width);
  if (pieces.empty()) return {};

  std::string speaker = speaker_label(segment.speaker, segment.speaker_name);
  if (!passage_.empty() && (speaker != speaker_ || segment.starts_paragraph)) {
    const bool interrupts = speaker != speaker_ && pieces.front().start < passage_.back().end;
    cut_passage(interrupts ? kInfinity : pieces.front().start);
  }
  has_speakers_ |= !speaker.empty();
  speaker_ = std::move(speaker);
  for (Piece& piece : pieces) add_piece(std::move(piece));
  starts_turn_ |= segment.ends_turn;

  // With one speaker, the passage's start is that of the next cue, which is all that the waiting cues' ends depend on.
  const double next_start = std::round(passage_.front().start * ticks_per_second_);
  if (!has_speakers_) return take_cues_until(kInfinity, next_start, kInfinity);

  // With several, a cue waits until no speaker can start another while it might still be shown.
  const double reach = layout_.max_cue_duration + layout_.cue_hold + layout_.cue_gap + kPause;
  const double settled = std::min(rounded_time(segment.start), passage_.front().start);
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
  const CueFrame frame = frame_of(layout_, speaker_, passage_);
  const auto width = frame.indent + std::ssize(article.text) + 1 + std::ssize(piece.text);
  return width <= frame.layout.max_line_width && piece.start - article.end < kPauseAfterArticle &&
         piece.end - article.start <= layout_.max_cue_duration;
}

bool CueCutter::ends_passage(double next_start) const {
  if (passage_.empty()) return false;
  const Piece& last = passage_.back();
  const std::size_t most_pieces = last.boundary == Boundary::word ? 2 * kMaxPassage : kMaxPassage;
  if (next_start - last.end >= kPause || passage_.size() > most_pieces) return true;
  if (last.boundary != Boundary::sentence) return false;

  // A sentence whose last cue could not be read in time may share a cue with the next sentence.
  const CueFrame frame = frame_of(layout_, speaker_, passage_);
  const Pieces cue = frame.divide_into_cues(passage_, next_start).back();
  return next_start - layout_.cue_gap - cue.front().start >= frame.reading_time(cue);
}

void CueCutter::cut_passage(double next_start) {
  const CueFrame frame = frame_of(layout_, speaker_, passage_);
  for (const Pieces pieces : frame.divide_into_cues(passage_, next_start)) {
    const double start = take_start(pieces.front().start, pieces.back().end);
    const bool was_in_brackets = std::exchange(is_in_brackets_, pieces.back().ends_in_brackets);
    waiting_.insert(
        std::ranges::upper_bound(waiting_, start, {}, &Draft::start),
        {.start = start,
         .speech_end = std::max(std::round(pieces.back().end * ticks_per_second_), start + kLeastTicks),
         .reading_time = ticks(frame.reading_time(pieces)),
         .text = fmt::format("{}{}{}", was_in_brackets ? "[" : "", frame.text_of(pieces), is_in_brackets_ ? "]" : ""),
         .speaker = speaker_});
  }
  passage_.clear();
}

// When the cue for the speech from `start` to `end` appears. It leaves the cues that it follows their least time.
double CueCutter::take_start(double start, double end) {
  double& own_earliest = earliest_starts_[speaker_];
  const double tick =
      std::max(std::round(start * ticks_per_second_), start >= speech_end_ ? earliest_start_ : own_earliest);
  own_earliest = tick + kLeastTicks;
  earliest_start_ = std::max(earliest_start_, own_earliest);
  speech_end_ = std::max(speech_end_, end);
  return tick;
}

std::vector<Cue> CueCutter::take_cues_until(double latest_start, double next_start, double recording_end) {
  std::vector<Cue> cues;
  while (!waiting_.empty() && waiting_.front().start <= latest_start) {
    Draft cue = std::move(waiting_.front());
    waiting_.pop_front();
    const double end = end_of(cue, next_start, recording_end);
    cues.push_back(
        {cue.start / ticks_per_second_, end / ticks_per_second_, std::move(cue.text), std::move(cue.speaker)});
  }
  return cues;
}

// `waiting_` holds the cues after this one, and `next_start` is that of the cue after those.
double CueCutter::end_of(const Draft& cue, double next_start, double recording_end) const {
  // Another speaker's cue that starts during this one's speech is shown beside it.
  const auto next = std::ranges::find_if(
      waiting_, [&](const Draft& other) { return other.speaker == cue.speaker || other.start >= cue.speech_end; });
  if (next != waiting_.end()) next_start = next->start;
  const double gap = ticks(layout_.cue_gap), hold = ticks(layout_.cue_hold);

  double end = std::max(cue.speech_end + hold, cue.start + cue.reading_time);
  if (next_start - end < hold) end = std::max(end, next_start - gap);  // A blank this short would be a flicker.
  end = std::min({end, cue.start + ticks(layout_.max_cue_duration), std::max(recording_end, cue.speech_end)});

  // When two cues start almost together, as in a layout of single words, the gap takes only half of the time.
  const double latest = std::max(next_start - gap, std::ceil((cue.start + next_start) / 2));
  return std::max(std::min(end, latest), cue.start + kLeastTicks);
}

// It rounds up, so that the times in the file still meet the rules, but not for a product's own rounding error.
double CueCutter::ticks(double seconds) const { return std::ceil(seconds * ticks_per_second_ - 1e-6); }

}  // namespace myna
