#include "quantize/calibration/error_feedback.h"

#include <algorithm>
#include <numeric>

#include "blocks/rounder.h"
#include "core/transposed.h"

namespace myna {
namespace {

using blocks::kLanes;
using blocks::Lanes;
using blocks::within_range;

constexpr int kPanelTurns = 128;
constexpr int kTileValues = 1 << 18;  // Each panel visits every row of a tile, so a tile should stay in the cache.

// The coupling among `count` turns. It has zeros on and below its diagonal, so that loops can run over whole rows.
std::vector<float> square_of(const FeedbackPlan& plan, int first, int count) {
  std::vector<float> square(count * count);
  for (int j = 0; j + 1 < count; ++j)
    std::copy_n(plan.coupling_at(first + j, first + j + 1), count - j - 1, &square[j * count + j + 1]);
  return square;
}

// Turns a group's pushes from earlier groups into those that are left once its own earlier turns have made up for
// theirs. `coupling` is the group's square.
MYNA_VECTORIZED void settle_pushes(float* pushes, const float* coupling, int size) {
  for (int first = 0; first < size; first += kLanes) {
    Lanes run;
    std::copy_n(pushes + first, kLanes, run.begin());
    for (int j = 0; j < first + kLanes; ++j) {
      const float push = j < first ? pushes[j] : run[j - first];
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) run[lane] -= push * coupling[j * size + first + lane];
    }
    std::ranges::copy(run, pushes + first);
  }
}

// Adds each error times its row of `coupling` to the pushes. The rows lie `stride` apart.
MYNA_VECTORIZED void pass_on(std::span<const float> errors, const float* coupling, int stride,
                             std::span<float> pushes) {
  for (std::size_t first = 0; first < pushes.size(); first += kLanes) {
    Lanes run;
    std::copy_n(&pushes[first], kLanes, run.begin());
    for (std::size_t j = 0; j < errors.size(); ++j) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) run[lane] += errors[j] * coupling[j * stride + first + lane];
    }
    std::ranges::copy(run, &pushes[first]);
  }
}

MYNA_VECTORIZED void emphasize(std::span<const float> values, float variance, const float* weights, float* out) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = weights[i] * blocks::emphasis(values[i], variance);
}

// A run of turns. Errors reach it from earlier panels by one large product, and pass within it row by row.
struct Panel {
  Panel(Ops& ops, const FeedbackPlan& plan, int first, int count, int group)
      : first(first), count(count), within(square_of(plan, first, count)) {
    if (first > 0)
      from_earlier =
          pack_rows(ops, transposed(plan.coupling_at(0, first), first, count, plan.size()), first, Precision::f32);
    for (int at = 0; at < count; at += group) within_groups.push_back(square_of(plan, first + at, group));
  }

  int first, count;
  Linear from_earlier;
  std::vector<float> within;
  std::vector<std::vector<float>> within_groups;
};

class MatrixRounder {
 public:
  MatrixRounder(Ops& ops, ThreadPool& pool, ElementType type, const FeedbackPlan& plan, ScaleSearch search)
      : ops_(ops),
        pool_(pool),
        type_(type),
        plan_(plan),
        rounder_(type, search),
        form_(block_form(type)),
        columns_(plan.size()),
        weights_by_column_(columns_) {
    const int step = std::max(kPanelTurns, form_.group);
    for (int first = 0; first < columns_; first += step)
      panels_.emplace_back(ops, plan, first, std::min(step, columns_ - first), form_.group);
    for (int turn = 0; turn < columns_; ++turn) weights_by_column_[plan.columns[turn]] = plan.weights[turn];
  }

  void round_tile(const SourceTensor& tensor, std::int64_t first_row, int rows, std::byte* bytes) {
    values_.resize(rows * columns_);
    variances_.resize(rows);
    blocks_.resize(rows * columns_ / form_.length);
    pool_.for_each(rows, [&](int row, int /*thread*/) { start_row(tensor, first_row, row); });

    const ScratchScope scratch(ops_);
    const Tensor errors = ops_.temporary(rows, columns_);  // By turn.
    std::vector<float> pushes;
    for (const Panel& panel : panels_) {
      const ScratchScope temporaries(ops_);
      pushes.assign(rows * panel.count, 0);
      if (panel.first > 0) ops_.download(ops_.linear(errors.slice_columns(0, panel.first), panel.from_earlier), pushes);
      pool_.for_each(rows, [&](int row, int /*thread*/) {
        for (int at = 0; at < panel.count; at += form_.group) round_group(panel, at, row, &pushes[row * panel.count]);
      });
      ops_.copy(ops_.upload(pushes, panel.count), errors.slice_columns(panel.first, panel.count));
    }
    pool_.for_each(rows, [&](int row, int /*thread*/) {
      for (int first = 0; first < columns_; first += form_.length)
        pack_block(type_, block_at(row, first), bytes + byte_count(type_, row * columns_ + first));
    });
  }

 private:
  Block& block_at(int row, int column) { return blocks_[(row * columns_ + column) / form_.length]; }

  void start_row(const SourceTensor& tensor, std::int64_t first_row, int row) {
    const auto values = std::span(values_).subspan(row * columns_, columns_);
    tensor.read(first_row + row, values);
    std::ranges::transform(values, values.begin(), within_range);
    variances_[row] =
        std::inner_product(values.begin(), values.end(), values.begin(), 0.0F) / static_cast<float>(columns_);
    for (int first = 0; first < columns_; first += form_.length) {
      rounder_.choose_shared_scales(
          {values.subspan(first, form_.length), std::span(weights_by_column_).subspan(first, form_.length)},
          block_at(row, first));
    }
  }

  // `pushes` holds, for each of the panel's turns, the sum of e[j] M[j][k] so far. The group's become its errors.
  void round_group(const Panel& panel, int at, int row, float* pushes) {
    const int size = form_.group;
    const int* columns = &plan_.columns[panel.first + at];
    const float* values = &values_[row * columns_];
    const float* coupling = panel.within_groups[at / size].data();
    float* own = pushes + at;

    // The values that would cancel all earlier errors, were there no need to round them.
    std::array<float, Block::kMaxLength> original, wanted, weights, rounded;
    for (int j = 0; j < size; ++j) original[j] = values[columns[j]];
    settle_pushes(own, coupling, size);
    for (int j = 0; j < size; ++j) wanted[j] = within_range(original[j] + own[j]);
    emphasize(std::span(original).first(size), variances_[row], &plan_.weights[panel.first + at], weights.data());

    Block& block = block_at(row, columns[0]);
    const int index = columns[0] % form_.length / size;
    rounder_.round_group({std::span(wanted).first(size), std::span(weights).first(size), coupling}, index, block,
                         std::span(rounded).first(size));

    std::array<std::uint8_t, Block::kMaxLength> codes_by_turn;
    std::copy_n(&block.codes[index * size], size, codes_by_turn.begin());
    const int block_start = columns[0] / form_.length * form_.length;
    for (int j = 0; j < size; ++j) {
      block.codes[columns[j] - block_start] = codes_by_turn[j];
      own[j] = original[j] - rounded[j];
    }
    pass_on({own, own + size}, &panel.within[at * panel.count + at] + size, panel.count,
            {own + size, pushes + panel.count});
  }

  Ops& ops_;
  ThreadPool& pool_;
  ElementType type_;
  const FeedbackPlan& plan_;
  blocks::Rounder rounder_;
  BlockForm form_;
  int columns_;
  std::vector<float> weights_by_column_;
  std::vector<Panel> panels_;

  std::vector<float> values_;     // Of the tile at hand.
  std::vector<float> variances_;  // Of its rows.
  std::vector<Block> blocks_;
};

}  // namespace

std::vector<std::byte> round_with_feedback(Ops& ops, ThreadPool& pool, const SourceTensor& tensor, ElementType type,
                                           const FeedbackPlan& plan, ScaleSearch search) {
  MatrixRounder rounder(ops, pool, type, plan, search);
  const std::int64_t tile_rows = std::max(256, kTileValues / plan.size());
  std::vector<std::byte> bytes(byte_count(type, tensor.size()));
  for (std::int64_t row = 0; row < tensor.rows(); row += tile_rows) {
    rounder.round_tile(tensor, row, static_cast<int>(std::min(tile_rows, tensor.rows() - row)),
                       &bytes[byte_count(type, row * tensor.columns())]);
  }
  return bytes;
}

}  // namespace myna
