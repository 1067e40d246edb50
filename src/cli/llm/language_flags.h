#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "cli/llm/language_engine.h"

// The flags that the commands for language models share.
namespace myna::cli {

inline constexpr int kMaxCount = std::numeric_limits<int>::max();

// A model's own sampling is known only once it is loaded, so the flags are kept as changes to it.
struct SamplingChanges {
  SamplingOptions applied_to(SamplingOptions options) const;

  std::vector<std::function<void(SamplingOptions&)>> changes;
};

// A text that is given on the command line or in a file.
struct TextSource {
  std::string read(std::string (*read_file)(const std::filesystem::path&)) const;

  std::optional<std::string> text;
  std::optional<std::filesystem::path> file;
};

struct AnswerSettings {
  int max_tokens = kMaxCount;
  std::vector<std::string> stop;
  std::filesystem::path schema, grammar;  // Empty if not given.
  bool stats = false;
};

Flag language_model_flag(EngineSettings& settings);  // The help shows what `settings` holds as the default.
Flag gpu_layers_flag(std::optional<int>& layers);
Flag lora_flag(std::vector<NamedAdapter>& adapters, std::string help);

FlagGroup text_source_flags(TextSource& source);
FlagGroup language_model_flags(LanguageSettings& settings);
FlagGroup speculation_flags(LanguageSettings& settings);
FlagGroup answer_flags(AnswerSettings& settings);
FlagGroup sampling_flags(SamplingChanges& sampling);

}  // namespace myna::cli
