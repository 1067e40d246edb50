#pragma once

#include "formats/importance_matrix.h"
#include "quantize/calibration/workload.h"
#include "quantize/source_model.h"

namespace myna {

// Adds the squares of `input`, rows of a product's input, to the entries of the tensors that the matrix came from.
void add_importances(const PackedMatrix& weights, std::span<const float> input, ImportanceMatrix& importance);

// From at most that many of the samples.
ImportanceMatrix measure_importances(Ops& ops, Workload& workload, const SourceModel& model, int samples,
                                     const Progress& progress = {});

void merge_importances(const ImportanceMatrix& more, ImportanceMatrix& sum);

// One of several matrices that a file stacks into one tensor: an expert's, or a head's in latent attention.
bool is_stacked(const MatrixOrigin& origin);

}  // namespace myna
