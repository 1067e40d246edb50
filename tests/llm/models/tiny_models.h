#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "formats/model_settings.h"
#include "llm/models/language_model.h"
#include "llm/split/later_layers.h"

// The models of tests/oracles/tiny_models.py, made again from their records.
namespace myna::test {

// The records, whose "cases" are by name.
const nlohmann::json& from_transformers();
const nlohmann::json& from_llama_cpp();
std::vector<std::string> case_names(const nlohmann::json& records);

Metadata gguf_metadata(const nlohmann::json& keys);

// Each of `recipes` is a tensor's centre, its spread and then its shape.
void write_safetensors(const std::filesystem::path& path, const nlohmann::json& recipes);

// These write a record's model and adapters into `folder`, and return how to load them in float32.
LoadOptions write_folder_case(const std::filesystem::path& folder, const nlohmann::json& record, const char* spelling);
LoadOptions write_gguf_case(const std::filesystem::path& folder, const nlohmann::json& record);  // As model.gguf.

// A model in the Hugging Face cache, or one that tests/oracles/record_gguf_models.py has converted. Neither need exist.
std::filesystem::path trained_path(const std::string& repository);
std::filesystem::path converted_path(const std::string& name);

// One text's way through a network.
class Text {
 public:
  Text(Ops& ops, const LanguageNetwork& network, CacheType cache_type = CacheType::f32, int tokens = 256);

  std::vector<float> feed(std::span<const int> tokens);  // Their logits, row after row.

 private:
  Ops& ops_;
  const LanguageNetwork& network_;
  SequenceState state_;
  std::optional<LaterCache> later_;
};

std::vector<float> every(std::size_t stride, std::span<const float> values);

}  // namespace myna::test
