#include "quantize/calibration/sensitivity.h"

#include <algorithm>

#include "blocks/block.h"
#include "quantize/evaluation/predictions.h"

namespace myna {
namespace {

using enum ElementType;

// Rounds rows of a tensor, and keeps account of the error, weighted by importance.
class Trial {
 public:
  Trial(const SourceTensor& tensor, ElementType type, const ImportanceMatrix& importance)
      : tensor_(tensor),
        type_(type),
        values_(tensor.columns()),
        errors_(tensor.columns()),
        bytes_(byte_count(type, tensor.columns())) {
    if (const auto found = importance.entries.find(tensor.name); found != importance.entries.end())
      importances_ = found->second.mean_squares();
    if (importances_.empty() || importances_.size() % values_.size() != 0) importances_.assign(values_.size(), 1);
  }

  std::span<const float> errors_of(std::int64_t row) {
    const std::int64_t columns = tensor_.columns();
    const std::int64_t matrix = row * (std::ssize(importances_) / columns) / tensor_.rows();
    const auto importances = std::span(importances_).subspan(matrix * columns, columns);
    tensor_.read(row, values_);
    encode_values(type_, values_, bytes_.data(), {importances, ScaleSearch::quick});
    decode_values(type_, bytes_.data(), errors_);
    for (std::int64_t i = 0; i < columns; ++i) {
      errors_[i] -= values_[i];
      error_ += double{importances[i]} * errors_[i] * errors_[i];
      power_ += double{importances[i]} * values_[i] * values_[i];
    }
    return errors_;
  }

  double relative_error() const { return power_ > 0 ? error_ / power_ : 0; }

 private:
  const SourceTensor& tensor_;
  ElementType type_;
  std::vector<float> importances_, values_, errors_;
  std::vector<std::byte> bytes_;
  double error_ = 0;
  double power_ = 0;
};

// Adds a tensor's rounding error to each product with it, while it lives.
class Disturbance {
 public:
  Disturbance(Ops& ops, const SourceTensor& tensor, Trial& trial) : ops_(ops) {
    const std::int64_t row_bytes = byte_count(q8_0, tensor.columns());
    std::vector<std::byte> bytes(tensor.rows() * row_bytes);
    for (std::int64_t row = 0; row < tensor.rows(); ++row)
      encode_values(q8_0, trial.errors_of(row), &bytes[row * row_bytes]);
    const StoredTensor stored{q8_0, {tensor.rows(), tensor.columns()}, bytes};
    errors_ = {ops.pack({{&stored, 1}, Precision::f16})};
    ops.disturb_products([this, &tensor](const PackedMatrix& weights, Tensor input) {
      const auto origin = std::ranges::find(weights.origins, tensor.name, &MatrixOrigin::name);
      return origin == weights.origins.end() ? Tensor() : addend(*origin, weights.outputs, input);
    });
  }
  Disturbance(const Disturbance&) = delete;
  Disturbance& operator=(const Disturbance&) = delete;
  ~Disturbance() { ops_.disturb_products({}); }

 private:
  // A product may take the tensor's rows in another order, or only some. Any rows' errors serve as well as its own.
  Tensor addend(const MatrixOrigin& origin, int outputs, Tensor input) {
    const Tensor sum = ops_.upload(std::vector<float>(static_cast<std::size_t>(input.rows) * outputs), outputs);
    ops_.copy(ops_.linear(input, errors_).slice_columns(0, origin.outputs),
              sum.slice_columns(origin.first_output, origin.outputs));
    return sum;
  }

  Ops& ops_;
  Linear errors_;
};

double probed_divergence(Ops& ops, Workload& workload, const Predictions& expected) {
  const ScratchScope scratch(ops);
  const Predictions found(ops, workload.probe());
  double sum = 0;
  for (int row = 0; row < found.rows(); ++row) sum += expected.divergence_of(found, row);
  return sum / found.rows();
}

}  // namespace

double sampled_error(const SourceTensor& tensor, ElementType type, const ImportanceMatrix& importance) {
  constexpr std::int64_t kRows = 48;
  Trial trial(tensor, type, importance);
  const std::int64_t rows = std::min(kRows, tensor.rows());
  for (std::int64_t i = 0; i < rows; ++i) trial.errors_of((2 * i + 1) * tensor.rows() / (2 * rows));
  return trial.relative_error();
}

Sensitivities measure_sensitivities(Ops& ops, Workload& workload, const SourceModel& model,
                                    const ImportanceMatrix& importance, const Progress& progress) {
  const ScratchScope scratch(ops);
  const Tensor logits = workload.probe();
  if (logits.empty()) return {};
  const Predictions expected(ops, logits);
  Sensitivities sensitivities;
  for (std::size_t i = 0; i < model.tensors.size(); ++i) {
    if (progress) progress(static_cast<double>(i) / static_cast<double>(model.tensors.size()));
    const SourceTensor& tensor = model.tensors[i];
    const bool is_multiplied = importance.entries.contains(tensor.name) && tensor.shape.size() == 2;
    if (!tensor.is_roundable || !is_multiplied || tensor.columns() % traits(q4_0).block_length != 0) continue;
    Trial trial(tensor, q4_0, importance);
    const Disturbance disturbance(ops, tensor, trial);
    model.release_pages();
    if (trial.relative_error() > 0)
      sensitivities[tensor.name] = probed_divergence(ops, workload, expected) / trial.relative_error();
  }
  return sensitivities;
}

}  // namespace myna
