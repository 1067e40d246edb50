#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/engine.h"
#include "llm/generation/generator.h"
#include "llm/split/placement.h"

namespace myna::cli {

inline constexpr const char* kDefaultLanguageModel = "Qwen/Qwen3-0.6B-GGUF:Q8_0";

struct NamedAdapter {
  std::string name;
  float scale = 1;
};

struct LanguageSettings {
  EngineSettings engine{.model = kDefaultLanguageModel};
  std::vector<NamedAdapter> adapters;
  int context = 0;
  std::optional<CacheType> cache_type;  // By default it follows the precision.
  std::optional<int> gpu_layers;
  bool speculate = true;
  std::string draft_model;
};

// The model's file or folder, downloaded first if need be.
std::filesystem::path find_language_model(const std::string& name);

LoadOptions load_options(const LanguageSettings& settings);
SplitOptions split_options(const LanguageSettings& settings, Ring* ring);

// The loaded models.
struct LanguageEngine {
  explicit LanguageEngine(const LanguageSettings& settings, Ring* ring = nullptr);

  std::unique_ptr<Ops> ops;
  std::unique_ptr<const LanguageModel> draft_model;  // May be null. It loads first, as it cannot be split.
  LanguageModel model;
  GeneratorOptions generator_options;  // For one text at a time.
};

}  // namespace myna::cli
