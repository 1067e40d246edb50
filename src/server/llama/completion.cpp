#include <algorithm>
#include <map>
#include <utility>

#include "llm/chat/infill.h"
#include "llm/chat/truncation.h"
#include "runtime/loaded_models.h"
#include "server/api_error.h"
#include "server/llama/routes.h"
#include "server/llama/state.h"
#include "server/llama/wording.h"
#include "server/routes/answer.h"
#include "server/routes/chat.h"
#include "server/routes/choices.h"
#include "server/routes/prompts.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna::server::llama {
namespace {

// Those members that the paths name, such as "timings/prompt_n". No paths mean all.
Json only(const Json& answer, std::span<const std::string> paths) {
  if (paths.empty()) return answer;
  Json chosen = Json::object();
  for (const std::string& path : paths) {
    const Json* value = &answer;
    for (const std::string& key : split(path, '/'))
      value = value != nullptr && value->contains(key) ? &value->at(key) : nullptr;
    if (value != nullptr && value != &answer) chosen[path] = *value;
  }
  return chosen;
}

struct Completion {
  Json whole(const GenerationUpdate& text) const {
    const ChatPrompt& prompt = prompts[text.index / per_prompt];
    Json answer = whole_completion(*model, prompt, text);
    for (const GeneratedToken& token : text.delta.tokens) {
      if (with_tokens) answer["tokens"].push_back(token.id);
    }
    add_probabilities(text.delta.tokens, answer);
    return answer;
  }

  void stream(const Request& request, Texts& texts, EventStream& events) const {
    std::map<int, bool> has_new_line;  // By text.
    while (auto update = texts.next(&events)) {
      if (is_progress(*update)) {
        Json event = piece(*update, "", {});
        event["prompt_progress"] = prompt_progress(update->usage);
        events.send(event);
      }
      has_new_line[update->index] |= update->delta.reply.content.find('\n') != std::string::npos;
      send_tokens(*update, events);
      if (update->finish_reason.empty()) continue;
      Json last = whole(*update);
      last["has_new_line"] = has_new_line[update->index];
      events.send(with_warnings(only(last, paths), request));
    }
  }

  // Takes the tokens and their text from the update, and sends an event for each, since clients count on that. Text
  // that was held back goes with the last.
  void send_tokens(GenerationUpdate& update, EventStream& events) const {
    const std::vector<GeneratedToken> tokens = std::exchange(update.delta.tokens, {});
    std::string& text = update.delta.reply.content;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view spelling = token_text(model->model.tokenizer, tokens[i].id);
      const bool is_next = text.starts_with(spelling) && is_valid_utf8(spelling);
      const std::size_t length = i + 1 == tokens.size() ? text.size() : is_next ? spelling.size() : 0;
      Json event = piece(update, text.substr(0, length), {&tokens[i], 1});
      event["tokens_predicted"] = update.usage.generated_tokens - (tokens.size() - 1 - i);
      events.send(event);
      text.erase(0, length);
    }
  }

  Json piece(const GenerationUpdate& update, const std::string& text, std::span<const GeneratedToken> tokens) const {
    Json event{{"index", update.index},
               {"content", text},
               {"tokens", tokens.empty() ? Json::array() : Json::array({tokens.front().id})},
               {"stop", false},
               {"id_slot", -1},
               {"tokens_predicted", update.usage.generated_tokens},
               {"tokens_evaluated", update.usage.prompt_tokens}};
    if (with_timings) event["timings"] = timings(update.usage);
    add_probabilities(tokens, event);
    return event;
  }

  void add_probabilities(std::span<const GeneratedToken> tokens, Json& answer) const {
    const GenerationOptions& options = prompts.front().options;
    if (tokens.empty() || options.top_log_probabilities < 0) return;
    answer["completion_probabilities"] =
        completion_probabilities(model->model.tokenizer, tokens, options.sampling.post_sampling_probs);
  }

  std::shared_ptr<LoadedLanguageModel> model;
  std::vector<ChatPrompt> prompts;
  int per_prompt;
  bool with_tokens, with_timings;
  std::vector<std::string> paths;
};

// The chat that a request to /v1/chat/completions would start from, and its model.
std::pair<std::shared_ptr<LoadedLanguageModel>, ChatRequest> read_chat_request(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  return {model, read_chat(api, request, fields, *model)};
}

ChatRequest read_completion(const Api& api, const Request& request, const Field& fields,
                            const LoadedLanguageModel& model) {
  refuse_reasoning_budget(fields);
  ChatRequest answer;
  read_answer(api, request, fields, model, answer);
  if (!fields["n_probs"]) read_alternatives(fields["logprobs"], answer.generation);
  answer.generation.report_tokens = true;
  return answer;
}

// A text may be given as token ids, or as a mixture of those and strings.
std::string read_infill_text(const Field& given, const Tokenizer& tokenizer) {
  return given.json().is_array() ? tokenizer.decode(read_tokens(given, tokenizer, {})) : given.text();
}

InfillRequest read_infill(const Field& fields, const Tokenizer& tokenizer) {
  constexpr std::size_t kMostFiles = 1024, kLongestName = 4096;
  // Editors send the start of the cursor's line as the prompt.
  InfillRequest infill{.prefix = read_infill_text(fields["input_prefix"], tokenizer) + fields["prompt"].text_or(""),
                       .suffix = read_infill_text(fields["input_suffix"], tokenizer)};
  for (const Field& file : fields["input_extra"].elements(kMostFiles))
    infill.files.push_back({file["filename"] ? file["filename"].text(kLongestName) : "tmp", file["text"].text()});
  return infill;
}

Response respond(const Api& api, const Request& request, const Field& fields,
                 const std::shared_ptr<LoadedLanguageModel>& model, std::vector<ChatPrompt> prompts) {
  constexpr std::size_t kMostPaths = 64;
  Completion completion{.model = model,
                        .prompts = std::move(prompts),
                        .per_prompt = choices_per_prompt(fields),
                        .with_tokens = fields["return_tokens"].boolean_or(false),
                        .with_timings = fields["timings_per_token"].boolean_or(false)};
  for (const Field& path : fields["response_fields"].elements(kMostPaths)) completion.paths.push_back(path.name());

  const bool is_streamed = fields["stream"].boolean_or(false);
  Texts started(api, request, model, completion.prompts, completion.per_prompt);
  if (is_streamed) {
    return std::move(started).stream([completion = std::move(completion), &request](Texts& texts, EventStream& events) {
      completion.stream(request, texts, events);
    });
  }
  Json answers = Json::array();
  for (const GenerationUpdate& text : started.join())
    answers.push_back(with_warnings(only(completion.whole(text), completion.paths), request));
  return json_response(answers.size() == 1 ? answers.front() : answers);
}

}  // namespace

Response complete(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  ChatRequest answer = read_completion(api, request, fields, *model);
  return respond(api, request, fields, model, read_prompts(request, fields["prompt"], *model, std::move(answer)));
}

Response infill(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const auto model = api.runtime.language_model(fields["model"].text_or(""));
  const Tokenizer& tokenizer = model->model.tokenizer;
  if (!tokenizer.infill_tokens())
    throw ApiError(501, "Infill is not supported by this model: it has no fill-in-the-middle tokens");
  const ChatRequest answer = read_completion(api, request, fields, *model);
  const int room = model->context - room_for_answer(answer.generation, model->context);

  auto turn = turn_to_tokenize(request);
  InfillRequest gap = read_infill(fields, tokenizer);
  gap.suffix_first = extras_of(api, model->spec).infills_suffix_first;
  std::vector<int> tokens = encode_infill_within(tokenizer, gap, room, request.warning_sink());
  turn = {};
  return respond(api, request, fields, model, {prepare_completion(*model, std::move(tokens), answer)});
}

Response apply_template(const Api& api, const Request& request) {
  const auto [model, chat] = read_chat_request(api, request);
  const auto turn = turn_to_tokenize(request);
  return json_response({{"prompt", model->chat().prompt_text(with_model_defaults(*model, chat))}});
}

// A chat that is too long for the model is counted too, since that is when a client needs the count.
Response count_chat_tokens(const Api& api, const Request& request) {
  const auto [model, chat] = read_chat_request(api, request);
  return json_response(
      {{"object", "response.input_tokens"}, {"input_tokens", count_prompt_tokens(request, *model, chat)}});
}

}  // namespace myna::server::llama
