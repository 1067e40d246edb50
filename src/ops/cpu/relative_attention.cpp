#include "ops/cpu/relative_attention.h"

#include <algorithm>
#include <cmath>

#include "ops/cpu/float_panels.h"

// Two float products, in which the positions' rows follow the sequence's own as further keys and values.
namespace myna::cpu {
namespace {

constexpr int kQueriesPerTask = 48;

// `scores` holds one for each of `length` keys and then one for each position, and becomes their weights.
void weigh(const Processor& processor, int query, int length, int reach, float* scores) {
  float* by_position = scores + length + reach;
  const auto exists = [&](int offset) { return query + offset >= 0 && query + offset < length; };
  for (int offset = -reach; offset <= reach; ++offset) {
    if (exists(offset)) scores[query + offset] += by_position[offset];
  }
  processor.rows.softmax(scores, length);
  for (int offset = -reach; offset <= reach; ++offset)
    by_position[offset] = exists(offset) ? scores[query + offset] : 0;
}

}  // namespace

void attend_relatively(Processor& processor, const RelativeHead& head) {
  const int length = head.keys.rows;
  const int size = head.keys.columns;
  const int extended = length + head.positions.keys.rows;
  FloatPanels keys(processor, extended, size);
  FloatPanels values(processor, size, extended);
  processor.prepared.reserve(2, std::max(keys.bytes(), values.bytes()));
  keys.data = processor.prepared.at<float>(0);
  values.data = processor.prepared.at<float>(1);
  std::fill_n(processor.prepared.at(0), keys.bytes(), std::byte{});  // Stale bytes in unused lanes may be slow floats.
  std::fill_n(processor.prepared.at(1), values.bytes(), std::byte{});

  const float scale = 1 / std::sqrt(static_cast<float>(size));
  processor.for_each_row(extended, kQuad * size, [&](int row, int /*thread*/) {
    const float* key = row < length ? head.keys.row(row) : head.positions.keys.row(row - length);
    const float* value = row < length ? head.values.row(row) : head.positions.values.row(row - length);
    for (int i = 0; i < size; ++i) {
      keys.at(row, i) = scale * key[i];
      values.at(i, row) = value[i];
    }
  });

  processor.floats.reserve(processor.threads.size(), sizeof(float) * kQueriesPerTask * extended);
  processor.threads.for_each(divide_up(length, kQueriesPerTask), [&](int task, int thread) {
    const int first = task * kQueriesPerTask;
    const Tensor scores{processor.floats.at<float>(thread), std::min(kQueriesPerTask, length - first), extended,
                        extended};
    keys.multiply(processor, head.queries.slice_rows(first, scores.rows), scores);
    for (int i = 0; i < scores.rows; ++i)
      weigh(processor, first + i, length, head.positions.keys.rows / 2, scores.row(i));
    values.multiply(processor, scores, head.out.slice_rows(first, scores.rows));
  });
}

}  // namespace myna::cpu
