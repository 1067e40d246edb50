#include "cli/llm/language_engine.h"

#include "cli/flags.h"
#include "hub/model_names.h"

namespace myna::cli {
namespace {

LanguageModel load_main_model(Ops& ops, const LanguageSettings& settings) {
  require_usage(settings.speculate || settings.draft_model.empty(), "--draft-model and --no-speculation conflict");
  LoadOptions options{.precision = precision_of(settings.engine), .context = settings.context};
  for (const auto& [name, scale] : settings.adapters) options.adapters.push_back({find_language_model(name), scale});
  return load_language_model(ops, find_language_model(settings.engine.model), options);
}

std::unique_ptr<const LanguageModel> load_draft_model(Ops& ops, const LanguageSettings& settings) {
  if (settings.draft_model.empty()) return nullptr;
  return std::make_unique<const LanguageModel>(
      load_language_model(ops, find_language_model(settings.draft_model), {.context = settings.context}));
}

CacheType cache_type(const LanguageSettings& settings) {
  return settings.cache_type.value_or(settings.engine.precision == Precision::f32 ? CacheType::f32 : CacheType::f16);
}

}  // namespace

std::filesystem::path find_language_model(const std::string& name) {
  return resolve_model(ModelKind::language, name, hub_settings());
}

LanguageEngine::LanguageEngine(const LanguageSettings& settings)
    : ops(make_ops(settings.engine)),
      model(load_main_model(*ops, settings)),
      draft_model(load_draft_model(*ops, settings)),
      generator_options{.context = settings.context,
                        .streams = 1,
                        .cache_type = cache_type(settings),
                        .ngram_drafts = settings.speculate,
                        .draft_model = draft_model.get()} {}

}  // namespace myna::cli
