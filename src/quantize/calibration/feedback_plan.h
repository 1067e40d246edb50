#pragma once

#include <vector>

#include "quantize/calibration/covariance.h"

namespace myna {

// The order in which to round a row's columns, and how each one's error moves those after it.
//
// It factors the covariance, in that order, as H = M D M^T, with D diagonal and M upper triangular with ones on its
// diagonal. A row's output error is then the sum over k of D[k] (e[k] + the sum over j < k of e[j] M[j][k])^2, so
// each column in turn can cancel what the earlier ones left. This is GPTQ (arXiv 2210.17323) in the form of LDLQ
// (arXiv 2307.13304), which needs no inverse.
struct FeedbackPlan {
  // Columns are rounded in runs of `group` neighbours, which share a scale.
  FeedbackPlan(Ops& ops, const Covariance& covariance, int group);

  int size() const { return static_cast<int>(columns.size()); }
  const float* coupling_at(std::size_t from, std::size_t to) const { return &coupling[from * columns.size() + to]; }

  std::vector<int> columns;     // By turn, as are the next two.
  std::vector<float> weights;   // D.
  std::vector<float> coupling;  // M, [size, size]. Only what lies above the diagonal counts.
};

}  // namespace myna
