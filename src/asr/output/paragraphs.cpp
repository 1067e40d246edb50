#include "asr/output/paragraphs.h"

#include "asr/output/fields.h"
#include "asr/output/pieces.h"

namespace myna {
namespace {

// A paragraph ends at a pause of this many seconds, or once it has this length.
struct Limits {
  double pause, length;
};

constexpr Limits kAfterASentence{.pause = 1.5, .length = 30};
constexpr Limits kWithinASentence{.pause = 5, .length = 90};  // Some transcripts have no punctuation.

}  // namespace

std::vector<Segment> ParagraphCutter::add(const Segment& segment) {
  // A mismatch is marked as a whole.
  std::vector<Segment> parts =
      segment.mismatch == Mismatch::none ? split_into_sentences(segment) : std::vector{segment};
  for (Segment& part : parts) {
    part.start = rounded_time(part.start);
    part.end = rounded_time(part.end);
    part.starts_paragraph |= breaks_before(part);
    if (part.starts_paragraph) paragraph_start_ = part.start;
    previous_ = part;
  }
  return parts;
}

bool ParagraphCutter::breaks_before(const Segment& part) const {
  if (!previous_ || previous_->ends_turn) return true;
  if (speaker_label(part.speaker, part.speaker_name) != speaker_label(previous_->speaker, previous_->speaker_name)) {
    return true;
  }
  const Limits limits = ends_sentence(previous_->text) ? kAfterASentence : kWithinASentence;
  return part.start - previous_->end >= limits.pause || part.start - paragraph_start_ >= limits.length;
}

}  // namespace myna
