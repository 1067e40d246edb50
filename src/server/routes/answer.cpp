#include "server/routes/answer.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <limits>
#include <string>
#include <vector>

#include "runtime/jobs/generation.h"
#include "server/request_options.h"

namespace myna::server {
namespace {

std::vector<LogitBias> logit_bias(const Field& fields, int vocabulary_size) {
  constexpr double kBan = -100;  // As OpenAI has it.
  const Field biases = fields["logit_bias"];
  biases.expect(!biases || biases.json().is_object(), "an object");
  std::vector<LogitBias> list;
  for (const auto& item : biases.json().items()) {
    const std::string& key = item.key();
    int token = -1;
    const auto parsed = std::from_chars(key.data(), key.data() + key.size(), token);
    if (parsed.ptr != key.data() + key.size() || token < 0 || token >= vocabulary_size) {
      biases.refuse(fmt::format("keys that are token ids below {}", vocabulary_size));
    }
    const double bias = biases[key.c_str()] ? biases[key.c_str()].number(kBan, -kBan) : 0;
    list.push_back({token, bias == kBan ? -std::numeric_limits<float>::infinity() : static_cast<float>(bias)});
  }
  return list;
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

void read_answer(const Request& request, const Field& fields, const LanguageModel& model, ChatRequest& answer) {
  constexpr const char* kNoLimit = "2147483647";
  constexpr auto kSpellings = std::to_array<Spelling>({{"repeat_penalty", "repetition_penalty"},
                                                       {"repetition_penalty", "repetition_penalty"},
                                                       {"top_k", "top_k", {.means = "0"}},
                                                       {"max_tokens", "max_tokens", {.means = kNoLimit}},
                                                       {"max_completion_tokens", "max_tokens", {.means = kNoLimit}},
                                                       {"logit_bias"},
                                                       {"seed"},
                                                       {"schema"}});
  SamplingOptions& sampling = answer.generation.sampling = model.sampling;
  read_options(fields, answer_options(answer) + bind_options(sampling, kSamplingFields), kSpellings);
  if (fields["logit_bias"]) sampling.logit_bias = logit_bias(fields, model.tokenizer.size());
  if (fields["seed"]) sampling.seed = fields["seed"].seed();

  // OpenAI's penalties count the whole text.
  const bool has_penalty = (fields["presence_penalty"] && sampling.presence_penalty != 0) ||
                           (fields["frequency_penalty"] && sampling.frequency_penalty != 0);
  if (has_penalty && !fields["penalty_window"]) sampling.penalty_window = SamplingOptions::kWholeText;

  answer.schema = answer_schema(fields);
  answer.generation.ignore_end = fields["ignore_eos"].boolean_or(false);
  answer.generation.owner = request.owner;
}

}  // namespace myna::server
