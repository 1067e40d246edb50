#include "server/llama/wording.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "runtime/loaded_models.h"
#include "server/routes/generation.h"

namespace myna::server::llama {
namespace {

double ratio(double amount, double whole) { return whole > 0 ? amount / whole : 0; }

Json token_json(const Tokenizer& tokenizer, int id, float log_probability, bool is_final) {
  const std::string_view text = token_text(tokenizer, id);
  return {{"id", id},
          {"token", text},
          {"bytes", std::vector<unsigned char>(text.begin(), text.end())},
          {is_final ? "prob" : "logprob", is_final ? std::exp(double{log_probability}) : json_safe(log_probability)}};
}

const char* stop_type(FinishReason cause) {
  if (cause == FinishReason::end_token) return "eos";
  return cause == FinishReason::stop_string ? "word" : "limit";
}

}  // namespace

const char* const kBuild = "b0-myna";

// The first token comes with the prompt's last pass, so it is no part of the rate of generation.
Json timings(const GenerationUsage& usage) {
  const int read =
      std::max((usage.generated_tokens > 0 ? usage.prompt_tokens : usage.read_tokens) - usage.cached_tokens, 0);
  const int later_tokens = std::max(usage.generated_tokens - 1, 0);
  const double prompt_seconds = read > 0 ? usage.prompt_seconds : 0;
  Json json{{"cache_n", usage.cached_tokens},
            {"prompt_n", read},
            {"prompt_ms", prompt_seconds * 1000},
            {"prompt_per_token_ms", ratio(prompt_seconds * 1000, read)},
            {"prompt_per_second", ratio(read, prompt_seconds)},
            {"predicted_n", usage.generated_tokens},
            {"predicted_ms", usage.generation_seconds * 1000},
            {"predicted_per_token_ms", ratio(usage.generation_seconds * 1000, later_tokens)},
            {"predicted_per_second", ratio(later_tokens, usage.generation_seconds)}};
  if (usage.drafted_tokens > 0)
    json.update({{"draft_n", usage.drafted_tokens}, {"draft_n_accepted", usage.accepted_tokens}});
  return json;
}

Json prompt_progress(const GenerationUsage& usage) {
  return {{"total", usage.prompt_tokens},
          {"cache", usage.cached_tokens},
          {"processed", usage.read_tokens},
          {"time_ms", std::lround(usage.prompt_seconds * 1000)}};
}

bool is_progress(const GenerationUpdate& update) {
  return update.usage.prompt_tokens > 0 && update.delta.reply.empty() && update.delta.tokens.empty() &&
         update.finish_reason.empty();
}

Json generation_settings(const GenerationOptions& options) {
  const SamplingOptions& sampling = options.sampling;
  Json samplers = Json::array(), biases = Json::array(), adapters = Json::array();
  for (const SamplingRule rule : sampling.samplers) samplers.push_back(kSamplingRuleNames[static_cast<int>(rule)]);
  constexpr int kMostBiasesShown = 1024;  // Each text of an answer repeats them.
  for (const auto [token, bias] : sampling.logit_bias | std::views::take(kMostBiasesShown))
    biases.push_back({{"bias", bias}, {"token", token}});
  for (const float scale : options.adapter_scales) adapters.push_back({{"id", adapters.size()}, {"scale", scale}});
  const int max_tokens = options.max_tokens == rule::kUnlimited ? -1 : options.max_tokens;
  return {{"seed", sampling.seed.value_or(kRandomSeed)},
          {"temperature", sampling.temperature},
          {"dynatemp_range", sampling.dynatemp_range},
          {"dynatemp_exponent", sampling.dynatemp_exponent},
          {"top_k", sampling.top_k},
          {"top_p", sampling.top_p},
          {"min_p", sampling.min_p},
          {"top_n_sigma", sampling.top_n_sigma > 0 ? sampling.top_n_sigma : -1},
          {"xtc_probability", sampling.xtc_probability},
          {"xtc_threshold", sampling.xtc_threshold},
          {"typical_p", sampling.typical_p},
          {"repeat_last_n", sampling.penalty_window},
          {"repeat_penalty", sampling.repetition_penalty},
          {"presence_penalty", sampling.presence_penalty},
          {"frequency_penalty", sampling.frequency_penalty},
          {"dry_multiplier", sampling.dry_multiplier},
          {"dry_base", sampling.dry_base},
          {"dry_allowed_length", sampling.dry_allowed_length},
          {"dry_penalty_last_n", sampling.dry_window},
          {"dry_sequence_breakers", sampling.dry_breakers},
          {"mirostat", sampling.mirostat},
          {"mirostat_tau", sampling.mirostat_tau},
          {"mirostat_eta", sampling.mirostat_eta},
          {"adaptive_target", sampling.adaptive_target},
          {"adaptive_decay", sampling.adaptive_decay},
          {"stop", options.stop},
          {"max_tokens", max_tokens},
          {"n_predict", max_tokens},
          {"ignore_eos", options.ignore_end},
          {"logit_bias", std::move(biases)},
          {"n_probs", std::max(options.top_log_probabilities, 0)},
          {"min_keep", sampling.min_keep},
          {"grammar", options.constraint.grammar},
          {"samplers", std::move(samplers)},
          {"post_sampling_probs", sampling.post_sampling_probs},
          {"lora", std::move(adapters)}};
}

Json completion_probabilities(const Tokenizer& tokenizer, std::span<const GeneratedToken> tokens, bool are_final) {
  Json list = Json::array();
  for (const GeneratedToken& token : tokens) {
    Json top = Json::array();
    for (const auto [id, log_probability] : token.top)
      top.push_back(token_json(tokenizer, id, log_probability, are_final));
    list.push_back(token_json(tokenizer, token.id, token.log_probability, are_final));
    list.back()[are_final ? "top_probs" : "top_logprobs"] = std::move(top);
  }
  return list;
}

Json whole_completion(const LoadedLanguageModel& model, const ChatPrompt& prompt, const GenerationUpdate& text) {
  const GenerationUsage& usage = text.usage;
  const std::string& content = text.delta.reply.content;
  return {{"index", text.index},
          {"content", content},
          {"tokens", Json::array()},
          {"id_slot", -1},
          {"stop", true},
          {"model", model.name},
          {"tokens_predicted", usage.generated_tokens},
          {"tokens_evaluated", usage.prompt_tokens},
          {"generation_settings", generation_settings(prompt.options)},
          {"prompt", model.model.tokenizer.decode(prompt.tokens, {.special = true})},
          {"has_new_line", content.find('\n') != std::string::npos},
          {"truncated", text.cause == FinishReason::context_full},
          {"stop_type", stop_type(text.cause)},
          {"stopping_word", text.stop_string},
          {"tokens_cached", usage.prompt_tokens + usage.generated_tokens - 1},
          {"timings", timings(usage)}};
}

}  // namespace myna::server::llama
