#include <cmath>

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/norms.cuh"
#include "ops/cuda/recurrence/recurrence.h"

// DeltaNet and RWKV, whose heads each keep a matrix, [key channel, value channel]. Its columns do not meet, so
// they stay in registers while a sequence passes. The rows come in tiles. Each warp prepares one row of a tile in
// shared memory, with all that does not depend on the state, and then all warps take the tile's rows in order.
namespace myna::cuda {
namespace {

constexpr int kTileRows = 8;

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

struct DeltaArguments {
  Tensor qkv, gates, out;
  RecurrentBatch batch;
  const float *decay_rate, *decay_bias;
  int key_heads, value_heads, key_size, value_size;
  bool tiled_heads;
};

// The grid is [32 columns, value head, sequence]. Keys have up to kSize channels.
template <int kSize>
struct FollowDeltaRule : DeltaArguments {
  static constexpr int kThreads = kTileRows * kLanes;
  using Column = StateColumn<kSize, kThreads / kLanes>;
  using Share = HeadShare<kSize>;

  struct Prepared {
    alignas(16) float query[kSize];
    alignas(16) float key[kSize];
    float values[kLanes];
    float strength, decay;
  };

  struct Shared {
    Prepared rows[kTileRows];
    float found[kTileRows][kLanes];
  };

  // A lane's part of a row, on its way from memory.
  struct Row {
    Share query, key;
    float value = 0, strength = 0, pace = 0;
  };

  __device__ static int head() { return block_y(); }
  __device__ static int lane_column() { return block_x() * kLanes + lane_index(); }

  __device__ Row fetch(int row, int end) const {
    if (row >= end) return {};
    const int key_head = tiled_heads ? head() % key_heads : head() / (value_heads / key_heads);
    const float* queries = qkv.row(row);
    const float* values = queries + 2 * key_heads * key_size + head() * value_size;
    return {Share::read(queries + key_head * key_size, key_size),
            Share::read(queries + (key_heads + key_head) * key_size, key_size),
            lane_column() < value_size ? values[lane_column()] : 0, gates.row(row)[head()],
            gates.row(row)[value_heads + head()]};
  }

  __device__ void prepare(const Row& row, float rate, float bias, Prepared& prepared) const {
    const float query_factor = fast_inverse_root((row.query.dot(row.query) + 1e-6F) * static_cast<float>(key_size));
    const float key_factor = fast_inverse_root(row.key.dot(row.key) + 1e-6F);
    Share::of([&](int i) { return row.query[i] * query_factor; }).write(prepared.query);
    Share::of([&](int i) { return row.key[i] * key_factor; }).write(prepared.key);
    prepared.values[lane_index()] = row.value;
    if (lane_index() > 0) return;
    prepared.strength = sigmoid(row.strength);
    prepared.decay = std::exp(rate * softplus(row.pace + bias));
  }

  __device__ static float step(const Prepared& row, Column& column) {
    const float decay = row.decay;
    const float missing = std::fma(-decay, column.dot(row.key), row.values[Column::in_block()]);
    const float written = rounded_product(row.strength, missing);
    column.update([&](Four& state, int i) {
      const Four key = Column::four_of(row.key, i);
#pragma unroll
      for (int j = 0; j < 4; ++j) state[j] = std::fma(written, key[j], rounded_product(decay, state[j]));
    });
    return column.dot(row.query);
  }

  __device__ void operator()(Shared& shared) const {
    const RecurrentSequence sequence = batch.sequences[block_z()];
    const int end = sequence.first_row + sequence.rows;
    Row next = fetch(sequence.first_row + warp_index(), end);
    const float rate = decay_rate[head()], bias = decay_bias[head()];
    Column column(sequence.state + batch.offset + head() * key_size * value_size, key_size, value_size,
                  block_x() * kLanes + Column::in_block());
    for (int first = sequence.first_row; first < end; first += kTileRows) {
      const int own = first + warp_index();
      if (own < end) prepare(next, rate, bias, shared.rows[warp_index()]);
      next = fetch(own + kTileRows, end);
      sync_block();
#pragma unroll 2
      for (int i = 0; i < std::min(int{kTileRows}, end - first); ++i) {
        const float found = step(shared.rows[i], column);
        if (Column::leads_team()) shared.found[i][Column::in_block()] = found;
      }
      sync_block();
      if (own < end && lane_column() < value_size)
        out.row(own)[head() * value_size + lane_column()] = shared.found[warp_index()][lane_index()];
    }
    column.store();
  }
};

struct RwkvArguments {
  RwkvInputs inputs;
  Tensor out;
  RecurrentBatch batch;
  const float *removal_scale, *rate_mix, *bonus;
  NormView norm;
  int size;  // Of a head.
};

// The grid is [head, sequence]. A head has up to kSize channels, and the warp that prepared a row also normalises it.
template <int kSize>
struct FollowRwkvRule : RwkvArguments {
  static constexpr int kThreads = kTileRows * kLanes;
  using Column = StateColumn<kSize, kThreads / kSize>;
  using Share = HeadShare<kSize>;

  struct alignas(16) Prepared {
    float receptance[kSize], decay[kSize];
    float recalling[kSize];  // The key that is removed, of length 1.
    float removing[kSize];   // The same, times the learning rates.
    float written[kSize], value[kSize];
  };

  struct Shared {
    Prepared rows[kTileRows];
    float found[kTileRows][kSize];
  };

  // A lane's part of a row, on its way from memory.
  struct Row {
    Share receptance, key, value, decay, rate;
  };

  struct Parameters {
    Share removal_scale, rate_mix, bonus, scale, shift;
  };

  __device__ Share read(const float* heads) const { return Share::read(heads + block_x() * size, size); }

  __device__ Row fetch(int row, int end) const {
    if (row >= end) return {};
    return {read(inputs.receptances.row(row)), read(inputs.keys.row(row)), read(inputs.values.row(row)),
            read(inputs.decays.row(row)), read(inputs.rates.row(row))};
  }

  // Returns what the bonus adds to the output.
  __device__ static Share prepare(const Row& row, const Parameters& own, Prepared& prepared) {
    const Share rate = Share::of([&](int i) { return sigmoid(row.rate[i]); });
    const Share removed = Share::of([&](int i) { return row.key[i] * own.removal_scale[i]; });
    const Share written = Share::of([&](int i) { return row.key[i] * std::fma(rate[i] - 1, own.rate_mix[i], 1.0F); });
    const float factor = fast_inverse_root(std::max(removed.dot(removed), 1e-24F));
    row.receptance.write(prepared.receptance);
    Share::of([&](int i) { return std::exp(-RwkvRule::kFastestDecay * sigmoid(row.decay[i])); }).write(prepared.decay);
    Share::of([&](int i) { return removed[i] * factor; }).write(prepared.recalling);
    Share::of([&](int i) { return removed[i] * factor * rate[i]; }).write(prepared.removing);
    written.write(prepared.written);
    row.value.write(prepared.value);
    const float weight = written.dot(Share::of([&](int i) { return row.receptance[i] * own.bonus[i]; }));
    return Share::of([&](int i) { return rounded_product(weight, row.value[i]); });
  }

  __device__ static float step(const Prepared& row, Column& column) {
    const float recalled = column.dot(row.recalling);
    const float value = row.value[Column::in_block()];
    column.update([&](Four& state, int i) {
      const Four decay = Column::four_of(row.decay, i);
      const Four removing = Column::four_of(row.removing, i);
      const Four written = Column::four_of(row.written, i);
#pragma unroll
      for (int j = 0; j < 4; ++j)
        state[j] = std::fma(-recalled, removing[j], std::fma(decay[j], state[j], rounded_product(value, written[j])));
    });
    return column.dot(row.receptance);
  }

  __device__ Share finished(const Share& found, const Parameters& own, const Share& added) const {
    const Share ones = Share::of([&](int i) { return Share::channel(i) < size ? 1.0F : 0.0F; });
    const float mean = found.dot(ones) / static_cast<float>(size);
    const Share centered = Share::of([&](int i) { return (found[i] - mean) * ones[i]; });
    const float factor = fast_inverse_root(centered.dot(centered) / static_cast<float>(size) + norm.epsilon);
    return Share::of([&](int i) { return std::fma(centered[i] * factor, own.scale[i], own.shift[i]) + added[i]; });
  }

  __device__ void operator()(Shared& shared) const {
    const RecurrentSequence sequence = batch.sequences[block_y()];
    const int end = sequence.first_row + sequence.rows;
    Row next = fetch(sequence.first_row + warp_index(), end);
    const Parameters parameters{read(removal_scale), read(rate_mix), read(bonus), read(norm.scale), read(norm.shift)};
    Column column(sequence.state + batch.offset + block_x() * size * size, size, size, Column::in_block());
    for (int first = sequence.first_row; first < end; first += kTileRows) {
      const int own = first + warp_index();
      const Share added = own < end ? prepare(next, parameters, shared.rows[warp_index()]) : Share();
      next = fetch(own + kTileRows, end);
      sync_block();
      for (int i = 0; i < std::min(int{kTileRows}, end - first); ++i) {
        const float found = step(shared.rows[i], column);
        if (Column::leads_team()) shared.found[i][Column::in_block()] = found;
      }
      sync_block();
      if (own >= end) continue;
      const Share found = Share::read(shared.found[warp_index()], size);
      finished(found, parameters, added).write(out.row(own) + block_x() * size, size);
    }
    column.store();
  }
};

}  // namespace

void delta_rule(Queue& queue, Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch,
                Tensor out) {
  const DeltaArguments arguments{qkv,
                                 gates,
                                 out,
                                 batch,
                                 rule.decay_rate.data,
                                 rule.decay_bias.data,
                                 rule.key_heads,
                                 rule.value_heads,
                                 rule.key_size,
                                 rule.value_size,
                                 rule.tiled_heads};
  const Grid grid{divide_up(rule.value_size, kLanes), rule.value_heads, batch.sequences.size};
  if (rule.key_size <= 128) return launch(queue, grid, FollowDeltaRule<128>{arguments});
  launch(queue, grid, FollowDeltaRule<DeltaRule::kMaxKeySize>{arguments});
}

void rwkv(Queue& queue, const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) {
  const RwkvArguments arguments{
      inputs,        out, batch, rule.removal_scale.data, rule.rate_mix.data, rule.bonus.data, NormView::of(&rule.norm),
      rule.head_size};
  const Grid grid{out.columns / rule.head_size, batch.sequences.size};
  if (rule.head_size <= 64) return launch(queue, grid, FollowRwkvRule<64>{arguments});
  launch(queue, grid, FollowRwkvRule<RwkvRule::kMaxHeadSize>{arguments});
}

}  // namespace myna::cuda
