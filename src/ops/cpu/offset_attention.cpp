#include "ops/cpu/offset_attention.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "ops/cpu/float_panels.h"

// Three float products for each block of queries: with the keys, with the keys of those offsets that the block can
// reach, and of the weights with the values.
namespace myna::cpu {
namespace {

constexpr int kBlockQueries = 48;

// One head of one sequence, with its operands in a thread's working memory.
class Head {
 public:
  Head(const Processor& processor, int length, int size)
      : processor_(processor),
        keys_(processor, length, size),
        offset_keys_(processor, 2 * length - 1, size),
        values_(processor, size, length),
        queries_(block_of(size)),
        scores_(block_of(length)),
        offset_scores_(block_of(length + kBlockQueries + processor.products.panel_width)) {}

  std::size_t bytes() const {
    return keys_.bytes() + offset_keys_.bytes() + values_.bytes() +
           sizeof(float) * kBlockQueries * (queries_.stride + scores_.stride + offset_scores_.stride);
  }

  // It takes every `parts`-th block of queries, from number `part`.
  void attend(const OffsetAttention& call, RowRange sequence, int column, int part, int parts, float* memory) {
    lay_out(memory);
    const int length = sequence.rows;
    const int size = queries_.columns;
    const auto own = [&](Tensor x) { return x.slice_rows(sequence.first_row, length).slice_columns(column, size); };
    keys_.fill_by_output(own(call.keys));
    values_.fill_by_input(own(call.values));
    offset_keys_.fill_by_input(
        call.offsets.keys.slice_rows(column, size).slice_columns(call.offsets.reach() + 1 - length, 2 * length - 1));

    for (int first = part * kBlockQueries; first < length; first += parts * kBlockQueries) {
      const Tensor queries = own(call.queries).slice_rows(first, std::min(kBlockQueries, length - first));
      const Tensor scores = scores_.slice_rows(0, queries.rows);
      keys_.multiply(processor_, biased(queries, call.offsets.content_bias.data + column), scores);
      add_offset_scores(biased(queries, call.offsets.offset_bias.data + column), first, scores);
      for (int row = 0; row < scores.rows; ++row) processor_.rows.softmax(scores.row(row), length);
      values_.multiply(processor_, scores, own(call.out).slice_rows(first, queries.rows));
    }
  }

 private:
  static Tensor block_of(int columns) { return {nullptr, kBlockQueries, columns, scratch_stride(columns)}; }

  void lay_out(float* memory) {
    for (FloatPanels* panels : {&keys_, &offset_keys_, &values_}) {
      panels->data = memory;
      memory += round_up(panels->outputs, panels->layout.width) * panels->layout.depth;
    }
    for (Tensor* block : {&queries_, &scores_, &offset_scores_}) {
      block->data = memory;
      memory += kBlockQueries * block->stride;
    }
  }

  // The queries plus a bias, times the scale of the scores.
  Tensor biased(Tensor queries, const float* bias) const {
    const float scale = 1 / std::sqrt(static_cast<float>(queries.columns));
    for (int row = 0; row < queries.rows; ++row) {
      std::transform(queries.row(row), queries.row(row) + queries.columns, bias, queries_.row(row),
                     [scale](float value, float shift) { return (value + shift) * scale; });
    }
    return queries_.slice_rows(0, queries.rows);
  }

  // Query q meets key 0 at output length - 1 - q of the offsets' panels, and the later keys at the outputs after it.
  void add_offset_scores(Tensor queries, int first_query, Tensor scores) const {
    const int length = scores.columns;
    const int first_start = length - 1 - first_query;
    const int begin = (first_start + 1 - queries.rows) / offset_keys_.layout.width * offset_keys_.layout.width;
    const Tensor band = offset_scores_.slice_rows(0, queries.rows).slice_columns(0, first_start + length - begin);
    offset_keys_.multiply(processor_, queries, band, begin);
    for (int row = 0; row < queries.rows; ++row)
      processor_.rows.add_scaled(scores.row(row), band.row(row) + first_start - row - begin, 1, length);
  }

  const Processor& processor_;
  FloatPanels keys_, offset_keys_, values_;
  Tensor queries_, scores_, offset_scores_;  // Of one block of queries.
};

}  // namespace

void attend_with_offsets(Processor& processor, const OffsetAttention& call) {
  const int size = call.offsets.head_size;
  const int heads = call.out.columns / size;
  int longest = 1;
  for (const RowRange& sequence : call.sequences) longest = std::max(longest, sequence.rows);
  processor.floats.reserve(processor.threads.size(), Head(processor, longest, size).bytes());
  // Each part of a head lays out all of its keys again, so heads are cut only to give every thread some tasks.
  const int whole_tasks = std::max(1, call.sequences.size * heads);
  const int parts = std::min(divide_up(longest, kBlockQueries), divide_up(2 * processor.threads.size(), whole_tasks));
  processor.threads.for_each(call.sequences.size * heads * parts, [&](int task, int thread) {
    const RowRange sequence = call.sequences[task / parts / heads];
    if (task % parts * kBlockQueries >= sequence.rows) return;
    Head(processor, sequence.rows, size)
        .attend(call, sequence, task / parts % heads * size, task % parts, parts, processor.floats.at<float>(thread));
  });
}

}  // namespace myna::cpu
