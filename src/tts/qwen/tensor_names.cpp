#include "tts/qwen/tensor_names.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "nn/weights.h"

namespace myna {
namespace {

// The start of a name in both spellings. # stands for any one part between dots.
struct Spellings {
  std::string_view official, gguf;
};
using Side = std::string_view Spellings::*;

// The first that fits applies.
constexpr auto kModules = std::to_array<Spellings>({
    {"talker.model.text_embedding", "talker.text_embd"},
    {"talker.model.codec_embedding", "talker.codec_embd"},
    {"talker.text_projection.linear_fc1", "talker.text_proj.fc1"},
    {"talker.text_projection.linear_fc2", "talker.text_proj.fc2"},
    {"talker.model.layers.#", "talker.blk.#"},
    {"talker.model.norm", "talker.output_norm"},
    {"talker.code_predictor.model.layers.#", "code_pred.blk.#"},
    {"talker.code_predictor.model.norm", "code_pred.output_norm"},
    {"talker.code_predictor.model.codec_embedding", "code_pred.codec_embd"},
    {"talker.code_predictor.lm_head", "code_pred.lm_head"},
    {"talker.code_predictor.small_to_mtp_projection", "code_pred.mtp_proj"},

    {"speaker_encoder.blocks.0.conv", "spk_enc.conv0"},
    {"speaker_encoder.blocks.#.res2net_block.blocks.#.conv", "spk_enc.blk.#.res2net.#"},
    {"speaker_encoder.blocks.#.se_block", "spk_enc.blk.#.se"},
    {"speaker_encoder.blocks.#.#.conv", "spk_enc.blk.#.#"},
    {"speaker_encoder.mfa.conv", "spk_enc.mfa"},
    {"speaker_encoder.asp.tdnn.conv", "spk_enc.asp.tdnn"},
    {"speaker_encoder", "spk_enc"},

    {"decoder.quantizer.rvq_first", "tok_dec.vq_first"},
    {"decoder.quantizer.rvq_rest", "tok_dec.vq_rest"},
    {"decoder.pre_conv.conv", "tok_dec.pre_conv"},
    {"decoder.pre_transformer.layers.#", "tok_dec.pre_tfm.blk.#"},
    {"decoder.pre_transformer", "tok_dec.pre_tfm"},
    {"decoder.upsample.#.0.conv", "tok_dec.upsample.#.conv"},
    {"decoder.upsample.#.1.dwconv.conv", "tok_dec.upsample.#.dwconv"},
    {"decoder.upsample.#.1", "tok_dec.upsample.#"},
    {"decoder.decoder.5", "tok_dec.dec.5.snake"},
    {"decoder.decoder.#.conv", "tok_dec.dec.#.conv"},
    {"decoder.decoder.#.block.0", "tok_dec.dec.#.snake"},
    {"decoder.decoder.#.block.1.conv", "tok_dec.dec.#.conv_t"},
    {"decoder.decoder.#.block.#.conv1.conv", "tok_dec.dec.#.res.#.conv1"},
    {"decoder.decoder.#.block.#.conv2.conv", "tok_dec.dec.#.res.#.conv2"},
    {"decoder.decoder.#.block.#", "tok_dec.dec.#.res.#"},

    {"encoder.encoder.layers.#.conv", "tok_enc.conv.#"},
    {"encoder.encoder.layers.#.block.#.conv", "tok_enc.res.#.blk.#"},
    {"encoder.encoder_transformer.layers.#.mlp.fc1", "tok_enc.blk.#.ffn_up"},
    {"encoder.encoder_transformer.layers.#.mlp.fc2", "tok_enc.blk.#.ffn_down"},
    {"encoder.encoder_transformer.layers.#", "tok_enc.blk.#"},
    {"encoder.downsample.conv", "tok_enc.downsample"},
    {"encoder.quantizer.semantic_residual_vector_quantizer.layers.#.codebook.embed_sum",
     "tok_enc.vq_semantic.#.codebook"},
    {"encoder.quantizer.acoustic_residual_vector_quantizer.layers.#.codebook.embed_sum",
     "tok_enc.vq_acoustic.#.codebook"},
    {"encoder.quantizer.semantic_residual_vector_quantizer", "tok_enc.vq_semantic"},
    {"encoder.quantizer.acoustic_residual_vector_quantizer", "tok_enc.vq_acoustic"},
});

// What may follow one of those.
constexpr auto kMembers = std::to_array<Spellings>({
    {"input_layernorm", "attn_norm"},
    {"self_attn.q_proj", "attn_q"},
    {"self_attn.k_proj", "attn_k"},
    {"self_attn.v_proj", "attn_v"},
    {"self_attn.o_proj", "attn_output"},
    {"self_attn.q_norm", "attn_q_norm"},
    {"self_attn.k_norm", "attn_k_norm"},
    {"self_attn_layer_scale.scale", "attn_scale"},
    {"post_attention_layernorm", "ffn_norm"},
    {"mlp.gate_proj", "ffn_gate"},
    {"mlp.up_proj", "ffn_up"},
    {"mlp.down_proj", "ffn_down"},
    {"mlp_layer_scale.scale", "ffn_scale"},
    {"vq.layers.#._codebook.embedding_sum", "#.codebook"},
    {"vq.layers.#._codebook.cluster_usage", "#.usage"},
});

std::string_view take_part(std::string_view& name) {
  const std::string_view part = name.substr(0, name.find('.'));
  name.remove_prefix(std::min(part.size() + 1, name.size()));
  return part;
}

// If `name` starts as `from`, moves that start to `result`, spelt as `to`.
bool respell_start(std::string_view& name, std::string_view from, std::string_view to, std::string& result) {
  std::string_view rest = name;
  std::string respelt(to);
  while (!from.empty()) {
    const std::string_view wanted = take_part(from);
    const std::string_view found = take_part(rest);
    if (wanted == "#") {
      respelt.replace(respelt.find('#'), 1, found);
    } else if (wanted != found) {
      return false;
    }
  }
  result += respelt + (rest.empty() ? "" : ".");
  name = rest;
  return true;
}

std::string respell(std::string_view name, Side from, Side to) {
  std::string result;
  for (const auto table : {std::span<const Spellings>(kModules), std::span<const Spellings>(kMembers)}) {
    for (const Spellings& entry : table) {
      if (respell_start(name, entry.*from, entry.*to, result)) break;
    }
  }
  return result.append(name);
}

}  // namespace

std::string gguf_tensor_name(const std::string& official) {
  return respell(official, &Spellings::official, &Spellings::gguf);
}

std::string official_tensor_name(std::string gguf, bool units_from_zero) {
  static constexpr auto kUnits =
      std::to_array<Replacement>({{".res.2.", ".res.4."}, {".res.1.", ".res.3."}, {".res.0.", ".res.2."}});
  if (units_from_zero && gguf.starts_with("tok_dec.")) gguf = replace_parts(gguf, kUnits);
  return respell(gguf, &Spellings::gguf, &Spellings::official);
}

}  // namespace myna
