#include "llm/models/heads/heads.h"

#include "core/error.h"

namespace myna {

bool is_draft_head(const Checkpoint& checkpoint) {
  const bool lacks_layers = checkpoint.is_gguf() && !checkpoint.file.tensors.contains("blk.0.attn_norm.weight");
  return is_eagle3(checkpoint) || is_gemma4_assistant(checkpoint) || (lacks_layers && has_mtp_head(checkpoint));
}

bool comes_with_head(std::string_view architecture) {
  return may_have_mtp_head(architecture) || architecture == "gemma4";
}

void add_draft_head(Ops& ops, const std::filesystem::path& path, const LoadOptions& options, LanguageNetwork& model) {
  const Checkpoint checkpoint = Checkpoint::open(path);
  require(!model.later, "{} is a draft head, which needs all of the model's layers on one device",
          checkpoint.file.name);
  require(has_mtp_head(checkpoint) || is_draft_head(checkpoint), "{} holds no draft head", checkpoint.file.name);
  auto* read = read_mtp_head;
  if (is_eagle3(checkpoint)) read = read_eagle3;
  if (is_gemma4_assistant(checkpoint)) read = read_gemma4_assistant;
  const auto head = std::make_shared<const DraftHead>(
      read_unchanged(checkpoint.file.storage, [&] { return read(ops, checkpoint, options, model); }));
  model.stack.state.groups = head->stack.state.groups;
  model.head = head;
}

void continue_cache(const LanguageNetwork& model, NetworkBuilder& head) {
  for (const PagedGroup& group : model.stack.state.groups) {
    for (int layer = 0; layer < group.layers; ++layer) head.reserve_cache(group.form);
  }
}

void adopt_layers(LanguageNetwork layers, int carried_width, DraftHead& head) {
  head.stack = std::move(layers.stack);
  head.stack.carried_width = carried_width;
  head.last_sublayer = std::move(head.stack.sublayers.back());
  head.stack.sublayers.pop_back();
  head.final_norm = std::move(layers.final_norm);
}

Sublayer projection_of_carried(Linear projection) {
  return [projection = std::move(projection)](Ops& ops, const StackContext& context, Tensor x) {
    ops.copy(ops.linear(context.carried, projection), x);
  };
}

void require_suits(const Checkpoint& head, std::string_view what, int found, int of_model) {
  require(found == of_model, "{} drafts for a model whose {} is {}, but this one's is {}", head.file.name, what, found,
          of_model);
}

}  // namespace myna
