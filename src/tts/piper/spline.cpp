#include "tts/piper/spline.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace myna::piper {
namespace {

constexpr double kBound = 5;  // Beyond it, the spline is the identity.
constexpr double kLeastShare = 1e-3;
constexpr double kLeastSlope = 1e-3;

using Knots = std::array<double, kSplineBins + 1>;

// The bins' edges, from a softmax of their sizes.
Knots knots_of(std::span<const float, kSplineBins> logits, double temperature) {
  const double largest = std::ranges::max(logits);
  Knots knots{};
  for (int i = 0; i < kSplineBins; ++i) knots[i + 1] = knots[i] + std::exp((logits[i] - largest) / temperature);
  const double total = knots.back();
  for (int i = 0; i <= kSplineBins; ++i) {
    const double share = i * kLeastShare + (1 - kSplineBins * kLeastShare) * knots[i] / total;
    knots[i] = kBound * (2 * share - 1);
  }
  return knots;
}

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

double invert_spline(double y, std::span<const float, kSplineParameters> parameters, double temperature) {
  if (std::abs(y) > kBound) return y;
  const Knots xs = knots_of(parameters.first<kSplineBins>(), temperature);
  const Knots ys = knots_of(parameters.subspan<kSplineBins, kSplineBins>(), temperature);
  const auto slope_at = [&](int knot) {
    return knot == 0 || knot == kSplineBins ? 1 : kLeastSlope + softplus(parameters[2 * kSplineBins + knot - 1]);
  };

  int bin = 0;
  while (bin + 1 < kSplineBins && y >= ys[bin + 1]) ++bin;
  const double width = xs[bin + 1] - xs[bin];
  const double height = ys[bin + 1] - ys[bin];
  const double slope = height / width;
  const double rise = y - ys[bin];

  // The place within the bin is a root of a t^2 + b t = c.
  const double bend = slope_at(bin) + slope_at(bin + 1) - 2 * slope;
  const double a = rise * bend + height * (slope - slope_at(bin));
  const double b = height * slope_at(bin) - rise * bend;
  const double c = slope * rise;
  return xs[bin] + width * 2 * c / (b + std::sqrt(std::max(0.0, b * b + 4 * a * c)));
}

}  // namespace myna::piper
