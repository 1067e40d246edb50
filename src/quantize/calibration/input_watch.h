#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "quantize/calibration/workload.h"
#include "quantize/source_model.h"

namespace myna {

// While it lives, it shows the input of each product with a matrix from the model's file. Names and the order of
// columns are those that will be written, and a matrix has the same address each time.
class InputWatch {
 public:
  using Observer = std::function<void(const PackedMatrix& weights, std::span<const float> rows)>;

  InputWatch(Ops& ops, const Workload& workload, const SourceModel& model, Observer observer);
  InputWatch(const InputWatch&) = delete;
  InputWatch& operator=(const InputWatch&) = delete;
  ~InputWatch() { ops_.observe_linear_inputs({}); }

 private:
  struct Written {
    PackedMatrix weights;
    std::vector<int> column_places;
  };

  const Written& as_written(const PackedMatrix& weights);
  void show(const PackedMatrix& weights, Tensor input);

  Ops& ops_;
  const Workload& workload_;
  const SourceModel& model_;
  Observer observer_;
  std::map<const PackedMatrix*, Written> known_;
  std::vector<float> rows_;
};

}  // namespace myna
