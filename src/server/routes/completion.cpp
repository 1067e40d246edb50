#include <algorithm>
#include <map>
#include <utility>

#include "runtime/loaded_models.h"
#include "server/responses.h"
#include "server/routes/answer.h"
#include "server/routes/choices.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

constexpr int kDefaultMaxTokens = 16;  // As OpenAI's.
constexpr std::size_t kMaxListedTokens = 1 << 20;

// `given` is a text or a list of token ids.
ChatPrompt read_prompt(const Field& fields, const Json& given, const LoadedLanguageModel& model,
                       const ChatRequest& answer) {
  if (given.is_string()) return prepare_completion(model, given.get_ref<const std::string&>(), answer);
  const int size = model.model.tokenizer.size();
  const auto is_token = [size](const Json& id) { return id.is_number_unsigned() && id.get<double>() < size; };
  if (!given.is_array() || given.empty() || !std::ranges::all_of(given, is_token)) {
    fields["prompt"].refuse(fmt::format("a string or token ids below {}, or an array of those,", size));
  }
  return prepare_completion(model, given.get<std::vector<int>>(), answer);
}

std::span<const Json> given_prompts(const Field& fields) {
  const Json& given = fields["prompt"].json();
  if (!given.is_array() || given.empty() || given.front().is_number()) return {&given, 1};
  if (given.size() > kMaxChoices) fields["prompt"].refuse(fmt::format("at most {} prompts", kMaxChoices));
  return given.get_ref<const Json::array_t&>();
}

ChatRequest completion_request(const Request& request, const Field& fields, const LanguageModel& model) {
  fields["suffix"].forbid("a text can only be continued");
  if (fields["best_of"].integer_or(1, 1, kMaxChoices) > choices_per_prompt(fields)) fields["best_of"].forbid("use n");
  ChatRequest answer{.generation = {.max_tokens = kDefaultMaxTokens}};
  read_answer(request, fields, model, answer);
  answer.generation.top_log_probabilities = fields["logprobs"].integer_or(-1, 0, kMaxAlternatives);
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

// Making a JSON value of each id would take half as long as tokenizing did.
Response list_of_ids(std::span<const int> ids) {
  std::string body = R"({"tokens":[)";
  for (const int id : ids) {
    const fmt::format_int digits(id);
    body.append(digits.data(), digits.size()) += ',';
  }
  if (!ids.empty()) body.pop_back();
  return {.content_type = "application/json", .body = std::move(body += "]}")};
}

}  // namespace

Response complete(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const bool echoes = fields["echo"].boolean_or(false);
  if (echoes) fields["logprobs"].forbid("those of an echoed prompt are not computed");
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const Tokenizer& tokenizer = model->model.tokenizer;
  ChatRequest answer = completion_request(request, fields, model->model);
  answer.grammar = answer_grammar(answer, tokenizer);  // A schema is compiled once, not for each prompt.
  answer.schema = nullptr;

  auto turn = turn_to_tokenize(request);
  std::vector<ChatPrompt> prompts;
  std::vector<std::string> texts;
  for (const Json& given : given_prompts(fields)) {
    prompts.push_back(read_prompt(fields, given, *model, answer));
    texts.push_back(given.is_string() ? given.get<std::string>() : tokenizer.decode(prompts.back().tokens));
  }
  turn = {};
  return respond_with_choices(
      api, request, fields, model, prompts,
      std::make_shared<CompletionWriter>(tokenizer, std::move(texts), choices_per_prompt(fields), echoes));
}

// The request and the answer have the fields of llama-server's /tokenize.
Response tokenize(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const std::string text = fields["content"].text();
  const EncodeOptions options{.add_special = fields["add_special"].boolean_or(false),
                              .parse_special = fields["parse_special"].boolean_or(true)};
  const Tokenizer tokenizer = api.runtime.language_model(fields["model"].text_or(""))->model.tokenizer;
  const auto turn = turn_to_tokenize(request);
  require(!tokenizer.is_far_longer(text, kMaxListedTokens), "expected at most {} tokens, found far more",
          kMaxListedTokens);
  const std::vector<int> ids = tokenizer.encode(text, options);
  require(ids.size() <= kMaxListedTokens, "expected at most {} tokens, found {}", kMaxListedTokens, ids.size());
  if (!fields["with_pieces"].boolean_or(false)) return list_of_ids(ids);

  Json tokens = Json::array();
  for (const int id : ids) {
    const std::string& piece = tokenizer.pieces()[id];
    const std::vector<unsigned char> bytes(piece.begin(), piece.end());
    tokens.push_back({{"id", id}, {"piece", is_valid_utf8(piece) ? Json(piece) : Json(bytes)}});
  }
  return json_response({{"tokens", std::move(tokens)}});
}

}  // namespace myna::server
