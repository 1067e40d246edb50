#include "llm/models/sampling_defaults.h"

#include "core/error.h"

namespace myna {
namespace {

SamplingOptions read_options(const ModelSettings& settings) {
  SamplingOptions options;
  const auto read = [&](SettingKey key, float& field) { field = static_cast<float>(settings.number(key, field)); };
  read({"temperature", "temp"}, options.temperature);
  read({"top_p", "top_p"}, options.top_p);
  read({"min_p", "min_p"}, options.min_p);
  read({"typical_p"}, options.typical_p);
  read({"repetition_penalty", "penalty_repeat"}, options.repetition_penalty);
  read({.gguf = "xtc_probability"}, options.xtc_probability);
  read({.gguf = "xtc_threshold"}, options.xtc_threshold);
  if (!settings.flag({"do_sample"}, true)) options.temperature = 0;

  const SettingKey top_k{"top_k", "top_k"};
  if (settings.number(top_k, 0) > 0) options.top_k = settings.count(top_k);
  const SettingKey window{.gguf = "penalty_last_n"};
  if (settings.has({"repetition_penalty"}) || settings.number(window, 0) < 0) {
    options.penalty_window = SamplingOptions::kWholeText;
  } else if (settings.has(window)) {
    options.penalty_window = settings.count_or_zero(window);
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

}  // namespace myna
