#include "blocks/sweep.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace myna::blocks {
namespace {

constexpr float kNever = std::numeric_limits<float>::max();

// Each value's next breakpoint, the inverse scale at which it steps outwards. This heap keeps its entries in the
// leaves and the lesser child in each parent, so that replacing the least takes no branch. Ties go by index.
class Breakpoints {
 public:
  template <class Breakpoint>
  Breakpoints(int count, const Breakpoint& of) : leaves_(std::bit_ceil(static_cast<unsigned>(count))) {
    for (int i = 0; i < leaves_; ++i) nodes_[leaves_ + i] = entry(i < count ? of(i) : kNever, i);
    for (int node = leaves_ - 1; node > 0; --node) nodes_[node] = std::min(nodes_[2 * node], nodes_[2 * node + 1]);
    least_ = nodes_[1];
  }

  float least() const { return std::bit_cast<float>(static_cast<std::uint32_t>(least_ >> 32)); }
  int least_index() const { return static_cast<int>(least_ & 0xFFFFU); }

  void replace_least(float breakpoint) {
    const int index = least_index();
    least_ = entry(breakpoint, index);
    for (int node = leaves_ + index; node > 1; node /= 2) {
      nodes_[node] = least_;
      least_ = std::min(least_, nodes_[node ^ 1]);
    }
  }

 private:
  // Positive floats have the order of their bits.
  static std::uint64_t entry(float breakpoint, int index) {
    return std::uint64_t{std::bit_cast<std::uint32_t>(breakpoint)} << 32 | index;
  }

  int leaves_;
  std::uint64_t least_;
  std::array<std::uint64_t, 2 * Block::kMaxLength> nodes_;
};

class Sweep {
 public:
  Sweep(const Group& group, const Grid& grid) : group_(group), grid_(grid) {
    for (int i = 0; i < group.size(); ++i) energy_ += double{group.weights[i]} * group.values[i] * group.values[i];
  }

  float best_scale() const { return static_cast<float>(best_scale_); }

  // Tries every inverse scale of this sign, from the magnitude `start` up.
  void run(float sign, float start) {
    std::array<Walker, Block::kMaxLength> walkers;
    double a = 0;
    double b = 0;
    for (int i = 0; i < group_.size(); ++i) {
      const Walker& walker = walkers[i] = place(sign * group_.values[i], start);
      const double level = grid_.level(walker.index);
      a += group_.weights[i] * level * walker.value;
      b += group_.weights[i] * level * level;
    }
    offer(sign * a, b);

    Breakpoints breakpoints(group_.size(), [&](int i) { return next_breakpoint(walkers[i]); });
    for (float stop = kNever; breakpoints.least() < stop;) {
      const int i = breakpoints.least_index();
      Walker& walker = walkers[i];
      const int from = grid_.level(walker.index);
      walker.index += walker.direction;
      const int to = grid_.level(walker.index);
      breakpoints.replace_least(next_breakpoint(walker));

      const double weight = group_.weights[i];
      a += weight * walker.value * (to - from);
      b += weight * (to * to - from * from);
      offer(sign * a, b);
      if (walker.index == walker.end) stop = std::min(stop, hopeless_beyond(walker, weight));
    }
  }

 private:
  // A value on its way out along the grid.
  struct Walker {
    float value;
    float half_inverse;
    int index, end, direction;
  };

  Walker place(float value, float start) const {
    const int index = grid_.nearest_index(value * start);
    const float inverse = inverse_or_zero(value);
    const int end = inverse == 0 ? index : (value > 0 ? grid_.size() - 1 : 0);
    return {value, inverse / 2, index, end, value > 0 ? 1 : -1};
  }

  float next_breakpoint(const Walker& walker) const {
    if (walker.index == walker.end) return kNever;
    const int sum = grid_.level(walker.index) + grid_.level(walker.index + walker.direction);
    return static_cast<float>(sum) * walker.half_inverse;
  }

  void offer(double a, double b) {
    if (a * a <= best_gain_ * b || b <= 0) return;
    best_scale_ = a / b;
    best_gain_ = a * best_scale_;
  }

  // Past this inverse scale, clipping that one value costs more than the best fit's whole error.
  float hopeless_beyond(const Walker& walker, double weight) const {
    const double allowed_miss = std::sqrt(std::max(energy_ - best_gain_, 0.0) / weight);
    const double kept = std::abs(walker.value) - allowed_miss;
    return kept > kTiny ? static_cast<float>(std::abs(grid_.level(walker.end)) / kept) : kNever;
  }

  const Group& group_;
  Grid grid_;
  double energy_ = 0;
  double best_gain_ = 0;
  double best_scale_ = 0;
};

}  // namespace

float exact_scale(const Group& group, const Grid& grid) {
  const float extreme = std::ranges::max(group.values, {}, [](float value) { return std::abs(value); });
  // Even levels that all lie within half the grid can be doubled, which leaves their error as it is.
  const int shorter_side = grid.lowest == 0 ? grid.highest : std::min(-grid.lowest, grid.highest);
  const int first_level = grid.is_iq4 ? 0 : shorter_side / 2;
  const float start = static_cast<float>(first_level) * inverse_or_zero(std::abs(extreme));

  Sweep sweep(group, grid);
  if (grid.lowest == 0 || grid.lowest == -grid.highest) {
    sweep.run(1, start);
  } else {
    // The extreme usually does best on the longer side, and a good fit found early ends the other sweep sooner.
    const float likelier = (extreme > 0) == (grid.highest > -grid.lowest) ? 1 : -1;
    sweep.run(likelier, start);
    sweep.run(-likelier, start);
  }
  return sweep.best_scale();
}

}  // namespace myna::blocks
