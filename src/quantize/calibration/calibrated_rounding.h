#pragma once

#include <cstddef>

#include "quantize/calibration/workload.h"
#include "quantize/model_writer.h"

namespace myna {

struct FeedbackOptions {
  ScaleSearch search = ScaleSearch::wide;
  // For covariances. A workload of one stage runs again for those that did not fit.
  std::size_t memory = std::size_t{1} << 30;
  Progress on_progress;
};

// Runs the workload stage by stage, and rounds each stage's matrices with error feedback. The result holds their bytes
// until they are written, and importances for the rest: experts each see too few rows to trust a covariance.
Rounding calibrated_rounding(Ops& ops, ThreadPool& pool, Workload& workload, const SourceModel& model,
                             const TensorTypes& types, const FeedbackOptions& options = {});

}  // namespace myna
