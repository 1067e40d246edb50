#include "llm/models/sampling_defaults.h"

#include <array>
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
constexpr SettingKey kPenaltyWindow{.gguf = "penalty_last_n"};

SamplingOptions read_options(const ModelSettings& settings) {
  SamplingOptions options;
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

}  // namespace

SamplingOptions read_sampling_defaults(const Checkpoint& checkpoint) {
  if (checkpoint.is_gguf()) return read_options(ModelSettings(checkpoint.file, "general.sampling"));
  const std::filesystem::path path = checkpoint.folder / "generation_config.json";
  return std::filesystem::exists(path) ? read_options(ModelSettings(path)) : SamplingOptions{};
}

GgufMetadata sampling_gguf_keys(const Checkpoint& checkpoint, int context) {
  const SamplingOptions options = read_sampling_defaults(checkpoint), usual;
  const auto name = [](SettingKey key) { return fmt::format("general.sampling.{}", key.gguf); };
  GgufMetadata metadata;
  for (const auto& [key, field] : kNumbers) {
    if (!key.gguf.empty() && options.*field != usual.*field) metadata[name(key)] = GgufValue::number(options.*field);
  }
  if (options.top_k != usual.top_k) metadata[name(kTopK)] = {GgufType::i32, std::int64_t{options.top_k}};
  if (options.repetition_penalty != usual.repetition_penalty)  // It covers the whole text. llama.cpp reads -1 as none.
    metadata[name(kPenaltyWindow)] = {GgufType::i32, std::int64_t{context}};
  return metadata;
}

}  // namespace myna
