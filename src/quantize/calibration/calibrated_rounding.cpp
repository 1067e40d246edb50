#include "quantize/calibration/calibrated_rounding.h"

#include <algorithm>
#include <map>

#include "blocks/block.h"
#include "quantize/calibration/error_feedback.h"
#include "quantize/calibration/importances.h"
#include "quantize/calibration/input_watch.h"

namespace myna {
namespace {

using BytesByName = std::map<std::string, std::vector<std::byte>>;

class Calibration {
 public:
  Calibration(Ops& ops, ThreadPool& pool, Workload& workload, const SourceModel& model, const TensorTypes& types,
              const FeedbackOptions& options)
      : ops_(ops), pool_(pool), workload_(workload), model_(model), options_(options) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      const SourceTensor& tensor = model.tensors[i];
      if (is_quantized(types[i]) && !tensor.is_copied_as(types[i])) unseen_[tensor.name] = {&tensor, types[i]};
    }
    importance.chunk_count = workload.samples();
    importance.chunk_size = workload.sample_tokens();
  }

  void run_stage(int stage) {
    do {
      is_full_ = false;
      watch_samples(stage);
      for (; !inputs_.empty(); inputs_.erase(inputs_.begin())) round_readers(inputs_.begin()->second);
      held_bytes_ = 0;
    } while (is_full_);
  }

  ImportanceMatrix importance;
  BytesByName rounded;

 private:
  struct Target {
    const SourceTensor* tensor = nullptr;
    ElementType type = ElementType::f32;
  };

  // One product's input, and the tensors that read it.
  struct Input {
    CovarianceSum sum;
    std::vector<Target> readers;
  };

  void watch_samples(int stage) {
    const InputWatch watch(ops_, workload_, model_, [&](const PackedMatrix& weights, std::span<const float> values) {
      add_importances(weights, values, importance);
      admit(weights);
      if (const auto found = inputs_.find(&weights); found != inputs_.end()) found->second.sum.add(values);
    });
    for (int sample = 0; sample < workload_.samples(); ++sample) {
      if (options_.on_progress)
        options_.on_progress((stage + static_cast<double>(sample) / workload_.samples()) / workload_.stages());
      workload_.run(sample, stage);
    }
  }

  void admit(const PackedMatrix& weights) {
    std::vector<Target> readers;
    for (const MatrixOrigin& origin : weights.origins) {
      const auto found = unseen_.find(origin.name);
      if (found != unseen_.end() && !is_stacked(origin) && found->second.tensor->columns() == weights.inputs)
        readers.push_back(found->second);
    }
    if (readers.empty()) return;
    const std::size_t bytes = sizeof(float) * weights.inputs * weights.inputs;
    if (workload_.stages() == 1 && held_bytes_ > 0 && held_bytes_ + bytes > options_.memory) {
      is_full_ = true;
      return;
    }
    held_bytes_ += bytes;
    for (const Target& reader : readers) unseen_.erase(reader.tensor->name);
    inputs_.emplace(&weights, Input{{ops_, weights.inputs}, std::move(readers)});
  }

  void round_readers(Input& input) {
    const Covariance covariance = input.sum.finish();
    std::map<int, FeedbackPlan> plans;  // By the size of a group.
    for (const auto& [tensor, type] : input.readers) {
      const int group = block_form(type).group;
      const FeedbackPlan& plan = plans.try_emplace(group, ops_, covariance, group).first->second;
      rounded[tensor->name] = round_with_feedback(ops_, pool_, *tensor, type, plan, options_.search);
      model_.release_pages();
    }
  }

  Ops& ops_;
  ThreadPool& pool_;
  Workload& workload_;
  const SourceModel& model_;
  const FeedbackOptions& options_;
  std::map<std::string, Target> unseen_;
  std::map<const PackedMatrix*, Input> inputs_;
  std::size_t held_bytes_ = 0;
  bool is_full_ = false;
};

}  // namespace

Rounding calibrated_rounding(Ops& ops, ThreadPool& pool, Workload& workload, const SourceModel& model,
                             const TensorTypes& types, const FeedbackOptions& options) {
  Calibration calibration(ops, pool, workload, model, types, options);
  for (int stage = 0; stage < workload.stages(); ++stage) calibration.run_stage(stage);
  const auto rounded = std::make_shared<BytesByName>(std::move(calibration.rounded));
  return {.importance = std::move(calibration.importance),
          .encode = [rounded](const SourceTensor& tensor, ElementType) { return std::move((*rounded)[tensor.name]); }};
}

}  // namespace myna
