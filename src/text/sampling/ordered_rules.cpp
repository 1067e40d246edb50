#include "text/sampling/ordered_rules.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace myna {
namespace {

constexpr float kNoFloor = -std::numeric_limits<float>::infinity();

bool is_penalty(SamplingRule rule) { return rule == SamplingRule::penalties || rule == SamplingRule::dry; }

}  // namespace

OrderedRules::OrderedRules(const SamplingOptions& options, Penalties& penalties, LogitRow& row)
    : options_(options),
      penalties_(penalties),
      row_(row),
      most_surprise_(2.0 * options.mirostat_tau),
      mean_probability_(options.adaptive_target) {}

int OrderedRules::sample(std::span<const float> logits, std::span<const std::uint32_t> mask, Luck luck) {
  const std::span<float> row = row_.load(logits, mask);
  penalties_.apply_bias(row);
  Rules rules = options_.samplers;
  for (; !rules.empty() && is_penalty(rules.front()); rules = rules.subspan(1)) penalize(rules.front(), row);
  row_.index();
  for (const SamplingRule rule : gather(rules)) apply(rule, row, luck.applies_xtc);

  const double total = candidates_.weigh();
  probabilities_.clear();
  for (const RankedToken& candidate : candidates_.tokens) probabilities_.push_back(candidate.weight / total);
  if (options_.is_active(SamplingRule::adaptive_p)) favour_target();
  const RankedToken& drawn = candidates_.draw(1, luck.share);
  sampled_probability_ = probabilities_[&drawn - candidates_.tokens.data()];
  return sampled_ = drawn.token;
}

void OrderedRules::accept(int token) {
  if (std::exchange(sampled_, -1) != token) return;
  if (options_.mirostat != 0)
    most_surprise_ -= options_.mirostat_eta * (-std::log2(sampled_probability_) - options_.mirostat_tau);
  mean_probability_ = std::lerp(sampled_probability_, mean_probability_, double{options_.adaptive_decay});
}

// Lists the candidates, and returns the rules that are still to apply. Listing a whole vocabulary is slow, so the row
// answers for the first rule where it can.
OrderedRules::Rules OrderedRules::gather(Rules rules) {
  if (options_.mirostat != 0) {
    gather_for_mirostat();
    return rules;
  }
  const auto starts_with = [rules](SamplingRule rule) { return !rules.empty() && rules.front() == rule; };
  if (starts_with(SamplingRule::top_n_sigma)) {
    row_.gather(row_.max() - options_.top_n_sigma * row_.deviation(), candidates_.tokens);
    return rules.subspan(1);
  }
  float floor = kNoFloor;
  if (starts_with(SamplingRule::top_k)) floor = row_.floor_for(options_.top_k);
  if (starts_with(SamplingRule::min_p))
    floor = std::min(row_.max() + std::log(options_.min_p), row_.floor_for(std::max(options_.min_keep, 1)));
  row_.gather(floor, candidates_.tokens);
  return rules;
}

void OrderedRules::apply(SamplingRule rule, std::span<float> row, bool applies_xtc) {
  const float max = candidates_.likeliest().logit;
  const int at_least = options_.min_keep;
  switch (rule) {
    case SamplingRule::penalties:
    case SamplingRule::dry:  // These work by token, so the candidates go back to their places in the row.
      for (const RankedToken& candidate : candidates_.tokens) row[candidate.token] = candidate.logit;
      penalize(rule, row);
      for (RankedToken& candidate : candidates_.tokens) candidate.logit = row[candidate.token];
      break;
    case SamplingRule::top_n_sigma:
      candidates_.keep_reaching(max - options_.top_n_sigma * candidates_.deviation());
      break;
    case SamplingRule::top_k: candidates_.keep_top(options_.top_k); break;
    case SamplingRule::typical_p: candidates_.keep_typical(options_.typical_p, at_least); break;
    case SamplingRule::top_p: candidates_.keep_likeliest(options_.top_p * candidates_.weigh(), at_least); break;
    case SamplingRule::min_p: candidates_.keep_reaching(max + std::log(options_.min_p), at_least); break;
    case SamplingRule::xtc:
      if (applies_xtc) candidates_.exclude_top_choices(options_.xtc_threshold, at_least);
      break;
    case SamplingRule::temperature: candidates_.apply_temperature(temperature()); break;
    case SamplingRule::adaptive_p: break;  // It follows all the others.
  }
}

void OrderedRules::penalize(SamplingRule rule, std::span<float> row) {
  rule == SamplingRule::dry ? penalties_.apply_dry(row) : penalties_.apply_counts(row);
}

float OrderedRules::temperature() {
  if (options_.dynatemp_range == 0) return options_.temperature;
  const double coldest = std::max(options_.temperature - options_.dynatemp_range, 0.0F);
  const double hottest = options_.temperature + options_.dynatemp_range;
  const double doubt = std::pow(candidates_.entropy_share(), options_.dynatemp_exponent);
  return static_cast<float>(std::lerp(coldest, hottest, doubt));
}

// The temperature has yet to divide the logits, so it is part of each formula.
void OrderedRules::gather_for_mirostat() {
  const float temperature = options_.temperature;
  if (temperature > 0 && options_.mirostat == 2) {
    // A token's surprise is log(total) + (max - logit) / temperature, in nats.
    const double depth = temperature * (most_surprise_ * std::numbers::ln2 - std::log(row_.total_weight(temperature)));
    return row_.gather(row_.max() - static_cast<float>(std::max(depth, 0.0)), candidates_.tokens);
  }
  const int count = temperature > 0 ? mirostat_count() : 1;
  row_.gather(row_.floor_for(count), candidates_.tokens);
  candidates_.keep_top(count);
}

// Version 1 fits Zipf's law to the likeliest tokens, and solves it for the top-k that has the surprise it wants.
int OrderedRules::mirostat_count() {
  constexpr int kFitted = 100;
  row_.gather(row_.floor_for(kFitted), candidates_.tokens);
  candidates_.keep_top(kFitted);
  candidates_.sort_by_logit();
  const std::vector<RankedToken>& top = candidates_.tokens;
  double products = 0, squares = 0;
  for (int rank = 1; rank < std::ssize(top); ++rank) {
    const double step = std::log((rank + 1.0) / rank);
    products += step * (top[rank - 1].logit - top[rank].logit) / options_.temperature;
    squares += step * step;
  }
  const double exponent = products / squares, excess = exponent - 1, size = row_.size();
  const double count = std::pow(excess * std::exp2(most_surprise_) / (1 - std::pow(size, -excess)), 1 / exponent);
  return count >= 1 ? static_cast<int>(std::min(count, size)) : 1;  // With one token left, it is NaN.
}

// The logit falls with the distance from the probability that would bring the average back to the target: as its square
// at first, and then in proportion. The constants are llama.cpp's.
void OrderedRules::favour_target() {
  constexpr double kWidth = 0.3, kSharpness = 10;
  const double wanted = std::clamp(2 * options_.adaptive_target - mean_probability_, 0.0, 1.0);
  for (std::size_t i = 0; i < probabilities_.size(); ++i) {
    const double distance = std::abs(probabilities_[i] - wanted) / kWidth;
    candidates_.tokens[i].logit = static_cast<float>(-kSharpness * distance * distance / (1 + distance));
  }
}

}  // namespace myna
