#include "tiny_models.h"

#include <cstdlib>
#include <numeric>

#include "support/files.h"
#include "support/formula_tensors.h"
#include "support/hub_cache.h"
#include "support/model_writers.h"
#include "support/recorded.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

ModelFile::Value gguf_value(const json& value) {
  const auto whole = [](const json& item) { return item.is_boolean() ? item.get<bool>() : item.get<std::int64_t>(); };
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return value.get<double>();
  if (!value.is_array()) return whole(value);
  if (value[0].is_string()) return value.get<std::vector<std::string>>();
  std::vector<std::int64_t> items;
  for (const json& item : value) items.push_back(whole(item));
  return items;
}

void write_gguf(const fs::path& path, const json& metadata, const json& recipes) {
  write_file_atomically(path, gguf_file(gguf_metadata(metadata), FormulaTensors(recipes).tensors));
}

}  // namespace

const json& from_transformers() { return recorded("language_models.json"); }
const json& from_llama_cpp() { return recorded("gguf_models.json"); }

std::vector<std::string> case_names(const json& records) {
  std::vector<std::string> names;
  for (const auto& item : records["cases"].items()) names.push_back(item.key());
  return names;
}

Metadata gguf_metadata(const json& keys) {
  Metadata values;
  for (const auto& [key, value] : keys.items()) values[key] = gguf_value(value);
  return values;
}

void write_safetensors(const fs::path& path, const json& recipes) {
  write_file_atomically(path, safetensors_file(FormulaTensors(recipes).tensors));
}

LoadOptions write_folder_case(const fs::path& folder, const json& record, const char* spelling) {
  write_file_atomically(folder / "config.json", record["configs"][spelling].get<std::string>());
  write_safetensors(folder / "model.safetensors", record["tensors"]);
  LoadOptions options{.precision = Precision::f32, .context = record["context"]};
  for (const json& adapter : record["adapters"]) {
    const fs::path place = folder / fmt::format("adapter{}", options.adapters.size());
    fs::create_directory(place);
    write_file_atomically(place / "adapter_config.json", adapter["config"].get<std::string>());
    write_safetensors(place / "adapter_model.safetensors", adapter["tensors"]);
    options.adapters.push_back({place, adapter["scale"]});
  }
  return options;
}

LoadOptions write_gguf_case(const fs::path& folder, const json& record) {
  const auto write = [](const fs::path& path, const json& file) {
    write_gguf(path, json::parse(file["metadata"].get<std::string>()), file["tensors"]);
    return path;
  };
  write(folder / "model.gguf", record);
  LoadOptions options{.precision = Precision::f32, .context = record["context"]};
  for (const json& adapter : record["adapters"]) {
    const fs::path path = write(folder / fmt::format("adapter{}.gguf", options.adapters.size()), adapter);
    options.adapters.push_back({path, adapter["scale"]});
  }
  return options;
}

fs::path trained_path(const std::string& repository) {
  try {
    return pulled_model(repository);
  } catch (const Error&) {
    return fs::path("Hugging Face's cache") / repository;
  }
}

fs::path converted_path(const std::string& name) {
  const char* folder = std::getenv("MYNA_CONVERTED_MODELS");
  return fs::path(folder ? folder : "$MYNA_CONVERTED_MODELS") / name;
}

Text::Text(Ops& ops, const LanguageNetwork& network, CacheType cache_type, int tokens)
    : ops_(ops), network_(network), state_(ops, network.stack.state, {cache_type, tokens}) {
  if (network.later) later_.emplace(*network.later, CacheSize{cache_type, tokens});
}

std::vector<float> Text::feed(std::span<const int> tokens) {
  const ScratchScope scratch(ops_);
  StackBatch batch;
  batch.add(ops_, state_, static_cast<int>(tokens.size()));
  const Tensor hidden = network_(ops_, batch, tokens);
  std::vector<int> rows(tokens.size());
  std::iota(rows.begin(), rows.end(), 0);
  return ops_.download(network_.logits(ops_, later_ ? later_->pass(ops_, batch, {}, hidden, rows) : hidden));
}

std::vector<float> every(std::size_t stride, std::span<const float> values) {
  std::vector<float> chosen;
  for (std::size_t i = 0; i < values.size(); i += stride) chosen.push_back(values[i]);
  return chosen;
}

}  // namespace myna::test
