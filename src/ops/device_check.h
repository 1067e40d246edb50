#pragma once

#include <string_view>
#include <vector>

#include "ops/ops.h"

// Proving a device that the tests may never have met.
namespace myna {

struct OpError {
  bool passes() const { return error <= tolerance; }

  std::string_view ops;
  double error = 0;  // Relative to the scalar definition's results. It is NaN if the device gave one.
  double tolerance = 0;
};

// Runs every op on seeded random operands, on `ops` and by its scalar definition.
std::vector<OpError> measure_errors(Ops& ops);

struct WorkTime {
  std::string_view work;
  double seconds = 0;
};

// Times the kinds of work that take most of a model's time, with weights that are held in that precision.
std::vector<WorkTime> measure_times(Ops& ops, Precision precision, CacheType cache_type);

}  // namespace myna
