#include <algorithm>
#include <map>
#include <utility>

#include "runtime/loaded_models.h"
#include "server/responses.h"
#include "server/routes/answer.h"
#include "server/routes/choices.h"
#include "server/routes/prompts.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

constexpr int kDefaultMaxTokens = 16;  // As OpenAI's.

ChatRequest completion_request(const Api& api, const Request& request, const Field& fields,
                               const LoadedLanguageModel& model) {
  if (fields["best_of"].integer_or(1, 1, kMaxChoices) > choices_per_prompt(fields)) fields["best_of"].forbid("use n");
  refuse_reasoning_budget(fields);
  ChatRequest answer{.generation = {.max_tokens = kDefaultMaxTokens}};
  read_answer(api, request, fields, model, answer);
  // Forms send an empty suffix for none.
  if (!fields["suffix"].text_or("").empty()) answer.suffix = fields["suffix"].text();
  if (fields["logprobs"]) answer.generation.top_log_probabilities = fields["logprobs"].integer(0, kMaxAlternatives);
  return answer;
}

class CompletionWriter final : public ChoiceWriter {
 public:
  CompletionWriter(Tokenizer tokenizer, std::vector<std::string> prompts, int choices_per_prompt, bool echoes)
      : tokenizer_(std::move(tokenizer)),
        prompts_(std::move(prompts)),
        choices_per_prompt_(choices_per_prompt),
        echoes_(echoes) {}

  const char* id_prefix() const override { return "cmpl-"; }
  const char* object(bool /*is_streamed*/) const override { return "text_completion"; }

  Json piece(const GenerationUpdate& update) override {
    const std::string& prompt = prompts_[update.index / choices_per_prompt_];
    const auto [offset, is_first] = offsets_.try_emplace(update.index);
    if (is_first) offset->second = count_characters(prompt);
    return {{"text", (is_first && echoes_ ? prompt : "") + update.delta.reply.content},
            {"logprobs", log_probabilities(update.delta.tokens, offset->second)}};
  }

  Json whole(const GenerationUpdate& update) override { return piece(update); }

 private:
  Json log_probabilities(std::span<const GeneratedToken> tokens, std::size_t& offset) const {
    Json lists;
    for (const GeneratedToken& token : tokens) {
      const std::string_view text = token_text(tokenizer_, token.id);
      Json top = Json::object();
      for (const auto& [id, log_probability] : token.top) {
        top.emplace(valid_utf8(token_text(tokenizer_, id)), json_safe(log_probability));
      }
      lists["tokens"].push_back(text);
      lists["token_logprobs"].push_back(json_safe(token.log_probability));
      lists["top_logprobs"].push_back(std::move(top));
      lists["text_offset"].push_back(std::exchange(offset, offset + count_characters(text)));
    }
    return lists;
  }

  Tokenizer tokenizer_;
  std::vector<std::string> prompts_;
  int choices_per_prompt_;
  bool echoes_;
  std::map<int, std::size_t> offsets_;  // In characters, by choice.
};

}  // namespace

Response complete(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const bool echoes = fields["echo"].boolean_or(false);
  if (echoes) fields["logprobs"].forbid("those of an echoed prompt are not computed");
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const Tokenizer& tokenizer = model->model.tokenizer;
  const std::vector<ChatPrompt> prompts =
      read_prompts(request, fields["prompt"], *model, completion_request(api, request, fields, *model));
  std::vector<std::string> texts;
  for (const Field& given : listed_texts(fields["prompt"], kMaxChoices))
    texts.push_back(given.json().is_string() ? given.text() : tokenizer.decode(prompts[texts.size()].tokens));
  return respond_with_choices(
      api, request, fields, model, prompts,
      std::make_shared<CompletionWriter>(tokenizer, std::move(texts), choices_per_prompt(fields), echoes));
}

}  // namespace myna::server
