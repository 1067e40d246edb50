#include "llm/models/conversion.h"

#include <algorithm>

#include "core/error.h"
#include "formats/excerpt.h"
#include "llm/embedding/embedder.h"
#include "llm/embedding/encoder_conversion.h"
#include "llm/embedding/text_encoder.h"
#include "llm/models/adapter.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/gguf_builder.h"
#include "llm/models/heads/heads.h"
#include "llm/models/sampling_defaults.h"
#include "ops/reference.h"

namespace myna {
namespace {

SourceTensor arranged(const Architecture& architecture, const ModelSettings& settings, const SourceTensor& tensor) {
  return architecture.arrange ? architecture.arrange(settings, tensor) : tensor;
}

// A PEFT adapter's corrections are in transformers' layout, so they are arranged as the model's own tensors were.
void merge(const LoraAdapter& adapter, const Architecture& architecture, const ModelSettings& settings,
           std::span<SourceTensor* const> tensors) {
  for (const SourceTensor& correction : adapter.corrections(architecture.tensor_names)) {
    const auto found = std::ranges::find(tensors, correction.name, &SourceTensor::name);
    SourceTensor* weight = found == tensors.end() ? nullptr : *found;
    require(weight != nullptr && weight->columns() == correction.columns(),
            "{} adapts {}, which is not a matrix of the model", adapter.file().name, correction.name);
    // Loading has not checked the factors of layers that it skips.
    require(weight->rows() == correction.rows(), "{} gives {} rows for {}, expected {}", adapter.file().name,
            correction.rows(), excerpt(correction.name), weight->rows());
    *weight = sum(*weight, adapter.is_gguf() ? correction : arranged(architecture, settings, correction));
  }
}

ConvertedModel convert_folder(const Checkpoint& checkpoint, const Architecture& architecture,
                              const NetworkSource& source, std::span<const LoraAdapter> adapters, int context) {
  const bool has_head = has_mtp_head(checkpoint);
  GgufBuilder gguf(checkpoint, [&](const std::string& name) {
    return (has_head ? tensor_name_with_mtp : tensor_name)(checkpoint, architecture, name);
  });
  if (source.settings.flag({"tie_word_embeddings"})) gguf.tensors.erase("output.weight");
  std::vector<SourceTensor*> tensors;
  for (auto& [name, tensor] : gguf.tensors) {
    tensor = arranged(architecture, source.settings, tensor);
    tensors.push_back(&tensor);
  }
  // `describe` may split a matrix that an adapter corrects as a whole.
  for (const LoraAdapter& adapter : adapters) merge(adapter, architecture, source.settings, tensors);
  architecture.describe(source, gguf);
  gguf.metadata.merge(sampling_gguf_keys(checkpoint, context));
  return std::move(gguf).finish();
}

}  // namespace

ConvertedModel convert_language_model(const std::filesystem::path& path, std::span<const AdapterFile> adapters) {
  const Checkpoint checkpoint = Checkpoint::open(path);
  require(!is_eagle3(checkpoint), "{} is an EAGLE-3 head, which Myna runs but does not convert", checkpoint.file.name);
  if (checkpoint.is_gguf() && adapters.empty()) return gguf_contents(checkpoint.file);
  const std::unique_ptr<Ops> ops = make_weightless_ops();
  if (is_bidirectional(checkpoint) && adapters.empty()) return convert_encoder(*ops, checkpoint);

  // Loading checks every name, shape and setting. A GGUF file's tokenizer is only copied.
  const LoadOptions options{.adapters = {adapters.begin(), adapters.end()}};
  const bool is_embedder = adapters.empty() && encoder_role(checkpoint) == ModelRole::embedding;
  int context = 0;
  if (is_embedder) {
    context = Embedder(*ops, path, Precision::f32).max_tokens();  // It may lack an output layer.
  } else {
    LanguageNetwork network = checkpoint.is_gguf() ? load_language_network(*ops, path, options)
                                                   : load_language_model(*ops, path, options).network;
    if (network.file_has_head && !checkpoint.is_gguf()) add_draft_head(*ops, path, {}, network);
    context = network.context_length;
  }
  const Architecture architecture = find_architecture(checkpoint);
  const NetworkSource source = model_source(*ops, checkpoint, architecture, Precision::f32);
  const std::vector<LoraAdapter> opened(adapters.begin(), adapters.end());
  ConvertedModel model = checkpoint.is_gguf() ? gguf_contents(checkpoint.file)
                                              : convert_folder(checkpoint, architecture, source, opened, context);
  if (is_embedder) add_embedding_recipe(checkpoint, model);
  std::vector<SourceTensor*> tensors(model.tensors.size());
  std::ranges::transform(model.tensors, tensors.begin(), [](SourceTensor& tensor) { return &tensor; });
  for (const LoraAdapter& adapter : opened) {
    if (checkpoint.is_gguf()) merge(adapter, architecture, source.settings, tensors);
    std::ranges::copy(adapter.file().storage, std::back_inserter(model.storage));
  }
  return model;
}

}  // namespace myna
