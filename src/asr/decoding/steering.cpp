#include "asr/decoding/steering.h"

#include <algorithm>
#include <cmath>

#include "asr/whisper/languages.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr int kLeastAudioContext = 50;
constexpr float kLeastTemperatureStep = 0.05F;

// A word or two cannot settle a language. Evidence is seconds of speech times their probability.
constexpr float kLikelyLanguage = 0.5F;
constexpr double kSettlingSeconds = 6;

TranscribeOptions checked(TranscribeOptions options) {
  const SearchOptions& search = options.search;
  constexpr int kMaxWidth = TranscribeOptions::kMaxSearchWidth;
  require(search.beam_size >= 1 && search.beam_size <= kMaxWidth, "the beam size is {}, expected 1 to {}",
          search.beam_size, kMaxWidth);
  require(search.best_of >= 1 && search.best_of <= kMaxWidth, "best-of is {}, expected 1 to {}", search.best_of,
          kMaxWidth);
  require(search.temperature >= 0 && search.temperature <= 2, "the temperature is {}, expected 0 to 2",
          search.temperature);
  require(search.temperature_step == 0 || search.temperature_step >= kLeastTemperatureStep,
          "the temperature step is {}, expected 0 or at least {}", search.temperature_step, kLeastTemperatureStep);
  require(options.audio_context == 0 ||
              (options.audio_context >= kLeastAudioContext && options.audio_context <= TranscribeOptions::kFullContext),
          "the audio context is {}, expected 0 or {} to {}", options.audio_context, kLeastAudioContext,
          TranscribeOptions::kFullContext);
  require(options.max_context >= 0, "the text context is {}, expected 0 or more", options.max_context);
  return options;
}

void append_last(std::vector<int>& to, std::span<const int> tokens, std::ptrdiff_t count) {
  to.insert(to.end(), tokens.end() - std::clamp<std::ptrdiff_t>(count, 0, std::ssize(tokens)), tokens.end());
}

}  // namespace

Steering::Steering(const Whisper& model, TranscribeOptions options)
    : model_(model), options_(checked(std::move(options))), rules_(model.vocabulary, options_) {
  choose_languages();
  hotwords_ =
      encode_hint("the list of hotwords", options_.hotwords, context_room() / (options_.prompt.empty() ? 1 : 2));
  prompt_ = encode_hint("the prompt", options_.prompt, context_room() - static_cast<int>(hotwords_.size()));
  if (!options_.vad && !options_.carry_prompt) history_ = prompt_;
}

void Steering::choose_languages() {
  const Vocabulary& vocabulary = model_.vocabulary;
  std::vector<int> allowed;
  for (const std::string& name : options_.languages) {
    const int index = language_index(name).value_or(-1);
    require(index >= 0 && index < vocabulary.languages(), "this model does not know the language '{}'", name);
    allowed.push_back(index);
  }
  if (!model_.config.multilingual()) {
    require(allowed.empty() || std::ranges::count(allowed, 0) > 0, "this model knows only English, not '{}'",
            allowed.empty() ? "" : options_.languages.front());
    if (options_.translate) warn("this model knows only English, so it cannot translate");
    allowed = {0};
  } else if (options_.translate && model_.config.decoder_layers < model_.config.encoder_layers) {
    warn("turbo and distilled models were not trained to translate");
  }
  if (allowed.size() == 1) {
    language_ = allowed.front();
    language_probability_ = 1;
    settled_ = true;
  }
  language_mask_.assign(divide_up(vocabulary.translate, 32), allowed.empty() ? ~0U : 0U);
  for (const int index : allowed) set_allowed(language_mask_, vocabulary.first_language + index, true);
}

std::vector<int> Steering::encode_hint(std::string_view what, const std::string& text, int room) {
  if (trim(text).empty()) return {};
  std::vector<int> tokens = model_.vocabulary.encode(fmt::format(" {}", trim(text)));
  if (std::ssize(tokens) > room) {
    warn(fmt::format("{} has {} tokens; only the last {} are used", what, tokens.size(), room));
    tokens.erase(tokens.begin(), tokens.end() - room);
  }
  return tokens;
}

int Steering::window_capacity() const {
  return (options_.audio_context > 0 ? options_.audio_context : model_.config.audio_context) *
         WhisperConfig::kFrameSamples;
}

int Steering::search_width() const { return std::max(options_.search.beam_size, options_.search.best_of); }

int Steering::language(Ops& ops, const KvSequence& audio, double seconds, const std::shared_ptr<KvCache>& texts) {
  if (settled_) return language_.value_or(0);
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
    language_ = index;
    language_probability_ = probability;
    language_evidence_ = evidence;
  }
  settled_ = !options_.language_per_stretch && language_probability_ >= kLikelyLanguage &&
             language_evidence_ >= kSettlingSeconds;
  return probability >= kLikelyLanguage && evidence >= 1 ? index : language_.value_or(0);
}

std::string Steering::recording_language() const { return language_ ? std::string(language_code(*language_)) : ""; }

std::vector<int> Steering::opening(int language, bool with_context, bool with_times) const {
  const Vocabulary& vocabulary = model_.vocabulary;
  std::vector<int> tokens;
  if (with_context) {
    tokens = hotwords_;
    if (options_.vad || options_.carry_prompt) append_last(tokens, prompt_, std::ssize(prompt_));
    append_last(tokens, history_, context_room() - std::ssize(tokens));
    if (!tokens.empty()) tokens.insert(tokens.begin(), vocabulary.previous);
  }
  tokens.push_back(vocabulary.start);
  if (model_.config.multilingual()) {
    tokens.push_back(vocabulary.first_language + language);
    tokens.push_back(options_.translate ? vocabulary.translate : vocabulary.transcribe);
  }
  if (!with_times) tokens.push_back(vocabulary.no_times);
  return tokens;
}

void Steering::remember(std::span<const int> tokens) {
  history_.insert(history_.end(), tokens.begin(), tokens.end());
  const int kept = std::min(options_.max_context, context_room());
  if (std::ssize(history_) > kept) history_.erase(history_.begin(), history_.end() - kept);
}

void Steering::warn(const std::string& message) {
  if (std::ranges::find(warnings_, message) == warnings_.end()) warnings_.push_back(message);
}

std::vector<std::string> Steering::take_warnings() {
  const auto first = static_cast<std::ptrdiff_t>(std::exchange(warnings_taken_, warnings_.size()));
  return {warnings_.begin() + first, warnings_.end()};
}

}  // namespace myna
