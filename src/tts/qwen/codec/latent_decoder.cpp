#include "tts/qwen/codec/latent_decoder.h"

#include "nn/gated_mlp.h"
#include "nn/rope.h"
#include "nn/self_attention.h"
#include "tts/qwen/codec/decoder.h"
#include "tts/qwen/codec/folding.h"
#include "tts/qwen/summing_filter.h"

namespace myna {
namespace {

Buffer load_codebooks(Ops& ops, const Weights& quantizer, const CodecDecoderConfig& config) {
  const int width = config.codebook_width / 2;
  std::vector<float> all;
  for (int i = 0; i < config.codebooks; ++i) {
    const Weights book = i == 0 ? quantizer["rvq_first.vq.layers.0"] : quantizer["rvq_rest.vq.layers"][i - 1];
    const std::vector<float> entries =
        codebook_entries(book["_codebook"], "embedding_sum", config.codebook_size, width);
    all.insert(all.end(), entries.begin(), entries.end());
  }
  return ops.constant(all, width);
}

Linear load_projection(const Weights& quantizer, int width) {
  quantizer.ignore("input_proj");  // Only training uses it.
  return quantizer.linear("output_proj", {.in = width / 2, .out = width, .bias = Bias::none});
}

SelfAttention load_attention(const Weights& layer, const CodecDecoderConfig& config, StateLayout& state) {
  const PagedForm form{.heads = config.heads, .key_size = config.head_size, .window = config.window};
  const int inner = config.heads * config.head_size;
  return {
      .norm = layer.rms_norm("input_layernorm", config.width, config.norm_epsilon),
      .qkv = layer["self_attn"].joined_linear(
          config.width, {{"q_proj", inner, Bias::none}, {"k_proj", inner, Bias::none}, {"v_proj", inner, Bias::none}}),
      .out = scaled_linear(layer, "self_attn.o_proj", {inner, config.width, Bias::none}, "self_attn_layer_scale.scale"),
      .rotary = 0,
      .form = form,
      .slot = state.add_layer(form)};
}

GatedMlp load_mlp(const Weights& layer, const CodecDecoderConfig& config) {
  const LinearShape up{config.width, config.mlp_width, Bias::none};
  const LinearShape down{config.mlp_width, config.width, Bias::none};
  return {.norm = layer.rms_norm("post_attention_layernorm", config.width, config.norm_epsilon),
          .layers = {layer.linear("mlp.gate_proj", up), layer.linear("mlp.up_proj", up),
                     scaled_linear(layer, "mlp.down_proj", down, "mlp_layer_scale.scale")}};
}

DecoderStack load_stack(Ops& ops, const Weights& layers, const CodecDecoderConfig& config) {
  DecoderStack stack{.rotaries = {Rope(config.rope_base, config.head_size).upload(ops)}};
  for (int i = 0; i < config.layers; ++i) {
    stack.sublayers.emplace_back(load_attention(layers[i], config, stack.state));
    stack.sublayers.emplace_back(load_mlp(layers[i], config));
  }
  return stack;
}

}  // namespace

LatentDecoder::LatentDecoder(Ops& ops, PastLayout& layout, const Weights& weights, const CodecDecoderConfig& config)
    : codebooks_(load_codebooks(ops, weights["quantizer"], config)),
      rest_sum_(summing_filter(ops, config.codebooks - 1, codebooks_.columns)),
      first_projection_(load_projection(weights["quantizer.rvq_first"], config.codebook_width)),
      rest_projection_(load_projection(weights["quantizer.rvq_rest"], config.codebook_width)),
      convolution_(layout, weights.conv1d("pre_conv.conv", {config.codebook_width, config.latent_width, 3}),
                   {.taps = 3}),
      input_(weights.linear("pre_transformer.input_proj", {.in = config.latent_width, .out = config.width})),
      stack_(load_stack(ops, weights["pre_transformer.layers"], config)),
      norm_(weights.rms_norm("pre_transformer.norm", config.width, config.norm_epsilon)),
      output_(weights.linear("pre_transformer.output_proj", {.in = config.width, .out = config.latent_width})) {}

Tensor LatentDecoder::dequantize(Ops& ops, std::span<const int> codes) const {
  const int books = rest_sum_.taps.rows + 1;
  std::vector<int> first_rows, rest_rows;
  for (int i = 0; i < std::ssize(codes); ++i)
    (i % books == 0 ? first_rows : rest_rows).push_back(i % books * (codebooks_.rows / books) + codes[i]);
  const Tensor first = ops.gather_rows(codebooks_, ops.upload_table(first_rows));
  const Tensor rest = ops.gathered_conv(codebooks_, rest_sum_, ops.upload_table(rest_rows));
  return ops.linear(first, first_projection_, {.residual = ops.linear(rest, rest_projection_)});
}

Tensor LatentDecoder::operator()(Ops& ops, Tensor past, SequenceState& attention, std::span<const int> codes) const {
  const Tensor x = ops.linear(convolution_(ops, past, dequantize(ops, codes)), input_);
  StackBatch batch;
  batch.add(ops, attention, x.rows);
  stack_(ops, batch, x);
  return ops.project(x, {norm_, output_});
}

}  // namespace myna
