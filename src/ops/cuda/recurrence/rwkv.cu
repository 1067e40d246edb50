#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/norms.cuh"
#include "ops/cuda/recurrence/matrix_state.cuh"
#include "ops/cuda/recurrence/recurrence.h"

namespace myna::cuda {
namespace {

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

void rwkv(Queue& queue, const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out) {
  const RwkvArguments arguments{
      inputs,        out, batch, rule.removal_scale.data, rule.rate_mix.data, rule.bonus.data, NormView::of(&rule.norm),
      rule.head_size};
  const Grid grid{out.columns / rule.head_size, batch.sequences.size};
  if (rule.head_size <= 64) return launch(queue, grid, FollowRwkvRule<64>{arguments});
  launch(queue, grid, FollowRwkvRule<RwkvRule::kMaxHeadSize>{arguments});
}

}  // namespace myna::cuda
