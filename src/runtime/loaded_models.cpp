#include "runtime/loaded_models.h"

#include <algorithm>

#include "formats/model_file.h"
#include "tts/load.h"

namespace myna {
namespace {

// One limit serves all models, so a model with a shorter context keeps its own.
GeneratorOptions generator_options(const ModelSource& source, const LanguageModel& model) {
  return {.context = std::min(source.context, model.network.context_length),
          .streams = source.streams,
          .cache_type = source.precision == Precision::f32 ? CacheType::f32 : CacheType::f16};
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
      model(load_language_model(*ops, source.path, {.precision = source.precision, .context = source.context})),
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
