#include "tts/qwen/codec/encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/error.h"
#include "nn/feed_forward.h"
#include "nn/rope.h"
#include "tts/qwen/codec/folding.h"

namespace myna {
namespace {

// Gives a row for each `stride` rows of the input, and one for what is left over.
struct CausalConv {
  CausalConv(const Weights& layer, const FilterShape& shape, int stride = 1)
      : filter(layer.conv1d("conv", shape)), taps(shape.taps), stride(stride) {}

  ConvShape shape(int rows) const {
    return {
        .taps = taps, .stride = stride, .left_padding = taps - stride, .right_padding = round_up(rows, stride) - rows};
  }

  Tensor after_elu(Ops& ops, Tensor x, const Epilogue& epilogue = {}) const {
    return ops.conv1d({.activation = InputActivation::elu}, x, filter, shape(x.rows), epilogue);
  }

  Linear filter;
  int taps, stride;
};

struct Stage {
  Stage(const Weights& layers, int first, int width, int stride)
      : narrow(layers[first]["block.1"], {width, width / 2, 3}),
        widen(layers[first]["block.3"], {width / 2, width, 1}),
        down(layers[first + 2], {width, 2 * width, 2 * stride}, stride) {}

  Tensor operator()(Ops& ops, Tensor x) const {
    return down.after_elu(ops, widen.after_elu(ops, narrow.after_elu(ops, x), {.residual = x}));
  }

  CausalConv narrow, widen, down;
};

class Convolutions {
 public:
  Convolutions(const Weights& layers, const CodecEncoderConfig& config)
      : first_(layers[0], {1, config.filters, 7}),
        last_(layers[static_cast<int>(3 * config.ratios.size() + 2)],
              {config.filters << config.ratios.size(), config.width, 3}),
        reach_(first_.taps - 1) {
    for (const int stride : std::views::reverse(config.ratios)) {
      const auto index = static_cast<int>(stages_.size());
      const Stage& stage = stages_.emplace_back(layers, 3 * index + 1, config.filters << index, stride);
      reach_ += (stage.narrow.taps - 1 + stride) * hop_;
      hop_ *= stride;
    }
    reach_ += (last_.taps - 1) * hop_;
  }

  int hop() const { return hop_; }

  // In pieces, because the first stage's activations take 6 MB for each second.
  Tensor operator()(Ops& ops, std::span<const float> samples) const {
    constexpr int kPieceRows = 100;
    const auto length = static_cast<int>(samples.size());
    const Tensor out = ops.temporary(divide_up(length, hop_), last_.filter.weights->outputs);
    for (int row = 0; row < out.rows; row += kPieceRows) {
      const ScratchScope scratch(ops);
      const int context = std::min(row, divide_up(reach_, hop_));
      const int rows = std::min(kPieceRows, out.rows - row);
      const int begin = (row - context) * hop_;
      const int end = std::min((row + rows) * hop_, length);
      Tensor x = ops.upload(samples.subspan(begin, end - begin), 1);
      x = ops.conv1d(x, first_.filter, first_.shape(x.rows));
      for (const Stage& stage : stages_) x = stage(ops, x);
      ops.copy(last_.after_elu(ops, x).slice_rows(context, rows), out.slice_rows(row, rows));
    }
    return out;
  }

 private:
  CausalConv first_;
  std::vector<Stage> stages_;
  CausalConv last_;
  int hop_ = 1;  // Samples for each row of the output.
  int reach_;    // How many samples before its own a row depends on.
};

struct TransformerBlock {
  TransformerBlock(const Weights& weights, const CodecEncoderConfig& config)
      : head_size(config.head_size), norm(weights.layer_norm("input_layernorm", config.width, config.norm_epsilon)) {
    const int inner = config.heads * config.head_size;
    qkv = weights["self_attn"].joined_linear(
        config.width, {{"q_proj", inner, Bias::none}, {"k_proj", inner, Bias::none}, {"v_proj", inner, Bias::none}});
    out = scaled_linear(weights, "self_attn.o_proj", {inner, config.width, Bias::none}, "self_attn_layer_scale.scale");
    mlp = {weights.layer_norm("post_attention_layernorm", config.width, config.norm_epsilon),
           weights.linear("mlp.fc1", {config.width, config.mlp_width, Bias::none}),
           scaled_linear(weights, "mlp.fc2", {config.mlp_width, config.width, Bias::none}, "mlp_layer_scale.scale")};
  }

  // The configuration names a window, but the official code attends to the whole past.
  void operator()(Ops& ops, Tensor angles, Tensor x) const {
    const ScratchScope scratch(ops);
    const auto [q, k, v] = ops.project(x, {norm, qkv}).split_columns<3>();
    ops.rotate_heads(q, head_size, angles);
    ops.rotate_heads(k, head_size, angles);
    ops.add_linear(x, ops.attention(q, k, v, {&x.rows, 1}, {.head_size = head_size, .options = {Mask::causal}}), out);
    mlp(ops, x);
  }

  int head_size;
  Norm norm;
  Linear qkv, out;
  FeedForward mlp;
};

// Each codebook takes the entry nearest to what the earlier ones have left.
struct ResidualQuantizer {
  ResidualQuantizer(const Weights& weights, int count, const CodecEncoderConfig& config)
      : projection(weights.linear("input_proj", {config.width, config.codebook_width, Bias::none})) {
    const int width = config.codebook_width;
    for (int index = 0; index < count; ++index) {
      const std::vector<float> entries =
          codebook_entries(weights["layers"][index]["codebook"], "embed_sum", config.codebook_size, width);
      std::vector<float> bias;
      for (auto entry = entries.begin(); entry != entries.end(); entry += width)
        bias.push_back(static_cast<float>(std::inner_product(entry, entry + width, entry, 0.0) / -2));
      books.push_back(weights.linear_of(entries, width, bias));
    }
  }

  // Appends each codebook's choice for every row.
  void operator()(Ops& ops, Tensor latents, std::vector<std::vector<int>>& choices) const {
    const Tensor residual = ops.linear(latents, projection);
    const auto greedy = ops.upload_table(std::vector<Draw>(latents.rows));
    for (const Linear& book : books) {
      const ScratchScope scratch(ops);
      const Table<const int> nearest = ops.draw(ops.linear(residual, book), greedy);
      const Tensor chosen = ops.look_up(book.weights, nearest);
      ops.scale(chosen, -1);
      ops.add(residual, chosen);
      ops.download_table(nearest, choices.emplace_back());
    }
  }

  Linear projection;
  std::vector<Linear> books;  // Each gives x·e - |e|²/2, which is largest for the entry e nearest to x.
};

}  // namespace

struct CodecEncoder::Network {
  Network(Ops& ops, const Weights& weights, const CodecEncoderConfig& config)
      : config(config),
        convolutions(weights["encoder.layers"], config),
        rotary(Rope(config.rope_base, config.head_size).upload(ops)),
        downsample(weights.conv1d("downsample.conv", {config.width, config.width, 2 * kRowsPerFrame, Bias::none})),
        semantic(weights["quantizer.semantic_residual_vector_quantizer"], 1, config),
        acoustic(weights["quantizer.acoustic_residual_vector_quantizer"], config.codebooks - 1, config) {
    for (int i = 0; i < config.layers; ++i) blocks.emplace_back(weights["encoder_transformer.layers"][i], config);
  }

  Tensor latents(Ops& ops, std::span<const float> samples) const {
    const Tensor x = convolutions(ops, samples);
    std::vector<int> positions(x.rows);
    std::iota(positions.begin(), positions.end(), 0);
    const Tensor angles = ops.rotary_angles(rotary, ops.upload_table(positions));
    for (const TransformerBlock& block : blocks) block(ops, angles, x);

    std::vector<int> padded;  // With copies of the first and the last row.
    for (int row = -kRowsPerFrame; row < round_up(x.rows, kRowsPerFrame); ++row)
      padded.push_back(std::clamp(row, 0, x.rows - 1));
    return ops.conv1d(ops.gather_rows(x, ops.upload_table(padded)), downsample,
                      {.taps = 2 * kRowsPerFrame, .stride = kRowsPerFrame});
  }

  CodecEncoderConfig config;
  Convolutions convolutions;
  Rotary rotary;
  std::vector<TransformerBlock> blocks;
  Linear downsample;
  ResidualQuantizer semantic, acoustic;
};

CodecEncoder::CodecEncoder(Ops& ops, const Weights& weights, const CodecEncoderConfig& config)
    : network_(std::make_shared<Network>(ops, weights, config)) {}

const CodecEncoderConfig& CodecEncoder::config() const { return network_->config; }

int CodecEncoder::frame_samples() const { return kRowsPerFrame * network_->convolutions.hop(); }

std::vector<int> CodecEncoder::encode(Ops& ops, std::span<const float> samples) const {
  const auto frames = divide_up<std::size_t>(samples.size(), frame_samples());
  require(frames <= kMaxFrames, "the audio is {} frames long, and the codec encodes at most {} (ten minutes)", frames,
          kMaxFrames);
  require(std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }),
          "the audio has a sample that is not a finite number");
  if (samples.empty()) return {};

  const ScratchScope scratch(ops);
  const Tensor latents = network_->latents(ops, samples);
  std::vector<std::vector<int>> choices;
  network_->semantic(ops, latents, choices);
  network_->acoustic(ops, latents, choices);
  std::vector<int> codes;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    for (const std::vector<int>& book : choices) codes.push_back(book[frame]);
  }
  return codes;
}

}  // namespace myna
