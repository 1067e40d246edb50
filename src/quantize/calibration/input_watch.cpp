#include "quantize/calibration/input_watch.h"

#include <algorithm>

namespace myna {

InputWatch::InputWatch(Ops& ops, const Workload& workload, const SourceModel& model, Observer observer)
    : ops_(ops), workload_(workload), model_(model), observer_(std::move(observer)) {
  ops.observe_linear_inputs([this](const PackedMatrix& weights, Tensor input) {
    if (!weights.origins.empty() && input.columns == weights.inputs) show(weights, input);
  });
}

const InputWatch::Written& InputWatch::as_written(const PackedMatrix& weights) {
  if (const auto found = known_.find(&weights); found != known_.end()) return found->second;
  Written written{weights};
  for (MatrixOrigin& origin : written.weights.origins) origin.name = workload_.written_name(origin.name);
  const auto tensor = std::ranges::find(model_.tensors, written.weights.origins.front().name, &SourceTensor::name);
  if (tensor != model_.tensors.end()) written.column_places = tensor->column_places;
  return known_[&weights] = std::move(written);
}

void InputWatch::show(const PackedMatrix& weights, Tensor input) {
  const auto& [written, places] = as_written(weights);
  rows_.clear();
  if (input.rows > 0) ops_.download(input, rows_);
  if (std::ssize(places) == input.columns) {
    const std::vector<float> unmoved = rows_;
    for (std::size_t first = 0; first < rows_.size(); first += places.size()) {
      for (std::size_t i = 0; i < places.size(); ++i) rows_[first + places[i]] = unmoved[first + i];
    }
  }
  observer_(written, rows_);
}

}  // namespace myna
