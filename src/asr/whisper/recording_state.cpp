#include "asr/whisper/recording_state.h"

#include <algorithm>

#include "asr/whisper/job.h"
#include "asr/whisper/language_tokens.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

void append_last(std::vector<int>& to, std::span<const int> tokens, std::ptrdiff_t count) {
  to.insert(to.end(), tokens.end() - std::clamp<std::ptrdiff_t>(count, 0, std::ssize(tokens)), tokens.end());
}

}  // namespace

WhisperRecordingState::WhisperRecordingState(const Whisper& model, TranscribeOptions given)
    : RecordingState(model.abilities(), std::move(given)),
      model_(model),
      rules_(model.vocabulary, options()),
      language_detector_(model, options().languages, options().language_per_stretch) {
  if (options().translate && model.config.multilingual() && model.config.decoder_layers < model.config.encoder_layers)
    warn("turbo and distilled models were not trained to translate");
  hotwords_ =
      encode_hint("the list of hotwords", options().hotwords, context_room() / (options().prompt.empty() ? 1 : 2));
  prompt_ = encode_hint("the prompt", options().prompt, context_room() - static_cast<int>(hotwords_.size()));
  if (!options().vad && !options().carry_prompt) history_ = prompt_;
}

std::shared_ptr<WindowJob> WhisperRecordingState::make_job(Window window, WindowKind kind) {
  using enum WhisperJob::Role;
  return std::make_shared<WhisperJob>(std::static_pointer_cast<WhisperRecordingState>(shared_from_this()),
                                      std::move(window),
                                      kind == WindowKind::complete ? first
                                      : kind == WindowKind::guess  ? guess
                                                                   : glance);
}

std::vector<int> WhisperRecordingState::encode_hint(std::string_view what, const std::string& text, int room) {
  if (trim(text).empty()) return {};
  // These bytes hold far more tokens than there is room for, and tokenizing the rest would only hold up other jobs.
  constexpr std::size_t kLongestTail = 16384;
  std::string_view tail = trim(text);
  if (tail.size() > kLongestTail) tail.remove_prefix(tail.size() - kLongestTail);
  std::vector<int> tokens = model_.vocabulary.encode(fmt::format(" {}", valid_utf8(tail)));
  if (std::ssize(tokens) > room) {
    warn(fmt::format("{} is too long; only the last {} tokens are used", what, room));
    tokens.erase(tokens.begin(), tokens.end() - room);
  }
  return tokens;
}

int WhisperRecordingState::window_capacity() const {
  return (options().audio_context > 0 ? options().audio_context : model_.config.audio_context) *
         WhisperConfig::kFrameSamples;
}

int WhisperRecordingState::search_width() const {
  return std::max(options().search.beam_size, options().search.best_of);
}

std::optional<int> WhisperRecordingState::given_language() const {
  return options().languages.size() == 1 ? std::optional(whisper_language_index(options().languages.front()))
                                         : std::nullopt;
}

LanguageDetector::Decision WhisperRecordingState::decide_language(const LanguageScores& scores) {
  const LanguageDetector::Decision decision = language_detector_.decide(scores);
  update_language();
  return decision;
}

void WhisperRecordingState::withdraw_language(const LanguageDetector::Decision& decision) {
  language_detector_.withdraw(decision);
  update_language();
}

void WhisperRecordingState::update_language() {
  const auto& [language, seconds, evidence] = language_detector_.main();
  if (seconds == 0) return set_language("", 0);
  set_language(std::string(whisper_languages()[language]), static_cast<float>(evidence / seconds));
}

std::vector<int> WhisperRecordingState::opening(int language, bool with_context, bool with_times) const {
  const Vocabulary& vocabulary = model_.vocabulary;
  std::vector<int> tokens;
  if (with_context) {
    tokens = hotwords_;
    if (options().vad || options().carry_prompt) append_last(tokens, prompt_, std::ssize(prompt_));
    append_last(tokens, history_, context_room() - std::ssize(tokens));
    if (!tokens.empty()) tokens.insert(tokens.begin(), vocabulary.previous);
  }
  tokens.push_back(vocabulary.start);
  if (model_.config.multilingual()) {
    tokens.push_back(vocabulary.first_language + language);
    tokens.push_back(options().translate ? vocabulary.translate : vocabulary.transcribe);
  }
  if (!with_times) tokens.push_back(vocabulary.no_times);
  return tokens;
}

void WhisperRecordingState::remember(std::span<const int> tokens) {
  history_.insert(history_.end(), tokens.begin(), tokens.end());
  const int kept = std::min(options().max_context, context_room());
  if (std::ssize(history_) > kept) history_.erase(history_.begin(), history_.end() - kept);
}

}  // namespace myna
