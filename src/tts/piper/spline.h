#pragma once

#include <span>

// A monotonic rational-quadratic spline: Durkan et al., arXiv 1906.04032.
namespace myna::piper {

constexpr int kSplineBins = 10;
constexpr int kSplineParameters = 3 * kSplineBins - 1;  // The bins' widths and heights, and the slopes between them.

// The x that the spline maps to y. `temperature` divides the parameters of the widths and heights.
double invert_spline(double y, std::span<const float, kSplineParameters> parameters, double temperature);

}  // namespace myna::piper
