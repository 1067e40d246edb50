#include "asr/parakeet/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "asr/parakeet/languages.h"

namespace myna {
namespace {

// A hypothesis this many nats behind the best is dropped, so the beam is narrow where the model is sure.
constexpr float kBeamDepth = 8;

// A foreign token loses this many nats. It is not forbidden, because names and quotations are foreign too, and
// because a model that is denied what it hears writes nothing or invents.
constexpr float kForeignPenalty = 5;

// Every token costs probability, so a beam would rather pass over unclear speech than write it. This offsets that.
constexpr float kTokenBonus = 0.1F;

// The order of one hypothesis's queries. A query for native tokens follows if there is a language, and one for hotwords
// if there are any.
enum Query : std::uint8_t { durations, text_tokens, blank, first_optional };

float log_sum(float a, float b) { return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))); }

std::span<const Candidate> found_in(const LogitSummary& summary) {
  return {summary.top.begin(), std::ranges::find(summary.top, -1, &Candidate::token)};
}

}  // namespace

TokenBias::TokenBias(const ParakeetVocabulary& vocabulary, std::string_view hotword_list,
                     std::span<const std::string> languages)
    : vocabulary(vocabulary), hotwords(hotword_list, vocabulary) {
  if (languages.empty()) return;
  foreign = foreign_tokens(vocabulary, languages);
  native = vocabulary.tokens_where([this](int token) { return !foreign[token]; });
}

int TransducerStep::row_for(Text text) {
  if (text == Text{kEmptyText, kNoToken}) return kEmptyText;
  const auto index = std::ranges::find(texts, text) - texts.begin();
  if (index == std::ssize(texts)) texts.push_back(text);
  return kEmptyText + 1 + static_cast<int>(index);
}

TransducerSearch::TransducerSearch(const ParakeetConfig& config, TokenBias& bias, RowRange frames, int width)
    : config_(config), bias_(bias), frames_(frames), width_(width) {}

int TransducerSearch::earliest_frame() const { return std::ranges::min(beam_, {}, &Hypothesis::frame).frame; }

void TransducerSearch::ask(TransducerStep& step) {
  const int frame = earliest_frame();
  for (Hypothesis& hypothesis : beam_) {
    hypothesis.text = {step.row_for(hypothesis.text), TransducerStep::kNoToken};
    hypothesis.first_query = -1;
    if (hypothesis.frame == frame) ask_about(hypothesis, step);
  }
}

void TransducerSearch::ask_about(Hypothesis& hypothesis, TransducerStep& step) {
  const auto row = static_cast<int>(step.logit_frames.size());
  step.logit_frames.push_back(frames_.first_row + hypothesis.frame);
  step.logit_texts.push_back(hypothesis.text.first);
  hypothesis.first_query = static_cast<int>(step.queries.size());
  step.queries.push_back({.row = row, .begin = config_.first_duration(), .end = config_.logit_count(), .top = width_});
  step.queries.push_back({.row = row, .end = config_.blank(), .top = width_});
  step.queries.push_back({.row = row, .begin = config_.blank(), .end = config_.blank() + 1});
  const auto ask_among = [&](const TokenSet& tokens) {
    step.queries.push_back(
        {.row = row, .end = config_.blank(), .mask = static_cast<int>(step.masks.size()), .top = width_});
    step.masks.insert(step.masks.end(), tokens.begin(), tokens.end());
  };
  if (!bias_.native.empty()) ask_among(bias_.native);
  if (!bias_.hotwords.empty()) ask_among(bias_.hotwords.continuations(hypothesis.hotword_node));
}

void TransducerSearch::advance(std::span<const LogitSummary> answers) {
  const std::size_t count = first_optional + int{!bias_.native.empty()} + int{!bias_.hotwords.empty()};
  std::vector<Hypothesis> next;
  for (const Hypothesis& hypothesis : beam_) {
    if (hypothesis.first_query < 0) {
      next.push_back(hypothesis);
    } else {
      extend(hypothesis, answers.subspan(hypothesis.first_query, count), next);
    }
  }
  if (next.empty()) {
    // No logit was finite, which only damaged weights cause. The text ends here.
    next.push_back(beam_.front());
    next.back().frame = frames_.rows;
  }
  keep_best(std::move(next));
}

// What the foreign tokens lose goes to the other text tokens. If the blank gained too, words would be dropped.
std::vector<TransducerSearch::Choice> TransducerSearch::choices_in(std::span<const LogitSummary> answers) const {
  const float text_total = answers[text_tokens].log_total;
  const float total = log_sum(text_total, answers[blank].log_total);
  float gain = 0;
  if (!bias_.native.empty()) {
    const float native_share = std::min(1.0F, std::exp(answers[first_optional].log_total - text_total));
    gain = -std::log(native_share + (1 - native_share) * std::exp(-kForeignPenalty));
  }
  std::vector<Choice> choices;
  for (const LogitSummary& answer : answers.subspan(text_tokens)) {
    for (const auto [token, logit] : found_in(answer)) {
      if (std::ranges::find(choices, token, &Choice::token) != choices.end()) continue;
      float score = logit - total;
      if (token != config_.blank())
        score += gain - (!bias_.foreign.empty() && bias_.foreign[token] ? kForeignPenalty : 0);
      if (std::isfinite(score)) choices.push_back({token, logit - total, score});
    }
  }
  return choices;
}

void TransducerSearch::extend(const Hypothesis& parent, std::span<const LogitSummary> answers,
                              std::vector<Hypothesis>& next) const {
  for (const Choice& choice : choices_in(answers)) {
    const bool is_blank = choice.token == config_.blank();
    // Once a text has passed over a word, passing over the rest is cheap, so that is no alternative to a likelier
    // token.
    if (is_blank && answers[blank].log_total < answers[text_tokens].top[0].logit) continue;
    Hypothesis child = parent;
    child.score += choice.score;
    if (!is_blank) {
      const auto [node, bonus] = bias_.hotwords.follow(parent.hotword_node, bias_.vocabulary.piece(choice.token));
      child.score += bonus + (width_ > 1 ? kTokenBonus : 0);
      child.hotword_node = node;
      child.text.second = choice.token;
      child.hash = (std::rotl(parent.hash, 23) ^ (choice.token + 1U)) * 0x9E3779B97F4A7C15;
    }
    for (const auto [index, logit] : found_in(answers[durations])) {
      const bool must_move = is_blank || parent.symbols + 1 >= config_.max_symbols;
      const int frames = std::max(config_.durations[index - config_.first_duration()], int{must_move});
      Hypothesis& timed = next.emplace_back(child);
      timed.score += logit - answers[durations].log_total;
      timed.frame = std::min(parent.frame + frames, frames_.rows);
      timed.symbols = frames == 0 ? parent.symbols + 1 : 0;
      if (!is_blank) timed.emitted = {choice.token, parent.frame, timed.frame - parent.frame, choice.log_probability};
      if (timed.frame == frames_.rows)
        timed.score -= bias_.hotwords.unearned(std::exchange(timed.hotword_node, HotwordTree::kRoot));
    }
  }
}

// A merged hypothesis has the probability of all its alignments, and the times of the best.
void TransducerSearch::keep_best(std::vector<Hypothesis> candidates) {
  const auto sort = [](std::vector<Hypothesis>& all) { std::ranges::sort(all, std::greater(), &Hypothesis::score); };
  sort(candidates);
  beam_.clear();
  for (const Hypothesis& candidate : candidates) {
    if (candidate.score < candidates.front().score - kBeamDepth) break;
    const auto same = std::ranges::find_if(
        beam_, [&](const Hypothesis& kept) { return kept.hash == candidate.hash && kept.frame == candidate.frame; });
    if (same == beam_.end()) {
      beam_.push_back(candidate);
    } else {
      same->score = log_sum(same->score, candidate.score);
    }
  }
  sort(beam_);
  beam_.resize(std::min<std::size_t>(beam_.size(), width_));
  for (Hypothesis& hypothesis : beam_) {
    if (!hypothesis.emitted) continue;
    history_.push_back({*hypothesis.emitted, hypothesis.last});
    hypothesis.last = static_cast<int>(history_.size()) - 1;
    hypothesis.emitted.reset();
  }
}

std::vector<EmittedToken> TransducerSearch::best() const {
  std::vector<EmittedToken> tokens;
  for (int entry = beam_.front().last; entry >= 0; entry = history_[entry].previous)
    tokens.push_back(history_[entry].token);
  std::ranges::reverse(tokens);
  return tokens;
}

}  // namespace myna
