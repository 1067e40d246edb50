#include "asr/parakeet/recording_state.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "asr/parakeet/job.h"
#include "asr/parakeet/languages.h"
#include "core/error.h"

namespace myna {
namespace {

// How much better a text must fit another language before it is taken to be in that one.
constexpr float kClearLead = 5;

// A transducer makes one attempt at a window, and encodes just the samples that it is given.
void refuse_whisper_options(const TranscribeOptions& options) {
  const SearchOptions& search = options.search;
  const SearchOptions usual;
  require(search.temperature == 0, "this model does not sample, so its temperature must be 0, not {}",
          search.temperature);
  require(search.max_compression_ratio == usual.max_compression_ratio &&
              search.min_log_probability == usual.min_log_probability && search.min_entropy == usual.min_entropy,
          "this model never decodes a window again, so it takes no threshold for that");
  require(search.no_speech_threshold == usual.no_speech_threshold,
          "this model has no no-speech probability, so it takes no threshold for one");
  require(options.audio_context == 0, "this model takes no audio context, because it never pads a window");
}

// The model hears words at the edge of a window less well than Whisper does, so by default it gets more round them.
TranscribeOptions with_wider_padding(TranscribeOptions options) {
  if (options.vad && options.vad->padding == kTranscriptionVad.padding) options.vad->padding = 0.6;
  return options;
}

}  // namespace

ParakeetRecordingState::ParakeetRecordingState(const Parakeet& model, const TranscribeOptions& options)
    : RecordingState(model.abilities(), with_wider_padding(options)),
      model_(model),
      bias_(model.vocabulary(), options.hotwords, this->options().languages),
      candidates_(this->options().languages.empty() ? model.abilities().languages : this->options().languages),
      evidence_(candidates_.size()) {
  refuse_whisper_options(options);
}

std::shared_ptr<WindowJob> ParakeetRecordingState::make_job(Window window, WindowKind kind) {
  return std::make_shared<ParakeetJob>(std::static_pointer_cast<ParakeetRecordingState>(shared_from_this()),
                                       std::move(window), kind);
}

std::string ParakeetRecordingState::note_language(std::string_view text) {
  const std::vector<float> own = language_evidence(text, candidates_);
  if (!options().languages.empty()) warn_of_drift(text, std::ranges::max(own));
  std::ranges::transform(evidence_, own, evidence_.begin(), std::plus());

  const auto main = std::ranges::max_element(evidence_) - evidence_.begin();
  float total = 0;
  for (const float other : evidence_) total += std::exp(other - evidence_[main]);
  set_language(candidates_[main], 1 / total);

  const auto best = std::ranges::max_element(own) - own.begin();
  return candidates_[own[best] - own[main] >= kClearLead ? best : main];
}

void ParakeetRecordingState::warn_of_drift(std::string_view text, float evidence_for_wanted) {
  const std::vector<std::string>& all = model_.abilities().languages;
  const std::vector<float> evidence = language_evidence(text, all);
  const auto best = std::ranges::max_element(evidence);
  if (*best - evidence_for_wanted < 2 * kClearLead) return;
  warn(
      fmt::format("some text came out in another language ({}); Parakeet can only be steered towards a language, "
                  "whereas Whisper keeps to one",
                  all[best - evidence.begin()]));
}

}  // namespace myna
