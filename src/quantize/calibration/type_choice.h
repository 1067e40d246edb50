#pragma once

#include <cstdint>

#include "quantize/calibration/sensitivity.h"

namespace myna {

// If a few huge channels dominate the output layer's input, gives that layer a type with short blocks and no more bits.
void protect_output(const SourceModel& model, const ImportanceMatrix& importance, TensorTypes& types);

// The types that are expected to lose least in a GGUF file of at most `bytes`. Only tensors that `usual` rounds to a
// block type change. An unknown sensitivity is guessed from the median.
TensorTypes types_for_size(ThreadPool& pool, const SourceModel& model, const TensorTypes& usual, std::int64_t bytes,
                           const ImportanceMatrix& importance, const Sensitivities& sensitivities);

// Throws unless some types give a file of at most `bytes`.
void require_reachable(const SourceModel& model, const TensorTypes& usual, std::int64_t bytes);

}  // namespace myna
