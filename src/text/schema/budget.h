#pragma once

#include <cstddef>

#include "core/error.h"
#include "text/work_limit.h"

namespace myna::schema {

// Bounds the work on the schemas of one grammar, which a few bytes can make exponential.
class Budget {
 public:
  Budget() = default;

  // For one piece of the work, which draws on `whole` but may take only 1/`parts` of its limit.
  Budget(Budget& whole, std::size_t parts) : whole_(&whole), limit_(whole.limit_ / parts) {}

  void spend(std::size_t steps) {
    spent_ += steps;
    require(spent_ <= limit_, "the schema takes more than the limit of {} steps to convert", limit_);
    if (whole_ != nullptr) whole_->spend(steps);
  }

 private:
  Budget* whole_ = nullptr;
  std::size_t limit_ = work_limit(20'000'000), spent_ = 0;
};

}  // namespace myna::schema
