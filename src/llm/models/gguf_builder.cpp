#include "llm/models/gguf_builder.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "llm/models/rope_settings.h"
#include "text/tokenizer/gguf_keys.h"
#include "text/utf8.h"

namespace myna {
namespace {

// Hugging Face's cache keeps a model in models--OWNER--NAME/snapshots/COMMIT.
std::string model_name(const std::filesystem::path& folder) {
  const std::filesystem::path path = std::filesystem::canonical(folder);
  if (path.parent_path().filename() != "snapshots") return path.filename().string();
  const std::string repository = path.parent_path().parent_path().filename().string();
  const std::size_t last_dashes = repository.rfind("--");
  return last_dashes == std::string::npos ? repository : repository.substr(last_dashes + 2);
}

}  // namespace

GgufBuilder::GgufBuilder(const Checkpoint& checkpoint, const Weights::Rename& rename) : checkpoint_(checkpoint) {
  for (auto [stored_name, stored] : checkpoint.file.tensors) {
    std::erase(stored.shape, 1);
    if (stored.shape.empty()) stored.shape = {1};
    if (std::string name = rename(stored_name); !name.empty()) add(stored_source(std::move(name), stored));
  }
  const auto vocabulary_size = static_cast<int>(tensors.at("token_embd.weight").rows());
  metadata = tokenizer_gguf_keys(checkpoint.folder, vocabulary_size);
  metadata["general.type"] = GgufValue::text("model");
  metadata["general.name"] = GgufValue::text(valid_utf8(model_name(checkpoint.folder)));
}

void GgufBuilder::set_architecture(std::string_view name) {
  architecture_ = name;
  metadata["general.architecture"] = GgufValue::text(name);
  set({.gguf = "vocab_size"}, GgufValue::count(tensors.at("token_embd.weight").rows()));
}

void GgufBuilder::set(SettingKey key, GgufValue value) {
  metadata[fmt::format("{}.{}", architecture_, key.gguf)] = std::move(value);
}

void GgufBuilder::set_sizes(const ModelSizes& sizes, SettingKey epsilon) {
  context_ = sizes.context;
  const bool has_head = tensors.contains(fmt::format("blk.{}.nextn.eh_proj.weight", sizes.layers));
  blocks_ = sizes.layers + (has_head ? 1 : 0);
  set(keys::kLayers, GgufValue::count(blocks_));
  if (has_head) set({.gguf = "nextn_predict_layers"}, GgufValue::count(1));
  set(keys::kWidth, GgufValue::count(sizes.width));
  set(keys::kHeads, GgufValue::count(sizes.heads));
  set(keys::kKeyHeads, GgufValue::count(sizes.key_heads));
  set(keys::kHeadSize, GgufValue::count(sizes.head_size));
  set(keys::kValueSize, GgufValue::count(sizes.head_size));
  set(keys::kContext, GgufValue::count(sizes.context));
  set(epsilon, GgufValue::number(sizes.epsilon));
  for (int layer = blocks_; layer < sizes.layers + sizes.guessing_layers; ++layer) {
    const std::string prefix = fmt::format("blk.{}.", layer);
    std::erase_if(tensors, [&](const auto& item) { return item.first.starts_with(prefix); });
  }
}

void GgufBuilder::set_decoder(const NetworkSource& source, std::string_view architecture, Activation activation) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  set_architecture(architecture);
  set_sizes(sizes);
  if (settings.has(keys::kMlpWidth)) set(keys::kMlpWidth, GgufValue::count(settings.count(keys::kMlpWidth)));
  require_activation(settings, activation);
  describe_rope(source, sizes, *this);
}

void GgufBuilder::set_windows(std::span<const int> windows) {
  std::vector<std::int64_t> slides(windows.size());
  std::ranges::transform(windows, slides.begin(), [](int window) { return window > 0; });
  set(keys::kWindowPattern, {GgufType::boolean, slides});
}

void GgufBuilder::set_key_heads_by_layer(const ModelSizes& sizes) {
  std::vector<std::int64_t> counts(sizes.layers);
  for (int layer = 0; layer < sizes.layers; ++layer)
    counts[layer] = tensors.contains(fmt::format("blk.{}.attn_output.weight", layer)) ? sizes.key_heads : 0;
  set(keys::kKeyHeads, GgufValue::integers(std::move(counts)));
}

void GgufBuilder::limit_context(int window) {
  require_implied(window == 0 || window >= stretched_context_, "sliding_window beside YaRN");
  if (window == 0 || window >= context_) return;
  set(keys::kContext, GgufValue::count(context_ = window));
  warnings.push_back(fmt::format("GGUF cannot hold this model's sliding window, so its context is cut to {}", window));
}

void GgufBuilder::set_window_that_llama_cpp_ignores(int window) {
  set(keys::kWindow, GgufValue::count(window));
  if (window > 0 && window < std::max(context_, stretched_context_))
    warn_that_llama_cpp_ignores(fmt::format("sliding window of {} tokens", window));
}

void GgufBuilder::warn_that_llama_cpp_ignores(std::string_view what) {
  warnings.push_back(fmt::format("llama.cpp ignores this model's {}, so its results there may differ", what));
}

void GgufBuilder::require_implied(bool is_implied, std::string_view setting) const {
  require(is_implied, "{}: GGUF cannot hold this value of {}", checkpoint_.settings.file(), setting);
}

void GgufBuilder::require_activation(const ModelSettings& settings, Activation implied) const {
  const SettingKey key = keys::activation(implied);
  require_implied(read_activation(settings, key, implied) == implied, key.json);
}

void GgufBuilder::add(SourceTensor tensor) {
  SourceTensor& place = tensors[tensor.name];
  place = std::move(tensor);
}

ConvertedModel GgufBuilder::finish() && {
  ConvertedModel model{
      .metadata = std::move(metadata), .warnings = std::move(warnings), .storage = checkpoint_.file.storage};
  for (auto& [name, tensor] : tensors) model.tensors.push_back(std::move(tensor));
  return model;
}

}  // namespace myna
