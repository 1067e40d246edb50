#include "llm/models/sampling_defaults.h"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>
#include <utility>

#include "core/error.h"

namespace myna {
namespace {

constexpr auto kNumbers = std::to_array<std::pair<SettingKey, float SamplingOptions::*>>({
    {{"temperature", "temp"}, &SamplingOptions::temperature},
    {{"top_p", "top_p"}, &SamplingOptions::top_p},
    {{"min_p", "min_p"}, &SamplingOptions::min_p},
    {{"typical_p", ""}, &SamplingOptions::typical_p},
    {{"repetition_penalty", "penalty_repeat"}, &SamplingOptions::repetition_penalty},
    {{"", "xtc_probability"}, &SamplingOptions::xtc_probability},
    {{"", "xtc_threshold"}, &SamplingOptions::xtc_threshold},
});
constexpr SettingKey kTopK{"top_k", "top_k"};
constexpr SettingKey kSuppressed{"suppress_tokens", "suppress_tokens"};
constexpr SettingKey kPenaltyWindow{.gguf = "penalty_last_n"};

constexpr SettingKey kTopP{"top_p", "top_p"};

SamplingOptions llama_cpp_defaults() { return {.top_k = 40, .top_p = 0.95F, .min_p = 0.05F, .temperature = 0.8F}; }

bool names_truncation(const ModelSettings& settings) {
  return settings.has(kTopK) || settings.has(kTopP) || settings.has({"min_p", "min_p"}) || settings.has({"typical_p"});
}

SamplingOptions read_options(const ModelSettings& settings) {
  SamplingOptions options = names_truncation(settings) ? SamplingOptions() : llama_cpp_defaults();
  for (const auto& [key, field] : kNumbers) options.*field = static_cast<float>(settings.number(key, options.*field));
  if (!settings.flag({"do_sample"}, true)) options.temperature = 0;

  if (settings.number(kTopK, 0) > 0) options.top_k = settings.count(kTopK);
  if (settings.has({"repetition_penalty"}) || settings.number(kPenaltyWindow, 0) < 0) {
    options.penalty_window = SamplingOptions::kWholeText;
  } else if (settings.has(kPenaltyWindow)) {
    options.penalty_window = settings.count_or_zero(kPenaltyWindow);
  }

  try {
    options.validate();
  } catch (const Error& error) {
    fail("{}: {}", settings.file(), error.what());
  }
  return options;
}

// Gemma 4's unified model lists the markers that end pictures and sound, which it would otherwise write.
SamplingOptions with_suppressed(SamplingOptions options, const ModelSettings& settings) {
  constexpr int kMostSuppressed = 1024;
  if (!settings.has(kSuppressed)) return options;
  for (const std::int64_t token : settings.integers(kSuppressed, kMostSuppressed)) {
    if (token < 0 || token > ModelSettings::kMaxCount) settings.refuse(kSuppressed, "the ids of tokens");
    options.logit_bias.push_back({static_cast<int>(token), -std::numeric_limits<float>::infinity()});
  }
  return options;
}

}  // namespace

SamplingOptions read_sampling_defaults(const Checkpoint& checkpoint) {
  if (checkpoint.is_gguf()) {
    return with_suppressed(read_options(ModelSettings(checkpoint.file, "general.sampling")),
                           ModelSettings(checkpoint.file, "tokenizer.ggml"));
  }
  const std::filesystem::path path = checkpoint.folder / "generation_config.json";
  if (!std::filesystem::exists(path)) return llama_cpp_defaults();
  const ModelSettings settings(path);
  return with_suppressed(read_options(settings), settings);
}

GgufMetadata sampling_gguf_keys(const Checkpoint& checkpoint, int context) {
  const SamplingOptions options = read_sampling_defaults(checkpoint), usual = llama_cpp_defaults();
  // A reader fills the gaps of a file that names one truncation rule differently, so such a file states them all.
  const bool has_own_truncation =
      std::tie(options.top_k, options.top_p, options.min_p) != std::tie(usual.top_k, usual.top_p, usual.min_p);
  const SamplingOptions neutral;
  const auto name = [](SettingKey key) { return fmt::format("general.sampling.{}", key.gguf); };
  GgufMetadata metadata;
  for (const auto& [key, field] : kNumbers) {
    const bool is_implied = options.*field == usual.*field && (!has_own_truncation || options.*field == neutral.*field);
    if (!key.gguf.empty() && !is_implied) metadata[name(key)] = GgufValue::number(options.*field);
  }
  if (has_own_truncation) metadata[name(kTopK)] = {GgufType::i32, std::int64_t{options.top_k}};
  if (options.repetition_penalty != usual.repetition_penalty)  // It covers the whole text. llama.cpp reads -1 as none.
    metadata[name(kPenaltyWindow)] = {GgufType::i32, std::int64_t{context}};
  if (!options.logit_bias.empty()) {
    std::vector<std::int64_t> tokens(options.logit_bias.size());
    std::ranges::transform(options.logit_bias, tokens.begin(), &LogitBias::token);
    metadata["tokenizer.ggml.suppress_tokens"] = GgufValue::integers(std::move(tokens));
  }
  return metadata;
}

}  // namespace myna
