#include "llm/models/checkpoint.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "formats/config_folder.h"
#include "formats/folder_weights.h"
#include "formats/quantized_checkpoint.h"
#include "llm/models/ollama_gguf.h"

namespace myna {
namespace {

// PyTorch lists a tied output layer as a second name for the token embedding, where safetensors leaves it out.
void drop_tied_output(ModelFile& file) {
  const auto output = file.tensors.find("lm_head.weight");
  if (output == file.tensors.end()) return;
  const auto has_its_bytes = [&](const auto& other) {
    return other.second.bytes.data() == output->second.bytes.data();
  };
  if (std::ranges::count_if(file.tensors, has_its_bytes) > 1) file.tensors.erase(output);
}

}  // namespace

Checkpoint Checkpoint::open(const std::filesystem::path& path) { return of(open_model_file(path), path); }

Checkpoint Checkpoint::of(ModelFile file, const std::filesystem::path& path) {
  const std::string format = file.string("format");
  if (format == "gguf") {
    require(!file.has("adapter.type"), "{} is an adapter, expected a whole model", file.name);
    standardize_ollama_gguf(file);
    join_scaled_tensors(file);
    std::string architecture = file.string("general.architecture");
    ModelSettings settings(file, architecture);
    return {std::move(file), {}, std::move(architecture), std::move(settings)};
  }
  require(needs_config_json(file), "{} is a {} file, expected GGUF or safetensors", file.name,
          is_openai_whisper(file) ? "Whisper" : format);
  const std::filesystem::path folder = config_folder(path);
  const ModelSettings settings =
      ModelSettings(folder / "config.json").lifting("text_config").lifting("transformer_layer_config");
  join_scaled_tensors(file, read_quantization(read_flat_json(settings.file()), settings.file()));
  if (format == "pytorch" && settings.flag({"tie_word_embeddings"}, true)) drop_tied_output(file);
  return {std::move(file), folder, settings.text({"model_type"}), settings};
}

Tokenizer Checkpoint::read_tokenizer() const {
  return is_gguf() ? Tokenizer::from_gguf(file) : Tokenizer::from_folder(folder);
}

std::string gguf_tensor_name(const std::string& name, std::span<const Replacement> own) {
  static constexpr auto kUnused = std::to_array<std::string_view>({
      "vision_tower.",
      "visual.",
      "vision_model.",
      "audio_tower.",
      "embed_vision.",
      "embed_audio.",
      "vision_embedder.",
      "multi_modal_projector.",
      "mtp.",                 // Layers that guess further tokens.
      "rotary_emb.inv_freq",  // Older checkpoints hold what the settings imply.
  });
  static constexpr auto kCommon = std::to_array<Replacement>({
      {"language_model.", ""},
      {"model.", ""},
      {"embed_tokens", "token_embd"},
      {"lm_head", "output"},
      {"layers.", "blk."},
      {"input_layernorm", "attn_norm"},
      {"self_attn.qkv_proj", "attn_qkv"},
      {"self_attn.q_proj", "attn_q"},
      {"self_attn.k_proj", "attn_k"},
      {"self_attn.v_proj", "attn_v"},
      {"self_attn.q_norm", "attn_q_norm"},
      {"self_attn.k_norm", "attn_k_norm"},
      {"self_attn.o_proj", "attn_output"},
      {"post_attention_layernorm", "ffn_norm"},
      {"block_sparse_moe.", "mlp."},
      {"feed_forward.", "mlp."},
      {".w1.", ".gate_proj."},
      {".w3.", ".up_proj."},
      {".w2.", ".down_proj."},
      {"mlp.gate_proj", "ffn_gate"},
      {"mlp.up_proj", "ffn_up"},
      {"mlp.down_proj", "ffn_down"},
      {"mlp.gate.e_score_correction_bias", "exp_probs_b.bias"},
      {"mlp.gate.", "ffn_gate_inp."},
      {"mlp.router.", "ffn_gate_inp."},
      {"shared_experts.", "shared_expert."},
      {"mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
      {"mlp.shared_expert.up_proj", "ffn_up_shexp"},
      {"mlp.shared_expert.down_proj", "ffn_down_shexp"},
      {"mlp.experts.gate_up_proj_bias", "ffn_gate_up_exps.bias"},
      {"mlp.experts.down_proj_bias", "ffn_down_exps.bias"},
      {"mlp.experts.gate_up_proj", "ffn_gate_up_exps.weight"},
      {"mlp.experts.down_proj", "ffn_down_exps.weight"},
  });
  if (std::ranges::any_of(kUnused, [&](auto part) { return name.find(part) != std::string::npos; })) return {};
  const std::string renamed = replace_parts(replace_parts(name, own), kCommon);
  return renamed == "norm.weight" ? "output_norm.weight" : renamed;
}

void require_head_size(std::string_view file, int head_size) {
  require(head_size > 0 && head_size <= CacheShape::kMaxHeadSize && head_size % CacheShape::kHeadSizeMultiple == 0,
          "{}: attention heads have size {}, expected a multiple of {} up to {}", file, head_size,
          CacheShape::kHeadSizeMultiple, CacheShape::kMaxHeadSize);
}

float read_soft_cap(const ModelSettings& settings, SettingKey key) {
  return settings.number(key, 0) == 0 ? 0 : static_cast<float>(settings.positive(key));
}

Activation read_activation(const ModelSettings& settings, SettingKey key, Activation usual) {
  if (!settings.has(key)) return usual;
  const std::string name = settings.text(key);
  if (name == "silu" || name == "swish") return Activation::silu;
  if (name == "gelu") return Activation::gelu_erf;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return Activation::gelu_tanh;
  if (name == "relu") return Activation::relu;
  settings.refuse(key, "silu, gelu, gelu_new, gelu_pytorch_tanh or relu");
}

}  // namespace myna
