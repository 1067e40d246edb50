#pragma once

#include <optional>
#include <string>
#include <vector>

#include "asr/transcript.h"

namespace myna {

// Decides where the paragraphs of a text for reading start.
class ParagraphCutter {
 public:
  // The segment in parts, of which those that open a paragraph have `starts_paragraph` set.
  std::vector<Segment> add(const Segment& segment);

 private:
  bool breaks_before(const Segment& part) const;

  std::optional<Segment> previous_;
  double paragraph_start_ = 0;
};

}  // namespace myna
