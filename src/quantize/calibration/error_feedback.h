#pragma once

#include <cstddef>
#include <vector>

#include "blocks/encode.h"
#include "core/thread_pool.h"
#include "quantize/calibration/feedback_plan.h"
#include "quantize/source_model.h"

namespace myna {

// The bytes of a finite matrix in a block type, rounded so that the errors in a row cancel in its output. The plan is
// for the type's groups.
std::vector<std::byte> round_with_feedback(Ops& ops, ThreadPool& pool, const SourceTensor& tensor, ElementType type,
                                           const FeedbackPlan& plan, ScaleSearch search);

}  // namespace myna
