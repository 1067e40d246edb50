#include "runtime/loaded_models.h"

#include <algorithm>

#include "formats/model_file.h"
#include "llm/split/placement.h"
#include "tts/load.h"

namespace myna {
namespace {

CacheType cache_type(const ModelSource& source) {
  return source.precision == Precision::f32 ? CacheType::f32 : CacheType::f16;
}

LanguageModel load_first_part(Ops& ops, const ModelSource& source) {
  LoadOptions options{.precision = source.precision, .context = source.context};
  SplitOptions split = source.split;
  split.cache_type = cache_type(source);
  options.part = first_part(ops, source.path, options, split);
  return load_language_model(ops, source.path, options);
}

// One limit serves all models, so a model with a shorter context keeps its own.
GeneratorOptions generator_options(const ModelSource& source, const LanguageModel& model) {
  return {.context = std::min(source.context, model.network.context_length),
          .streams = source.streams,
          .cache_type = cache_type(source)};
}

}  // namespace

LoadedVad::LoadedVad(const ModelSource& source)
    : LoadedModel(source.name, source.make_ops()),
      model(*ops, source.path.empty() ? default_vad_file() : open_model_file(source.path)) {}

LoadedWhisper::LoadedWhisper(const ModelSource& source)
    : LoadedModel(source.name, source.make_ops()),
      vad(*ops, default_vad_file()),
      model(*ops, source.path, source.precision),
      transcribers([this] { return std::make_unique<Transcriber>(*ops, model, &vad); }) {}

LoadedLanguageModel::LoadedLanguageModel(const ModelSource& source)
    : LoadedModel(source.name, source.make_ops()),
      model(load_first_part(*ops, source)),
      chat(model.tokenizer),
      generators([this, options = generator_options(source, model)] {
        return std::make_unique<Generator>(*ops, model, options);
      }) {}

LoadedSpeechModel::LoadedSpeechModel(const ModelSource& source)
    : LoadedModel(source.name, source.make_ops()),
      model(load_speech_model(*ops, source.path, source.precision)),
      synthesizers([this] { return std::make_unique<Synthesizer>(*ops, *model); }) {}

LoadedEmbedder::LoadedEmbedder(const ModelSource& source)
    : LoadedModel(source.name, source.make_ops()), model(*ops, source.path, source.precision), batch(model) {}

}  // namespace myna
