#include <algorithm>

#include "core/error.h"
#include "quantize/calibration/workload.h"
#include "quantize/evaluation/predictions.h"

namespace myna {
namespace {

// A stage is one sublayer, and the last is the output layer. Between stages a chunk is only its hidden states.
class LanguageWorkload : public Workload {
 public:
  LanguageWorkload(Ops& ops, const LanguageModel& model, std::string_view text, const WorkloadOptions& options)
      : ops_(ops), network_(model.network), part_(model.network) {
    constexpr int kFewestTokens = 16;
    const auto tokens = static_cast<int>(model.tokenizer.encode(text.substr(0, 1 << 20)).size());
    const int length = std::min({options.chunk_tokens, network_.context_length, std::max(tokens, kFewestTokens)});
    chunks_ = spread_evenly(cut_into_chunks(model.tokenizer, text, length), options.max_samples);
    hidden_.resize(chunks_.size());
    state_ = {ops, network_.stack.state, {.tokens = length}};
  }

  int samples() const override { return static_cast<int>(chunks_.size()); }
  int sample_tokens() const override { return static_cast<int>(chunks_.front().size()); }
  int stages() const override { return static_cast<int>(network_.stack.sublayers.size()) + 1; }

  void run(int sample, int stage) override {
    const ScratchScope scratch(ops_);
    Buffer& hidden = hidden_[sample];
    if (stage == stages() - 1) {
      ops_.show_linear_input(*network_.output.weights,
                             ops_.normalize(hidden.slice_columns(0, network_.width()), network_.final_norm));
      hidden = {};
      return;
    }
    state_.truncate(0);
    StackBatch batch;
    batch.add(ops_, state_, sample_tokens());
    part_.stack.sublayers = {network_.stack.sublayers[stage]};
    if (stage > 0) return part_.stack(ops_, batch, hidden);
    hidden = ops_.zeros(sample_tokens(), network_.row_width());
    ops_.copy(part_(ops_, batch, chunks_[sample]), hidden);
  }

  // Every other position of the start of a few chunks. The first positions are unlike the rest, and are left out.
  Tensor probe() override {
    constexpr int kChunks = 2, kTokens = 160;
    const auto chunks = spread_evenly(chunks_, kChunks);
    const int length = std::min(kTokens, sample_tokens());
    std::vector<int> positions;
    for (int position = length / 8; position < length; position += 2) positions.push_back(position);
    const auto rows = static_cast<int>(positions.size());
    const Tensor hidden = ops_.temporary(rows * static_cast<int>(chunks.size()), network_.row_width());
    for (int i = 0; i < std::ssize(chunks); ++i) {
      const Tensor all = hidden_states(ops_, network_, std::span(chunks[i]).first(length));
      ops_.copy(ops_.gather_rows(all, ops_.upload_table(positions)), hidden.slice_rows(i * rows, rows));
    }
    return network_.logits(ops_, hidden);
  }

 private:
  Ops& ops_;
  LanguageNetwork network_;
  LanguageNetwork part_;  // The same, with only the sublayer at hand.
  std::vector<std::vector<int>> chunks_;
  std::vector<Buffer> hidden_;
  SequenceState state_;
};

}  // namespace

std::unique_ptr<Workload> language_workload(Ops& ops, const std::filesystem::path& model, std::string_view text,
                                            const WorkloadOptions& options) {
  return std::make_unique<LanguageWorkload>(
      ops, load_language_model(ops, model, {options.precision, 0, options.adapters}), text, options);
}

}  // namespace myna
