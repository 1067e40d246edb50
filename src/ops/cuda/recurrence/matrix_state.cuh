#pragma once

#include <cmath>

#include "ops/cuda/kernels/reduce.cuh"

// What the recurrences share whose heads each keep a matrix, [key channel, value channel]. Its columns do not meet, so
// they stay in registers while a sequence passes. The rows come in tiles. Each warp prepares one row of a tile in
// shared memory, with all that does not depend on the state, and then all warps take the tile's rows in order.
namespace myna::cuda {

inline constexpr int kTileRows = 8;

// One head of one row, across a warp. The channels past the head's end are zeros.
template <int kSize>
struct HeadShare {
  static constexpr int kShare = kSize / kLanes;

  __device__ static int channel(int i) { return i * kLanes + lane_index(); }

  __device__ static HeadShare read(const float* head, int size) {
    HeadShare share;
#pragma unroll
    for (int i = 0; i < kShare; ++i) share.values[i] = channel(i) < size ? head[channel(i)] : 0;
    return share;
  }

  __device__ float operator[](int i) const { return values[i]; }

  // Calls value(i) for each of the lane's channels.
  template <class Value>
  __device__ static HeadShare of(const Value& value) {
    HeadShare share;
#pragma unroll
    for (int i = 0; i < kShare; ++i) share.values[i] = value(i);
    return share;
  }

  __device__ void write(float* head, int size = kSize) const {
#pragma unroll
    for (int i = 0; i < kShare; ++i) {
      if (channel(i) < size) head[channel(i)] = values[i];
    }
  }

  __device__ float dot(const HeadShare& other) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kShare; ++i) sum = std::fma(values[i], other[i], sum);
    return reduce_lanes<Sum>(sum);
  }

  std::array<float, kShare> values{};
};

// A column of up to kSize values, across a team of kTeam neighbouring lanes. The vectors that it meets are in shared
// memory, where the team reads consecutive Fours.
template <int kSize, int kTeam>
class StateColumn {
 public:
  static constexpr int kFours = kSize / kTeam / 4;

  __device__ static int in_block() { return thread_index() / kTeam; }
  __device__ static bool leads_team() { return thread_index() % kTeam == 0; }
  __device__ static Four four_of(const float* vector, int i) { return load_vector<4>(vector + key(i)); }

  // The matrix is [keys, columns]. A column past its last is zeros, and is not stored.
  __device__ StateColumn(float* matrix, int keys, int columns, int column)
      : stored_(matrix + column), keys_(column < columns ? keys : 0), stride_(columns) {
#pragma unroll
    for (int i = 0; i < 4 * kFours; ++i) {
      if (key(i / 4) + i % 4 < keys_) fours_[i / 4][i % 4] = stored_[(key(i / 4) + i % 4) * stride_];
    }
  }

  __device__ void store() const {
#pragma unroll
    for (int i = 0; i < 4 * kFours; ++i) {
      if (key(i / 4) + i % 4 < keys_) stored_[(key(i / 4) + i % 4) * stride_] = fours_[i / 4][i % 4];
    }
  }

  __device__ float dot(const float* vector) const {
    Four sums{};
#pragma unroll
    for (int i = 0; i < kFours; ++i) {
      const Four other = four_of(vector, i);
#pragma unroll
      for (int j = 0; j < 4; ++j) sums[j] = std::fma(fours_[i][j], other[j], sums[j]);
    }
    return reduce_lanes<Sum, kTeam>((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }

  // Calls change(four, i) for each of the lane's Fours.
  template <class Change>
  __device__ void update(const Change& change) {
#pragma unroll
    for (int i = 0; i < kFours; ++i) change(fours_[i], i);
  }

 private:
  __device__ static int key(int i) { return 4 * (i * kTeam + thread_index() % kTeam); }

  float* stored_;
  int keys_, stride_;
  std::array<Four, kFours> fours_{};
};

}  // namespace myna::cuda
