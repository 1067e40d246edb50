#include "cli/llm/language_engine.h"

#include "cli/flags.h"
#include "cli/terminal.h"
#include "hub/model_names.h"

namespace myna::cli {
namespace {

LanguageModel load_main_model(Ops& ops, const LanguageSettings& settings, Ring* ring) {
  const std::filesystem::path path = find_language_model(settings.engine.model);
  LoadOptions options = load_options(settings);
  options.part = first_part(ops, path, options, split_options(settings, ring));
  return load_language_model(ops, path, options);
}

std::unique_ptr<const LanguageModel> load_draft_model(Ops& ops, const LanguageSettings& settings) {
  if (settings.draft_model.empty()) return nullptr;
  require_usage(settings.speculate, "--draft-model and --no-speculation conflict");
  const LoadOptions options{.precision = default_precision(device_of(settings.engine)), .context = settings.context};
  return std::make_unique<const LanguageModel>(
      load_language_model(ops, find_language_model(settings.draft_model), options));
}

CacheType cache_type(const LanguageSettings& settings) {
  return settings.cache_type.value_or(settings.engine.precision == Precision::f32 ? CacheType::f32 : CacheType::f16);
}

}  // namespace

std::filesystem::path find_language_model(const std::string& name) {
  return resolve_model(ModelRole::language, name, hub_settings());
}

LoadOptions load_options(const LanguageSettings& settings) {
  LoadOptions options{.precision = precision_of(settings.engine), .context = settings.context};
  for (const auto& [name, scale] : settings.adapters) options.adapters.push_back({find_language_model(name), scale});
  return options;
}

SplitOptions split_options(const LanguageSettings& settings, Ring* ring) {
  return {.gpu_layers = settings.gpu_layers,
          .threads = settings.engine.threads,
          .cache_type = cache_type(settings),
          .ring = ring,
          .on_notice = [](std::string_view notice) { print_note(fmt::format("myna: {}\n", notice)); }};
}

LanguageEngine::LanguageEngine(const LanguageSettings& settings, Ring* ring)
    : ops(make_ops(settings.engine)),
      draft_model(load_draft_model(*ops, settings)),
      model(load_main_model(*ops, settings, ring)),
      generator_options{.context = settings.context,
                        .streams = 1,
                        .cache_type = cache_type(settings),
                        .ngram_drafts = settings.speculate,
                        .draft_model = draft_model.get()} {}

}  // namespace myna::cli
