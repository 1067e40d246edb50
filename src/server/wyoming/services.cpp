#include "server/wyoming/services.h"

#include <algorithm>
#include <memory>
#include <ranges>

#include "asr/languages.h"
#include "runtime/loaded_models.h"
#include "tts/qwen/languages.h"

namespace myna::server::wyoming {
namespace {

constexpr int kNoOwner = 0;  // As in Request, so that nothing of any API key's is within reach.

std::vector<std::string> languages_of(const Voice& voice) {
  const LoadedSpeechModel& loaded = *voice.model;
  const std::string tag = loaded.model->sentence_synthesizer(*loaded.ops, voice.options)->phonemizer_language();
  if (!tag.empty()) return {std::string(language_code_of(tag).value_or(tag))};
  const auto codes = std::views::keys(kQwenTtsLanguages);  // It is the one model that has no phonemizer.
  return std::vector<std::string>(codes.begin(), codes.end());
}

// Clients demand an attribution, though a model's files do not say who made it.
Json artifact(const std::string& name) {
  return {{"name", name}, {"attribution", {{"name", ""}, {"url", ""}}}, {"installed", true}};
}

}  // namespace

Services::Services(Runtime& runtime) : runtime_(runtime) {
  for (const ModelSpec& spec : runtime.catalog().models()) {
    if (spec.role == ModelRole::speech) offer_voices(spec.alias);
    if (spec.role != ModelRole::transcription) continue;
    recognizers_.push_back(
        {.name = spec.alias, .languages = runtime.recognizer(spec.alias)->model->abilities().languages});
  }
  Json hearing = artifact("Myna");
  hearing.update({{"models", describe(recognizers_)}, {"supports_transcript_streaming", true}});
  Json speaking = artifact("Myna");
  speaking.update({{"voices", describe(voices_)}, {"supports_synthesize_streaming", true}});
  info_ = {{"asr", Json::array({hearing})}, {"tts", Json::array({speaking})}};
}

// Home Assistant lets its user pick a voice but not a speaker, so each preset is a voice.
void Services::offer_voices(const std::string& alias) {
  const std::shared_ptr<LoadedSpeechModel> loaded = runtime_.speech_model(alias);
  std::vector<std::string> presets = voices_of(*loaded);
  if (loaded->model->abilities().presets.empty()) presets.insert(presets.begin(), "");
  for (const std::string& preset : presets) {
    try {
      voices_.push_back({.name = preset.empty() ? alias : fmt::format("{}/{}", alias, preset),
                         .model = alias,
                         .preset = preset,
                         .languages = languages_of(runtime_.voice(alias, {.preset = preset}, kNoOwner))});
    } catch (const Error&) {
      continue;  // A voice that was saved for another model, or whose language has no phonemizer, is not on offer.
    }
  }
}

Json Services::describe(const std::vector<Offer>& offers) {
  Json all = Json::array();
  for (const Offer& offer : offers) all.emplace_back(artifact(offer.name))["languages"] = offer.languages;
  return all;
}

const Services::Offer* Services::first_with(const std::vector<Offer>& offers, std::string_view language) {
  const std::string_view code = language_code_of(language).value_or(language);
  const auto found =
      std::ranges::find_if(offers, [&](const Offer& offer) { return std::ranges::count(offer.languages, code) > 0; });
  return found == offers.end() ? nullptr : &*found;
}

std::string Services::model_for(const std::vector<std::string>& languages) const {
  const Offer* offer = languages.empty() ? nullptr : first_with(recognizers_, languages.front());
  return offer == nullptr ? "" : offer->name;
}

Voice Services::voice(const Field& wanted) const {
  const std::string name = wanted["name"].text_or("");
  const std::string language = wanted["language"].text_or("");
  const std::string speaker = wanted["speaker"].text_or("");
  const auto named = std::ranges::find(voices_, name, &Offer::name);
  const Offer* offer = named == voices_.end() ? nullptr : &*named;
  if (name.empty() && !language.empty()) {
    offer = first_with(voices_, language);
    wanted["language"].expect(offer != nullptr, "a language that one of the voices speaks");
  }
  if (offer == nullptr) {
    return speaker.empty() ? runtime_.voice("", {.preset = name}, kNoOwner)
                           : runtime_.voice(name, {.preset = speaker}, kNoOwner);
  }
  VoiceOptions options{.preset = speaker.empty() ? offer->preset : speaker};
  if (offer->languages.size() > 1) options.language = language_code_of(language).value_or("");
  return runtime_.voice(offer->model, options, kNoOwner);
}

}  // namespace myna::server::wyoming
