#include "quantize/calibration/covariance.h"

#include <algorithm>

#include "core/transposed.h"

namespace myna {

Linear pack_rows(Ops& ops, std::span<const float> values, int columns, Precision precision) {
  const StoredTensor matrix = stored_floats(values, {std::ssize(values) / columns, columns});
  return {ops.pack({{&matrix, 1}, precision})};
}

void CovarianceSum::add(std::span<const float> rows) {
  constexpr int kEnoughRows = 256;
  waiting_.insert(waiting_.end(), rows.begin(), rows.end());
  if (std::ssize(waiting_) >= kEnoughRows * sum_.columns) flush();
}

// Eight bits are plenty: their errors average out over the rows, to far less than the damping that feedback adds.
void CovarianceSum::flush() {
  constexpr int kBand = 256;  // Columns in one product, which skips the rows above them.
  const int size = sum_.columns;
  const auto rows = static_cast<int>(waiting_.size() / size);
  if (rows == 0) return;
  const ScratchScope scratch(*ops_);
  const std::vector<float> by_channel = transposed(waiting_, rows);
  const Tensor channels = ops_->upload(by_channel, rows);
  for (int first = 0; first < size; first += kBand) {
    const int count = std::min(kBand, size - first);
    const auto band = std::span(by_channel).subspan(first * rows, count * rows);
    ops_->add_linear(sum_.slice_rows(first, size - first).slice_columns(first, count),
                     channels.slice_rows(first, size - first), pack_rows(*ops_, band, rows, Precision::int8));
  }
  rows_ += rows;
  waiting_.clear();
}

Covariance CovarianceSum::finish() {
  flush();
  return {sum_.columns, rows_, ops_->download(sum_)};
}

}  // namespace myna
