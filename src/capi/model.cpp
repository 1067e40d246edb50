#include "capi/model.h"

#include <utility>

#include "capi/callbacks.h"
#include "capi/orders.h"
#include "media/preload.h"

namespace myna::capi {
namespace {

static_assert(static_cast<int>(ModelRole::transcription) == MYNA_MODEL_TRANSCRIPTION &&
              static_cast<int>(ModelRole::reranking) == MYNA_MODEL_RERANKING &&
              static_cast<int>(ModelRole::diarization) == MYNA_MODEL_DIARIZATION);

void describe(myna_model& model) {
  const LoadedModel* loaded = model.loaded.get();
  myna_model_info& info = model.info;
  info = {.size = sizeof info,
          .kind = static_cast<myna_model_kind>(loaded->spec.role),
          .path = loaded->path.c_str(),
          .device = loaded->device.description.c_str()};
  if (const auto* speech = dynamic_cast<const LoadedSpeechModel*>(loaded)) {
    for (const std::string& preset : speech->model->abilities().presets) model.voices.push_back(preset.c_str());
    info.sample_rate = speech->model->abilities().sample_rate;
  } else if (const auto* language = dynamic_cast<const LoadedLanguageModel*>(loaded)) {
    info.context = language->model.network.context_length;
  } else if (const auto* embedder = dynamic_cast<const LoadedEmbedder*>(loaded)) {
    info.context = embedder->model.max_tokens();
    info.dimensions = embedder->model.is_reranker() ? 0 : embedder->model.dimensions();
  } else {
    info.sample_rate = kSpeechRate;
  }
  if (const auto* recognizer = dynamic_cast<const LoadedRecognizer*>(loaded)) {
    for (const std::string& code : recognizer->model->abilities().languages) model.languages.push_back(code.c_str());
  }
  info.languages = model.languages.data();
  info.language_count = model.languages.size();
  info.voices = model.voices.data();
  info.voice_count = model.voices.size();
}

std::unique_ptr<myna_model> load(myna_model_kind kind, const char* name, const myna_model_options* options,
                                 Callbacks callbacks) {
  require_argument((kind >= MYNA_MODEL_TRANSCRIPTION && kind <= MYNA_MODEL_RERANKING) || kind == MYNA_MODEL_DIARIZATION,
                   "expected a kind of model, found {}", kind);
  ModelOrder order{{.role = static_cast<ModelRole>(kind), .name = name == nullptr ? "" : name},
                   callbacks.hub_settings()};
  read_options(options, order);

  [[maybe_unused]] const std::future<void> codecs =
      kind == MYNA_MODEL_TRANSCRIPTION ? preload_ffmpeg() : std::future<void>();
  auto model = std::make_unique<myna_model>();
  blaming(MYNA_ERROR_MODEL, [&] {
    callbacks.check();
    model->loaded = load_model(order.spec, {.hub = order.hub, .on_split = order.hub.on_notice});
    const auto* recognizer = dynamic_cast<const LoadedRecognizer*>(model->loaded.get());
    if (recognizer != nullptr && !(order.spec.segmenter.empty() && order.spec.speaker_model.empty()))
      recognizer->diarizer(order.hub);
    callbacks.check();
  });
  describe(*model);
  model->scheduler = std::make_shared<Scheduler>(kUnlimitedJobs);
  return model;
}

}  // namespace
}  // namespace myna::capi

using namespace myna::capi;

myna_status myna_model_load(myna_model_kind kind, const char* name, const myna_model_options* options,
                            const myna_callbacks* callbacks, myna_model** model) {
  return giving(model, [&] { return load(kind, name, options, Callbacks(callbacks)).release(); });
}

const myna_model_info* myna_model_get_info(const myna_model* model) {
  return model != nullptr ? &model->info : nullptr;
}

void myna_model_free(myna_model* model) { delete model; }
