#pragma once

#include <cstddef>

#include "core/error.h"
#include "text/work_limit.h"

namespace myna::schema {

// Bounds the work on the schemas of one grammar, which a few bytes can make exponential.
class Budget {
 public:
  void spend(std::size_t steps) {
    spent_ += steps;
    require(spent_ <= kMaxSteps, "the schema takes more than the limit of {} steps to convert", kMaxSteps);
  }

 private:
  static constexpr std::size_t kMaxSteps = work_limit(20'000'000);
  std::size_t spent_ = 0;
};

}  // namespace myna::schema
