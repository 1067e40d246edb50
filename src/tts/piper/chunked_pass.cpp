#include "tts/piper/chunked_pass.h"

#include <algorithm>

namespace myna::piper {

void ChunkedPass::begin_chunk(bool last) {
  next_ = 0;
  last_ = last;
}

ChunkedPass::Backlog& ChunkedPass::next_backlog(int columns, int leading_zeros) {
  if (next_ == backlogs_.size()) backlogs_.push_back({ops_->zeros(2 * leading_zeros + 1, columns), leading_zeros});
  return backlogs_[next_++];
}

Tensor ChunkedPass::join(const Backlog& backlog, Tensor x) {
  if (backlog.rows == 0) return x;
  const Tensor joined = ops_->temporary(backlog.rows + x.rows, x.columns);
  ops_->copy(backlog.store.slice_rows(0, backlog.rows), joined.slice_rows(0, backlog.rows));
  ops_->copy(x, joined.slice_rows(backlog.rows, x.rows));
  return joined;
}

void ChunkedPass::keep(Backlog& backlog, Tensor joined, int passed) {
  backlog.rows = joined.rows - passed;
  if (backlog.rows > backlog.store.rows) backlog.store = ops_->zeros(backlog.rows, joined.columns);
  ops_->copy(joined.slice_rows(passed, backlog.rows), backlog.store.slice_rows(0, backlog.rows));
}

Window ChunkedPass::window(Tensor x, const ConvShape& padded) {
  Backlog& backlog = next_backlog(x.columns, padded.left_padding);
  const Tensor joined = join(backlog, x);
  const ConvShape shape{
      .taps = padded.taps, .dilation = padded.dilation, .right_padding = last_ ? padded.right_padding : 0};
  const int outputs = std::max(0, shape.output_length(joined.rows));
  keep(backlog, joined, outputs);
  backlog.given += outputs;
  return {joined, shape, joined.slice_rows(padded.left_padding, outputs)};
}

Tensor ChunkedPass::convolve(const Prologue& prologue, const Window& window, const Linear& filter,
                             const Epilogue& epilogue) {
  if (window.centre.rows == 0) return ops_->temporary(0, filter.weights->outputs);
  return ops_->conv1d(prologue, window.rows, filter, window.shape, epilogue);
}

Stretch ChunkedPass::stretch(Tensor x, int reach) {
  Backlog& backlog = next_backlog(x.columns, 0);
  const Tensor joined = join(backlog, x);
  const int before = std::min(backlog.given, reach);
  const Stretch stretch{joined, before, last_ ? 0 : std::min(reach, joined.rows - before)};
  backlog.given += stretch.due();
  keep(backlog, joined, before + stretch.due() - std::min(backlog.given, reach));
  return stretch;
}

Tensor ChunkedPass::upsample(const Prologue& prologue, Tensor x, const Linear& filter, int stride) {
  const Window pairs = window(x, {.taps = 2, .left_padding = 1, .right_padding = 1});
  const Tensor rows = convolve(prologue, pairs, filter).reshaped(filter.weights->outputs / stride);
  // The whole result is a stride too long, and loses half of one at each end.
  const bool first = rows.rows > 0 && backlogs_[next_ - 1].given == pairs.centre.rows;
  const int start = first ? stride / 2 : 0;
  return rows.slice_rows(start, rows.rows - start - (last_ ? stride / 2 : 0));
}

Tensor ChunkedPass::delay(Tensor x, int rows) {
  Backlog& backlog = next_backlog(x.columns, 0);
  const Tensor joined = join(backlog, x);
  keep(backlog, joined, rows);
  return joined.slice_rows(0, rows);
}

}  // namespace myna::piper
