#pragma once

#include <cmath>
#include <vector>

#include "text/word_errors.h"

namespace myna {

// The word errors of many clips.
class ErrorTally {
 public:
  void add(const WordErrors& clip) {
    clips_.push_back(clip);
    sum_ += clip;
  }

  int clips() const { return static_cast<int>(clips_.size()); }
  const WordErrors& sum() const { return sum_; }

  // Of the rate. Errors come in runs, so the clips are the samples, and not the words. 0 for a single clip.
  double standard_error() const {
    if (clips() < 2 || sum_.words == 0) return 0;
    double squares = 0;
    for (const WordErrors& clip : clips_)
      squares += std::pow(static_cast<double>(clip.errors()) - sum_.rate() * static_cast<double>(clip.words), 2);
    return std::sqrt(squares * clips() / (clips() - 1)) / static_cast<double>(sum_.words);
  }

 private:
  std::vector<WordErrors> clips_;
  WordErrors sum_;
};

}  // namespace myna
