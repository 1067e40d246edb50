#include <algorithm>
#include <array>

#include "core/error.h"
#include "llm/models/heads/heads.h"

// Multi-token prediction (arXiv 2412.19437, section 2.2): one more block like the model's own, whose input is a
// projection of the token's embedding and the last hidden state. It shares the model's embedding and output layer.
// Where a model has several such blocks, the first makes every guess.
namespace myna {
namespace {

constexpr auto kArchitecturesWithMtp =
    std::to_array<std::string_view>({"qwen35", "qwen35moe", "qwen3_5_text", "qwen3_5_moe_text", "deepseek2",
                                     "deepseek_v3", "glm4moe", "glm4_moe", "glm4_moe_lite", "glm-dsa", "glm_moe_dsa"});

int model_layers(const Checkpoint& checkpoint) { return read_layer_counts(checkpoint.settings).layers; }

// Qwen keeps the head apart, where DeepSeek and GLM have it as one more layer. This gives their name for its tensor.
std::string as_further_layer(const std::string& stored, int layer) {
  static constexpr auto kNames = std::to_array<Replacement>({{"mtp.layers.0.", ""},
                                                             {"mtp.fc.", "eh_proj."},
                                                             {"mtp.pre_fc_norm_embedding.", "enorm."},
                                                             {"mtp.pre_fc_norm_hidden.", "hnorm."},
                                                             {"mtp.norm.", "shared_head.norm."}});
  const std::size_t start = stored.find("mtp.");
  const bool is_of_later_block =
      stored.find("mtp.layers.") != std::string::npos && stored.find("mtp.layers.0.") == std::string::npos;
  if (start == std::string::npos || is_of_later_block) return stored;
  return fmt::format("model.layers.{}.{}", layer, replace_parts(stored.substr(start), kNames));
}

}  // namespace

bool may_have_mtp_head(std::string_view architecture) {
  return std::ranges::count(kArchitecturesWithMtp, architecture) > 0;
}

bool has_mtp_head(const Checkpoint& checkpoint) {
  const auto is_projection = [](const auto& tensor) {
    return tensor.first.ends_with(".eh_proj.weight") || tensor.first.ends_with("mtp.fc.weight");
  };
  return may_have_mtp_head(checkpoint.architecture) && std::ranges::any_of(checkpoint.file.tensors, is_projection);
}

std::string tensor_name_with_mtp(const Checkpoint& checkpoint, const Architecture& architecture,
                                 const std::string& stored) {
  static constexpr auto kNames = std::to_array<Replacement>({{".eh_proj.", ".nextn.eh_proj."},
                                                             {".enorm.", ".nextn.enorm."},
                                                             {".hnorm.", ".nextn.hnorm."},
                                                             {".shared_head.norm.", ".nextn.shared_head_norm."}});
  if (checkpoint.is_gguf()) return stored;
  const std::string name = tensor_name(checkpoint, architecture, as_further_layer(stored, model_layers(checkpoint)));
  const bool is_copy = name.ends_with(".token_embd.weight") || name.ends_with(".shared_head.head.weight");
  return is_copy ? "" : replace_parts(name, kNames);
}

DraftHead read_mtp_head(Ops& ops, const Checkpoint& checkpoint, const LoadOptions& options,
                        const LanguageNetwork& model) {
  const Architecture architecture = find_architecture(checkpoint);
  require_suits(checkpoint, "number of layers", model_layers(checkpoint), model.layers);
  require_suits(checkpoint, "width", checkpoint.settings.count(keys::kWidth), model.width());
  NetworkSource source = model_source(ops, checkpoint, architecture, options.precision);
  source.weights = Weights(ops, checkpoint.file, options.precision, [&](const std::string& stored) {
    return tensor_name_with_mtp(checkpoint, architecture, stored);
  });
  source.wanted_context = options.context;
  source.part.has_ends = false;

  DraftHead head{.state_norm = model.final_norm, .embedding = model.embedding, .output = model.output};
  Norm final_norm = model.final_norm;
  const int width = model.width();
  source.add_other_layers = [&](NetworkBuilder& builder, const std::function<void(int)>& add_sublayers) {
    const Weights own = builder.block(model.layers)["nextn"];
    head.embedding_norm = builder.norm(own, "enorm", width);
    head.feature_norm = builder.norm(own, "hnorm", width);
    if (own.has("shared_head_norm.weight")) final_norm = builder.norm(own, "shared_head_norm", width);
    continue_cache(model, builder);
    builder.add(projection_of_carried(own.linear("eh_proj", {2 * width, width, Bias::none})));
    add_sublayers(model.layers);
  };
  adopt_layers(architecture.build(source), 2 * width, head);
  require(!head.stack.state.is_recurrent, "{}: its draft head is recurrent, expected attention", checkpoint.file.name);
  head.final_norm = std::move(final_norm);
  return head;
}

}  // namespace myna
