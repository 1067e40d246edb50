#include "asr/whisper/decoding/search.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "asr/compression_ratio.h"
#include "asr/whisper/decoding/text_checks.h"
#include "core/error.h"

namespace myna {
namespace {

constexpr int kTokensBetweenLoopChecks = 8;

float log_add(float a, float b) {
  const float larger = std::max(a, b);
  return std::isinf(larger) ? larger : larger + std::log1p(std::exp(std::min(a, b) - larger));
}

float uniform(std::mt19937_64& random) { return static_cast<float>(random() >> 40) * 0x1p-24F; }

}  // namespace

Search::Search(WhisperRecordingState& recording, SearchPlan plan, const std::shared_ptr<KvCache>& texts)
    : recording_(recording),
      plan_(std::move(plan)),
      width_(sampling() ? recording.options().search.best_of : recording.options().search.beam_size),
      random_(plan_.seed),
      live_{{.rules = recording.rules().start()}},
      caches_{KvSequence(texts)} {
  const int context = recording.model().config.text_context;
  max_tokens_ = std::min(context / 2, context - static_cast<int>(plan_.opening.size()));
}

void Search::ask(Ops& ops, DecodingStep& step) {
  first_query_ = step.queries();
  if (started_) {
    std::vector<KvSequence> inherited;
    inherited.reserve(live_.size());
    for (const Hypothesis& hypothesis : live_) inherited.push_back(caches_[hypothesis.parent]);
    caches_ = std::move(inherited);
    for (int index = 0; Hypothesis& hypothesis : live_) {
      hypothesis.parent = index++;
      const int row = step.batch().add_text(ops, std::span(hypothesis.text.tokens).last(1), caches_[hypothesis.parent]);
      ask_next_token(step, hypothesis, step.want_logits(row));
    }
    return;
  }
  const Vocabulary& vocabulary = recording_.model().vocabulary;
  const std::vector<int>& opening = plan_.opening;
  const int first_row = step.batch().add_text(ops, opening, caches_.front());
  const int start =
      step.want_logits(first_row + static_cast<int>(std::ranges::find(opening, vocabulary.start) - opening.begin()));
  step.ask({.row = start, .begin = vocabulary.no_speech, .end = vocabulary.no_speech + 1});
  step.ask({.row = start, .end = recording_.model().config.vocabulary_size});
  const int last = step.want_logits(first_row + static_cast<int>(opening.size()) - 1);
  for (int draw = 0; draw < draws(); ++draw) ask_next_token(step, live_.front(), last);
}

// Text and times are asked about apart, because the rule that chooses between them compares the two.
void Search::ask_next_token(DecodingStep& step, const Hypothesis& hypothesis, int row) {
  TokenRules::Allowed allowed;
  try {
    allowed = recording_.rules().allowed(hypothesis.rules, plan_.window_samples);
  } catch (const Error& error) {
    recording_.warn(error.what());  // A grammar past its limits ends this text, and not the step that others share.
  }
  const int top = sampling() || width_ == 1 ? 1 : width_ + 1;  // One may be the end token, which frees its beam.
  const auto query = [&](TokenRange range) {
    return LogitQuery{.row = row,
                      .begin = range.begin,
                      .end = range.end,
                      .top = top,
                      .temperature = plan_.temperature,
                      .uniform = uniform(random_)};
  };
  step.ask(query(allowed.text), allowed.mask);
  step.ask(query(allowed.times));
  if (!hypothesis.rules.awaits_text()) return;
  const std::span<const std::uint32_t> notes = recording_.rules().sound_notes();
  step.ask({.row = row, .end = 32 * static_cast<int>(notes.size())}, notes);
}

void Search::advance(const DecodingStep& step) {
  int query = first_query_;
  if (!started_) {
    const float probability = std::exp(step.answer(query).log_total - step.answer(query + 1).log_total);
    saw_damage_ = std::isnan(probability);
    no_speech_probability_ = saw_damage_ ? 1 : probability;
    query += 2;
  }
  extensions_.clear();
  for (int parent = 0; parent < std::ssize(live_); ++parent) {
    for (int draw = 0; draw < draws(); ++draw) {
      const LogitSummary& text = step.answer(query++);
      const LogitSummary& times = step.answer(query++);
      const float notes = live_[parent].rules.awaits_text() ? step.answer(query++).log_total : LogitSummary().log_total;
      add_extensions(parent, text, times, notes);
    }
  }
  started_ = true;
  if (!extensions_.empty()) extend();

  const bool enough = std::ssize(finished_) >= width_;
  if (!live_.empty() && (enough || extensions_.empty() || live_.front().rules.count >= max_tokens_ || is_looping())) {
    for (Hypothesis& hypothesis : live_) {
      if (std::ssize(finished_) < width_) finished_.push_back(std::move(hypothesis.text));
    }
    live_.clear();
  }
}

void Search::add_extensions(int parent, const LogitSummary& text, const LogitSummary& times, float note_log_total) {
  // A time is taken whenever all times together are likelier than any one piece of text.
  const bool time_is_due = times.log_total > text.top.front().logit;
  const float log_total = time_is_due ? times.log_total : log_add(text.log_total, times.log_total);
  const auto add = [&](Candidate candidate) {
    const float log_probability = candidate.logit - log_total;
    if (candidate.token >= 0)
      extensions_.push_back({parent, candidate.token, log_probability,
                             live_[parent].text.log_probability + log_probability, note_log_total - text.log_total});
  };
  if (sampling()) {
    const float time_share =
        std::exp(times.tempered_log_total - log_add(text.tempered_log_total, times.tempered_log_total));
    return add(time_is_due || uniform(random_) < time_share ? times.drawn : text.drawn);
  }
  std::ranges::for_each(times.top, add);
  if (!time_is_due) std::ranges::for_each(text.top, add);
}

void Search::extend() {
  if (!sampling()) {
    std::ranges::sort(extensions_, {},
                      [](const Extension& one) { return std::tuple(-one.total, one.parent, one.token); });
  }
  std::vector<Hypothesis> next;
  for (const Extension& extension : extensions_) {
    if (std::ssize(next) == width_ || std::ssize(finished_) == width_) break;
    Hypothesis child = live_[extension.parent];
    child.text.log_probability = extension.total;
    if (extension.token == recording_.model().vocabulary.end) {
      child.text.ended = true;
      finished_.push_back(std::move(child.text));
    } else {
      child.text.tokens.push_back(extension.token);
      child.text.log_probabilities.push_back(extension.log_probability);
      child.text.note_log_odds.push_back(extension.note_log_odds);
      child.rules = recording_.rules().advance(std::move(child.rules), extension.token);
      next.push_back(std::move(child));
    }
  }
  live_ = std::move(next);
}

bool Search::is_looping() const {
  const int count = live_.front().rules.count;
  if (count < plan_.loops_from || count % kTokensBetweenLoopChecks != 0) return false;
  return std::ranges::all_of(live_, [this](const Hypothesis& hypothesis) {
    return compression_ratio(recording_.model().vocabulary.decode(hypothesis.text.tokens)) >
           recording_.options().search.max_compression_ratio;
  });
}

int Search::samples_covered() const {
  constexpr int kTokenSamples = kSpeechRate / 5;  // Of fast speech. It keeps the estimate moving within a long run.
  if (live_.empty()) return plan_.window_samples;
  const TokenRules::State& state = live_.front().rules;
  return std::max(state.count * kTokenSamples, recording_.model().vocabulary.time_in_samples(state.last_time));
}

// A loop grows ever more probable, so a text that was cut short never beats one that ended.
Decoded Search::best() const {
  Decoded best = *std::ranges::max_element(finished_, {}, [](const Decoded& text) {
    return std::pair(text.ended,
                     text.log_probability / static_cast<float>(std::max<std::size_t>(1, text.tokens.size())));
  });
  best.no_speech_probability = no_speech_probability_;
  best.temperature = plan_.temperature;
  return best;
}

}  // namespace myna
