#include "llm/models/description.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "formats/config_folder.h"
#include "formats/folder_weights.h"
#include "formats/quantized_checkpoint.h"
#include "formats/scaled_tensor.h"
#include "llm/models/checkpoint.h"

namespace myna {
namespace {

struct SizeKeys {
  std::string_view name;
  std::array<std::string_view, 5> keys;  // In GGUF, config.json and whisper.cpp's header.
};

constexpr auto kSizes = std::to_array<SizeKeys>({
    {"layers", {"block_count", "num_hidden_layers", "n_layer", "n_audio_layer"}},
    {"decoder_layers", {"decoder_layers", "n_text_layer"}},
    {"width", {"embedding_length", "hidden_size", "n_embd", "d_model", "n_audio_state"}},
    {"heads", {"attention.head_count", "num_attention_heads", "n_head", "encoder_attention_heads", "n_audio_head"}},
    {"key_heads", {"attention.head_count_kv", "num_key_value_heads"}},
    {"head_size", {"attention.key_length", "head_dim"}},
    {"mlp_width", {"feed_forward_length", "intermediate_size", "n_inner", "encoder_ffn_dim"}},
    {"experts", {"expert_count", "num_experts", "num_local_experts", "n_routed_experts"}},
    {"active_experts", {"expert_used_count", "num_experts_per_tok", "top_k_experts"}},
    {"context", {"context_length", "max_position_embeddings", "n_positions", "max_target_positions", "n_text_ctx"}},
    {"vocabulary", {"vocab_size", "n_vocab"}},
});

template <class Type>
const Type* find(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? nullptr : std::get_if<Type>(&found->second);
}

std::string architecture_of(const ModelFile& file, const Metadata& metadata) {
  const std::string& format = file.string("format");
  if (format == "whisper.cpp" || is_openai_whisper(file)) return "whisper";
  if (format == "whisper.cpp parakeet") return "parakeet";
  if (format == "whisper.cpp silero") return "silero";
  const auto* name = find<std::string>(metadata, format == "gguf" ? "general.architecture" : "model_type");
  return name ? *name : "";
}

// It is 0 if the model has no such part. A hybrid may list a size for each layer, with 0 for the layers that lack it.
std::int64_t find_size(const ModelDescription& model, const SizeKeys& size) {
  for (const std::string& prefix : {model.architecture + ".", std::string("text_config."),
                                    std::string("encoder_config."), std::string("dims."), std::string()}) {
    for (const std::string_view key : size.keys) {
      const std::string name = prefix + std::string(key);
      if (const auto* value = find<std::int64_t>(model.metadata, name)) return *value;
      const auto* values = find<std::vector<std::int64_t>>(model.metadata, name);
      if (values && !values->empty()) return std::ranges::max(*values);
    }
  }
  return 0;
}

void add_sizes(ModelDescription& model) {
  for (const SizeKeys& size : kSizes) {
    if (const std::int64_t value = find_size(model, size); value != 0)
      model.sizes.push_back({std::string(size.name), value});
  }
  const auto* tokens = find<std::vector<std::string>>(model.metadata, "tokenizer.ggml.tokens");
  if (tokens && find_size(model, kSizes.back()) == 0) model.sizes.push_back({"vocabulary", std::ssize(*tokens)});
}

void add_tensor(const std::string& name, const StoredTensor& tensor, ModelDescription& model) {
  const ScaledTensor* scaled = tensor.scaled.get();
  const std::string type(scaled ? scaled->format_name() : traits(tensor.type).name);
  const std::int64_t bytes = scaled ? std::ssize(scaled->codes) + std::ssize(scaled->scales) : std::ssize(tensor.bytes);
  model.tensors.push_back({name, type, tensor.shape, bytes});
  model.parameters += tensor.size();
  model.bytes += bytes;

  auto share = std::ranges::find(model.types, type, &TypeShare::type);
  if (share == model.types.end()) share = model.types.insert(share, {type});
  share->tensors += 1;
  share->parameters += tensor.size();
  share->bytes += bytes;
}

// A file whose quantization Myna cannot read is still described, by the tensors that it can.
ModelFile with_joined_scales(const ModelFile& file, const Metadata& config) {
  try {
    ModelFile joined = file;
    join_scaled_tensors(joined, read_quantization(config, file.name));
    return joined;
  } catch (const Error&) {
    return file;
  }
}

}  // namespace

ModelDescription describe_model(const std::filesystem::path& path) {
  ModelFile file = open_model_file(path);
  ModelDescription model{.format = file.string("format"), .metadata = file.metadata};
  model.metadata.erase("format");
  if (const auto config = config_folder(path) / "config.json"; needs_config_json(file) && exists(config))
    model.metadata = read_flat_json(config);
  model.architecture = architecture_of(file, model.metadata);
  add_sizes(model);
  if (!file.byte_tensors.empty()) file = with_joined_scales(file, model.metadata);
  for (const auto& [name, tensor] : file.tensors) add_tensor(name, tensor, model);
  std::ranges::sort(model.types, std::greater(), &TypeShare::bytes);
  return model;
}

}  // namespace myna
