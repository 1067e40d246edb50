#include "asr/whisper/recording_state.h"

#include <algorithm>
#include <cmath>

#include "asr/whisper/job.h"
#include "asr/whisper/language_tokens.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

// A word or two cannot settle a language. Evidence is seconds of speech times their probability.
constexpr float kLikelyLanguage = 0.5F;
constexpr double kSettlingSeconds = 6;

void append_last(std::vector<int>& to, std::span<const int> tokens, std::ptrdiff_t count) {
  to.insert(to.end(), tokens.end() - std::clamp<std::ptrdiff_t>(count, 0, std::ssize(tokens)), tokens.end());
}

}  // namespace

WhisperRecordingState::WhisperRecordingState(const Whisper& model, TranscribeOptions given)
    : RecordingState(model.abilities(), std::move(given)), model_(model), rules_(model.vocabulary, options()) {
  if (options().translate && model.config.multilingual() && model.config.decoder_layers < model.config.encoder_layers)
    warn("turbo and distilled models were not trained to translate");
  settled_ = !language().empty();
  language_mask_.assign(divide_up(model.vocabulary.translate, 32), options().languages.empty() ? ~0U : 0U);
  for (const std::string& code : options().languages)
    set_allowed(language_mask_, model.vocabulary.first_language + whisper_language_index(code), true);
  hotwords_ =
      encode_hint("the list of hotwords", options().hotwords, context_room() / (options().prompt.empty() ? 1 : 2));
  prompt_ = encode_hint("the prompt", options().prompt, context_room() - static_cast<int>(hotwords_.size()));
  if (!options().vad && !options().carry_prompt) history_ = prompt_;
}

std::shared_ptr<WindowJob> WhisperRecordingState::make_job(Window window, WindowKind kind) {
  return std::make_shared<WhisperJob>(std::static_pointer_cast<WhisperRecordingState>(shared_from_this()),
                                      std::move(window),
                                      kind == WindowKind::guess ? WhisperJob::Role::guess : WhisperJob::Role::first);
}

std::vector<int> WhisperRecordingState::encode_hint(std::string_view what, const std::string& text, int room) {
  if (trim(text).empty()) return {};
  std::vector<int> tokens = model_.vocabulary.encode(fmt::format(" {}", trim(text)));
  if (std::ssize(tokens) > room) {
    warn(fmt::format("{} has {} tokens; only the last {} are used", what, tokens.size(), room));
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

int WhisperRecordingState::detect_language(Ops& ops, const KvSequence& audio, double seconds,
                                           const std::shared_ptr<KvCache>& texts) {
  if (settled_) return main_language();
  const Vocabulary& vocabulary = model_.vocabulary;
  const ScratchScope scratch(ops);
  KvSequence text(texts);
  DecoderBatch batch;
  batch.add_text(ops, std::array{vocabulary.start}, text);
  batch.add_audio(audio);
  const Tensor logits = model_.decoder.logits(ops, model_.decoder(ops, batch));
  const std::array query{LogitQuery{.begin = vocabulary.first_language, .end = vocabulary.translate, .mask = 0}};
  std::vector<LogitSummary> summary;
  ops.download_table(ops.summarize(logits, ops.upload_table(query), ops.upload_table(language_mask_)), summary);

  const Candidate best = summary.front().top.front();
  const int index = std::max(0, best.token - vocabulary.first_language);
  const float probability = std::exp(best.logit - summary.front().log_total);
  const double evidence = probability * seconds;
  if (evidence > language_evidence_) {
    set_language(std::string(whisper_languages()[index]), probability);
    language_evidence_ = evidence;
  }
  settled_ = !options().language_per_stretch && language_probability() >= kLikelyLanguage &&
             language_evidence_ >= kSettlingSeconds;
  return probability >= kLikelyLanguage && evidence >= 1 ? index : main_language();
}

int WhisperRecordingState::main_language() const { return language().empty() ? 0 : whisper_language_index(language()); }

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
