#include "asr/parakeet/transducer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace myna {
namespace {

// One LSTM layer's tensors in PyTorch's order of gates, from either layout. whisper.cpp's has the output gate
// before the cell gate, and the sum of the two biases.
class LstmTensors {
 public:
  LstmTensors(const Weights& lstm, int layer, int width)
      : lstm_(lstm), layer_(layer), width_(width), is_whisper_cpp_(lstm.has(name_of("bias_h"))) {}

  Linear input() const {
    return lstm_.linear_of(gates("weight_ih", width_), width_, gates(is_whisper_cpp_ ? "bias_h" : "bias_ih", 1));
  }

  Linear recurrent() const {
    return lstm_.linear_of(gates("weight_hh", width_), width_,
                           is_whisper_cpp_ ? std::vector<float>() : gates("bias_hh", 1));
  }

 private:
  std::string name_of(std::string_view kind) const { return fmt::format("{}_l{}", kind, layer_); }

  std::vector<float> gates(std::string_view kind, int columns) const {
    const Weights::Shape shape = columns == 1 ? Weights::Shape{4 * width_} : Weights::Shape{4 * width_, columns};
    std::vector<float> values = lstm_.floats(name_of(kind), shape);
    const std::ptrdiff_t gate = std::ssize(values) / 4;
    if (is_whisper_cpp_) std::swap_ranges(values.begin() + 2 * gate, values.end() - gate, values.end() - gate);
    return values;
  }

  const Weights& lstm_;
  int layer_;
  int width_;
  bool is_whisper_cpp_;
};

}  // namespace

Transducer::Transducer(const Weights& weights, Ops& ops, const ParakeetConfig& config)
    : width_(config.prediction_width),
      embedding_(weights.unrounded().matrix("decoder.prediction.embed.weight", config.blank() + 1, width_)),
      from_prediction_(weights.linear("joint.pred", {.in = width_, .out = width_})),
      from_encoder_(weights.linear("joint.enc", {.in = config.width, .out = width_})),
      out_(weights.linear("joint.joint_net.2", {.in = width_, .out = config.logit_count()})),
      empty_text_(ops.zeros(1, (1 + 2 * config.prediction_layers) * width_)) {
  const Weights lstm = weights["decoder.prediction.dec_rnn.lstm"];
  for (int layer = 0; layer < config.prediction_layers; ++layer) {
    const LstmTensors tensors(lstm, layer, width_);
    layers_.push_back({tensors.input(), tensors.recurrent()});
  }
  // The blank also marks the start of a text.
  const ScratchScope scratch(ops);
  append(ops, empty_text_, ops.upload_table(std::array{config.blank()}));
}

void Transducer::append(Ops& ops, Tensor states, Table<const int> tokens) const {
  const ScratchScope scratch(ops);
  Tensor x = ops.look_up(embedding_, tokens);
  for (int column = width_; const Layer& layer : layers_) {
    const auto [hidden, cell] = states.slice_columns(column, 2 * width_).split_columns<2>();
    x = ops.lstm_step(ops.linear(x, layer.input, {.addend = ops.linear(hidden, layer.recurrent)}), cell);
    ops.copy(x, hidden);
    column += 2 * width_;
  }
  ops.copy(ops.linear(x, from_prediction_), predictions(states));
}

Tensor Transducer::logits(Ops& ops, Tensor frames, Tensor predictions) const {
  ops.add(frames, predictions);
  ops.activate(frames, Activation::relu);
  return ops.linear(frames, out_);
}

}  // namespace myna
