#include "server/routes/answer.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "formats/excerpt.h"
#include "runtime/jobs/generation.h"
#include "runtime/loaded_models.h"
#include "server/llama/state.h"
#include "server/llama/wording.h"
#include "server/request_options.h"

namespace myna::server {
namespace {

constexpr float kBanned = -std::numeric_limits<float>::infinity();
constexpr std::size_t kMostBiases = 1 << 20;

// llama-server takes false for a ban, and any number.
float read_bias(const Field& bias, bool is_lenient) {
  constexpr double kOpenAiBan = -100, kLargest = 1e9;
  if (bias.json() == false) return kBanned;
  if (is_lenient) return static_cast<float>(bias.number(-kLargest, kLargest));
  const double amount = bias ? bias.number(kOpenAiBan, -kOpenAiBan) : 0;
  return amount == kOpenAiBan ? kBanned : static_cast<float>(amount);
}

// An object by token id, or an array of pairs. In a pair, or for llama-server, a text stands for each of its tokens.
std::map<int, float> read_logit_bias(const Field& biases, const Tokenizer& tokenizer, bool is_for_llama) {
  constexpr std::size_t kLongestText = 1024;
  std::map<int, float> sums;
  std::size_t text_bytes = 0;
  const auto add_text = [&](const std::string& text, float bias) {
    biases.expect(text.size() <= kLongestText && (text_bytes += text.size()) <= kMostBiases, "short texts");
    for (const int token : tokenizer.encode(text)) sums[token] += bias;
  };
  if (biases.json().is_array()) {
    for (const Field& entry : biases.elements(kMostBiases)) {
      const std::vector<Field> pair = entry.elements(2);
      entry.expect(pair.size() == 2, "a token or a text, and its bias,");
      const float bias = read_bias(pair[1], /*is_lenient=*/true);
      if (pair[0].json().is_string()) {
        add_text(pair[0].text(), bias);
      } else {
        sums[pair[0].integer(0, tokenizer.size() - 1)] += bias;
      }
    }
    return sums;
  }
  biases.expect(biases.json().is_object(), "an object, or an array of pairs,");
  for (const auto& [key, value] : biases.json().items()) {
    const float bias = read_bias(Field(value, "logit_bias." + key), is_for_llama);
    const std::optional<int> token = rule::Range{0, rule::kUnlimited}.parse(key);
    if (!token && is_for_llama) {
      add_text(key, bias);
    } else if (token && *token < tokenizer.size()) {
      sums[*token] += bias;
    } else {
      biases.refuse(fmt::format("keys that are token ids below {}", tokenizer.size()));
    }
  }
  return sums;
}

// An array of names, or a string with a letter for each. Clients still list rules that llama.cpp has since dropped.
std::vector<SamplingRule> read_samplers(const Field& given, const WarningSink& warn) {
  constexpr std::size_t kMost = 32;
  std::vector<std::string> names;
  if (given.json().is_string()) {
    for (const char letter : given.text(kMost)) names.emplace_back(1, letter);
  } else {
    for (const Field& name : given.elements(kMost)) names.push_back(name.name());
  }
  std::vector<SamplingRule> rules;
  for (const std::string& name : names) {
    const std::optional<SamplingRule> rule = parse_sampling_rule(name);
    if (rule && std::ranges::count(rules, *rule) > 0) given.refuse_because("a rule can apply only once");
    rule ? rules.push_back(*rule) : warn(fmt::format("there is no sampler {}, so it was left out", excerpt(name)));
  }
  return rules;
}

void read_sampling(const Request& request, const Field& fields, const Tokenizer& tokenizer, SamplingOptions& sampling) {
  constexpr auto kSpellings = std::to_array<Spelling>({{"repeat_penalty", "repetition_penalty"},
                                                       {"repetition_penalty", "repetition_penalty"},
                                                       {"repeat_last_n", "penalty_window"},
                                                       {"dry_penalty_last_n", "dry_window"},
                                                       {"dry_sequence_breakers", "dry_breaker"},
                                                       {"dry_base", "dry_base", {.up_to = 0, .means = ""}},
                                                       {"top_k", "top_k", {.means = "0"}},
                                                       {"logit_bias"},
                                                       {"samplers"},
                                                       {"seed"}});
  const bool is_for_llama = request.protocol == Protocol::llama_server;
  read_options(fields, bind_options(sampling, kSamplingFields), kSpellings);
  if (const Field biases = fields["logit_bias"]) {
    sampling.logit_bias.clear();
    for (const auto& [token, bias] : read_logit_bias(biases, tokenizer, is_for_llama))
      sampling.logit_bias.push_back({token, bias});
  }
  if (fields["samplers"]) sampling.samplers = read_samplers(fields["samplers"], request.warning_sink());
  if (fields["seed"]) sampling.seed = fields["seed"].seed();
  if (is_for_llama && sampling.seed == llama::kRandomSeed) sampling.seed.reset();

  // OpenAI's penalties count the whole text.
  const bool has_penalty = (fields["presence_penalty"] && sampling.presence_penalty != 0) ||
                           (fields["frequency_penalty"] && sampling.frequency_penalty != 0);
  const bool has_window = fields["penalty_window"] || fields["repeat_last_n"];
  if (has_penalty && !has_window && request.protocol == Protocol::openai)
    sampling.penalty_window = SamplingOptions::kWholeText;
}

// llama-server gives these to every template.
ChatRequest with_usual_variables(ChatRequest chat) {
  chat.thinking = chat.thinking.value_or(true);
  const std::time_t now = std::time(nullptr);
  std::tm today{};
  if (!chat.variables.contains("date_string"))
    chat.variables["date_string"] = fmt::format("{:%d %b %Y}", *localtime_r(&now, &today));
  return chat;
}

void refuse_what_myna_lacks(const Field& fields) {
  if (fields["grammar_lazy"].boolean_or(false)) fields["grammar_lazy"].forbid("use tools");
  for (const char* name : {"grammar_triggers", "preserved_tokens", "chat_parser", "generation_prompt"})
    fields[name].forbid("the chat template decides that");
  for (const char* name : {"reasoning_budget_start_tag", "reasoning_budget_end_tag", "reasoning_budget_end_tags",
                           "reasoning_budget_message"})
    fields[name].forbid("the chat template decides how reasoning begins and ends");
  fields["image_data"].forbid("the model reads only text");
}

// The schema that `response_format` or `json_schema` asks for, or null.
Json answer_schema(const Field& fields) {
  const Field format = fields["response_format"];
  const std::string type = format["type"].one_of_or_first({"text", "json_object", "json_schema"});
  if (type == "text") return fields["json_schema"].json();
  if (format["schema"]) return format["schema"].json();  // As llama-server takes it.
  const Field named = format["json_schema"];
  named.expect(named || type == "json_object", "an object");
  return named["schema"] ? named["schema"].json() : Json{{"type", "object"}};
}

}  // namespace

void read_answer(const Api& api, const Request& request, const Field& fields, const LoadedLanguageModel& model,
                 ChatRequest& answer) {
  constexpr const char* kNoLimit = "2147483647";
  constexpr auto kSpellings = std::to_array<Spelling>({{"max_tokens", "max_tokens", {.means = kNoLimit}},
                                                       {"max_completion_tokens", "max_tokens", {.means = kNoLimit}},
                                                       {"schema"}});
  refuse_what_myna_lacks(fields);
  const ChatRequest& defaults = llama::extras_of(api, model.spec).defaults;
  if (api.options.llama_server) answer = with_usual_variables(defaults);
  GenerationOptions& options = answer.generation;
  options.sampling = model.model.sampling;
  read_sampling(request, fields, model.model.tokenizer, options.sampling);

  if (fields["grammar"]) answer.schema = nullptr;
  if (Json schema = answer_schema(fields); !schema.is_null()) {
    answer.schema = std::move(schema);
    answer.grammar.clear();
  }
  read_options(fields, answer_options(answer), kSpellings);
  // llama-server generates one token even for 0, with which clients fill the cache.
  if (const int count = fields["n_predict"].integer_or(0, -2, rule::kUnlimited); fields["n_predict"])
    options.max_tokens = count < 0 ? rule::kUnlimited : std::max(count, 1);
  if (options.max_tokens == rule::kUnlimited) options.max_tokens = defaults.generation.max_tokens;
  if (options.stop.empty()) options.stop = defaults.generation.stop;
  options.min_indent = std::max(0, fields["n_indent"].integer_or(0, -1, rule::kUnlimited));
  options.line_deadline = std::max(0, fields["t_max_predict_ms"].integer_or(0, -1, rule::kUnlimited)) / 1000.0;
  for (const char* name : {"thinking_budget_tokens", "reasoning_budget_tokens"}) {
    if (const int budget = fields[name].integer_or(-1, -1, rule::kUnlimited); budget >= 0)
      answer.reasoning_budget = budget;
  }

  // llama-server goes on by banning the end, which a grammar may leave as the only token.
  options.ignore_end = fields["ignore_eos"].boolean_or(options.ignore_end);
  const bool is_free = answer.schema.is_null() && answer.grammar.empty() && fields["tools"].json().empty();
  if (options.ignore_end && is_free && request.protocol == Protocol::llama_server) {
    for (const int token : model.model.tokenizer.end_tokens()) options.sampling.logit_bias.push_back({token, kBanned});
  }
  read_alternatives(fields["n_probs"], options);
  options.report_progress = fields["return_progress"].boolean_or(false) && fields["stream"].boolean_or(false);
  options.reuse_prefix = fields["cache_prompt"].boolean_or(options.reuse_prefix);
  options.adapter_scales = fields["lora"].json().empty() ? api.llama.adapter_scales(api, request.owner, model.spec)
                                                         : read_adapter_scales(fields["lora"], model.spec);
  options.owner = request.owner;
}

void refuse_reasoning_budget(const Field& fields) {
  for (const char* name : {"reasoning_budget", "reasoning_budget_tokens", "thinking_budget_tokens"}) {
    if (fields[name].integer_or(-1, -1, rule::kUnlimited) >= 0)
      fields[name].refuse_because("only a chat has reasoning");
  }
}

void read_alternatives(const Field& count, GenerationOptions& options) {
  constexpr int kMost = 100;
  if (count.integer_or(0, 0, kMost) > 0) options.top_log_probabilities = count.integer(1, kMost);
}

std::vector<float> read_adapter_scales(const Field& list, const ModelSpec& model) {
  constexpr double kLargest = 1000;
  std::vector<float> scales(model.adapters.size());
  if (scales.empty()) list.forbid("the model was loaded without adapters");
  for (const Field& entry : list.elements(scales.size())) {
    const int id = entry["id"].integer(0, static_cast<int>(scales.size()) - 1);
    scales[id] = static_cast<float>(entry["scale"].number(-kLargest, kLargest));
  }
  return scales;
}

}  // namespace myna::server
