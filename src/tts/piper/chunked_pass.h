#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "ops/ops.h"

namespace myna::piper {

// A convolution that sees equally far back and ahead, and keeps the number of rows.
struct CenteredConv {
  int reach() const { return taps / 2 * dilation; }
  ConvShape shape() const {
    return {.taps = taps, .dilation = dilation, .left_padding = reach(), .right_padding = reach()};
  }

  Linear filter;
  int taps = 1;  // Odd.
  int dilation = 1;
};

// The input of the rows that a convolution can give by now.
struct Window {
  Tensor rows;
  ConvShape shape;
  Tensor centre;  // The input row at the place of each output row.
};

// Rows whose results are due, amid the rows that those depend on. The context is short only at the sequence's ends.
struct Stretch {
  Tensor rows;
  int before = 0, after = 0;  // Rows of context.

  int due() const { return rows.rows - before - after; }

  // With at most `reach` rows of context on each side.
  Stretch within(int reach) const {
    const int left = std::min(before, reach);
    const int right = std::min(after, reach);
    return {rows.slice_rows(before - left, left + due() + right), left, right};
  }
};

// Takes a sequence through convolutions a chunk at a time, with the result of one pass. A layer gives only the rows
// whose context has come, so its output lags its input, and may have no rows, until the last chunk. Every chunk must
// make the same calls in the same order: that is how each call finds the rows that it kept.
class ChunkedPass {
 public:
  explicit ChunkedPass(Ops& ops) : ops_(&ops) {}

  Ops& ops() const { return *ops_; }
  void begin_chunk(bool last);

  // Joins x to the rows that `conv` still needs.
  Window window(Tensor x, const CenteredConv& conv) { return window(x, conv.shape()); }
  Tensor convolve(const Prologue& prologue, const Window& window, const Linear& filter, const Epilogue& epilogue = {});

  // The same for several layers that reach this far together. They then share one copy of x, and compute only their
  // context twice.
  Stretch stretch(Tensor x, int reach);

  // A transposed convolution of 2 * stride taps, from Weights::transposed_conv1d, that gives `stride` rows for each.
  Tensor upsample(const Prologue& prologue, Tensor x, const Linear& filter, int stride);

  // Queues x and gives the oldest `rows`, so that a shortcut keeps pace with layers that lag.
  Tensor delay(Tensor x, int rows);

 private:
  struct Backlog {
    Buffer store;
    int rows = 0;
    int given = 0;  // Rows of output so far.
  };

  Backlog& next_backlog(int columns, int leading_zeros);
  Tensor join(const Backlog& backlog, Tensor x);
  void keep(Backlog& backlog, Tensor joined, int passed);
  Window window(Tensor x, const ConvShape& padded);

  Ops* ops_;
  std::vector<Backlog> backlogs_;
  std::size_t next_ = 0;
  bool last_ = false;
};

}  // namespace myna::piper
