#pragma once

#include "cli/flags.h"
#include "cli/loading.h"
#include "runtime/loaded_models.h"
#include "runtime/speaker_request.h"

namespace myna::cli {

// `table` is kSpeakerFields or kVoiceCountFields.
FlagGroup speaker_flags(SpeakerRequest& request, ModelSpec& model, const auto& table) {
  return {"Speakers",
          bind_options(request, std::tuple_cat(table, kKnownSpeakerFields)) + bind_options(model, kSpeakerModelFields)};
}

// Loads the recogniser, and the models that label its speakers if those will be needed, with downloads shown.
inline std::shared_ptr<LoadedRecognizer> load_recognizer_for(const SpeakerRequest& request, const ModelSpec& spec) {
  request.check();
  const auto model = load_as<LoadedRecognizer>(spec, load_context());
  if (request.by_voices()) model->diarizer(hub_settings());
  return model;
}

}  // namespace myna::cli
