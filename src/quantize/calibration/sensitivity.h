#pragma once

#include <map>
#include <string>

#include "quantize/calibration/workload.h"
#include "quantize/model_writer.h"

namespace myna {

// By a tensor's name, the KL divergence of the model's output for each unit of the tensor's relative squared error.
using Sensitivities = std::map<std::string, double>;

// Gives one matrix at a time the error of 4-bit rounding, and sees how far the probe's logits move. The workload's
// arithmetic should be in floats, or the rounding of activations drowns that. With no probe, the result is empty.
Sensitivities measure_sensitivities(Ops& ops, Workload& workload, const SourceModel& model,
                                    const ImportanceMatrix& importance, const Progress& progress = {});

// The relative squared error, weighted by importance, that the type gives some of the tensor's rows.
double sampled_error(const SourceTensor& tensor, ElementType type, const ImportanceMatrix& importance);

}  // namespace myna
