#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "llm/chat/infill.h"
#include "llm/chat/prompt.h"
#include "llm/chat/truncation.h"
#include "runtime/loaded_models.h"
#include "server/ollama/keep_alive.h"
#include "server/ollama/request.h"
#include "server/ollama/routes.h"
#include "server/routes/block_writer.h"
#include "server/routes/generation.h"

namespace myna::server::ollama {
namespace {

using Clock = std::chrono::steady_clock;

// A route's members for a whole text, or for the next piece of one.
using Wording = std::function<Json(const GenerationUpdate&)>;

std::int64_t nanoseconds(std::chrono::duration<double> time) {
  return std::chrono::round<std::chrono::nanoseconds>(time).count();
}

// One request for a text, from finding its model to its last line.
class Exchange {
 public:
  Exchange(const Api& api, const Request& request, const Field& fields)
      : api_(api),
        request_(request),
        spec_(api.runtime.catalog().choose(ModelRole::language, fields["model"].text_or(""))),
        name_(fields["model"].text_or(spec_.alias.c_str())),
        keep_alive_(fields),
        is_streamed_(fields["stream"].boolean_or(true)) {}

  const LoadedLanguageModel& load() {
    model_ = api_.runtime.language_model(spec_.alias);
    keep_alive_.apply(api_.runtime, spec_);
    load_time_ = Clock::now() - start_;
    return *model_;
  }

  // A request with nothing to say only loads or unloads its model.
  Response load_or_unload(const Json& members) {
    if (keep_alive_.unloads()) {
      api_.runtime.unload(spec_);
    } else {
      load();
    }
    Json answer = line(members);
    answer.update({{"done", true}, {"done_reason", keep_alive_.unloads() ? "unload" : "load"}});
    return json_response(answer);
  }

  Response respond(ChatPrompt prompt, int context, Wording word) const {
    // The model's own context needs no limit here, and a text that fills it gets a warning.
    const int room = context - static_cast<int>(prompt.tokens.size());
    if (context < model_->context) prompt.options.max_tokens = std::min(prompt.options.max_tokens, room);
    Texts started(api_, request_, model_, {&prompt, 1});
    if (!is_streamed_) return json_response(line(started.join().front(), word));
    return std::move(started).stream([*this, word = std::move(word)](Texts& texts, EventStream& events) {
      while (const auto update = texts.next(&events)) {
        const bool is_news = !update->delta.reply.empty() || !update->delta.tokens.empty() || texts.have_ended();
        if (is_news) events.send(line(*update, word));
      }
    });
  }

 private:
  Json line(const Json& members) const {
    Json line{{"model", name_}, {"created_at", utc_text(std::chrono::system_clock::now())}};
    line.update(members);
    return line;
  }

  Json line(const GenerationUpdate& update, const Wording& word) const {
    using Seconds = std::chrono::duration<double>;
    Json json = line(word(update));
    if (!update.delta.tokens.empty())
      json["logprobs"] = token_log_probabilities(model_->model.tokenizer, update.delta.tokens);
    json["done"] = !update.finish_reason.empty();
    if (update.finish_reason.empty()) return json;
    json.update({{"done_reason", update.finish_reason == "length" ? "length" : "stop"},
                 {"total_duration", nanoseconds(Clock::now() - start_)},
                 {"load_duration", nanoseconds(load_time_)},
                 {"prompt_eval_count", update.usage.prompt_tokens},
                 {"prompt_eval_duration", nanoseconds(Seconds(update.usage.prompt_seconds))},
                 {"eval_count", update.usage.generated_tokens},
                 {"eval_duration", nanoseconds(Seconds(update.usage.generation_seconds))}});
    return with_warnings(std::move(json), request_);
  }

  const Api& api_;
  const Request& request_;
  const ModelSpec& spec_;
  std::string name_;  // As the client spelled it.
  KeepAlive keep_alive_;
  bool is_streamed_;
  Clock::time_point start_ = Clock::now();
  Clock::duration load_time_{};
  std::shared_ptr<LoadedLanguageModel> model_;
};

// Calls are whole, and numbered through the reply.
Json chat_members(const Reply& reply, int& calls) {
  Json message{{"role", "assistant"}, {"content", reply.content}};
  if (!reply.reasoning.empty()) message["thinking"] = reply.reasoning;
  for (const auto& [id, name, arguments] : reply.tool_calls) {
    message["tool_calls"].push_back(
        {{"id", id}, {"function", {{"index", calls++}, {"name", name}, {"arguments", call_arguments(arguments)}}}});
  }
  return {{"message", std::move(message)}};
}

Json generate_members(const Reply& reply) {
  Json members{{"response", reply.content}};
  if (!reply.reasoning.empty()) members["thinking"] = reply.reasoning;
  return members;
}

// The field `context` is the tokens of the earlier exchanges, to which the new prompt is added.
void put_after_context(const Request& request, const Field& fields, const Tokenizer& tokenizer, int context,
                       ChatPrompt& prompt) {
  constexpr std::size_t kMaxTokens = 1 << 20;
  std::vector<int> earlier;
  for (const Field& id : fields["context"].elements(kMaxTokens)) earlier.push_back(id.integer(0, tokenizer.size() - 1));
  // A model that wants BOS has one at the start of both, and only the first stays. In ChatML that token begins each
  // turn.
  const int shared = !earlier.empty() && earlier.front() == opening_bos(tokenizer) ? 1 : 0;
  earlier.erase(earlier.begin(), earlier.begin() + shared);

  const auto room = context - room_for_answer(prompt.options, context) - std::ssize(prompt.tokens);
  const auto excess = std::min(std::ssize(earlier) - room, std::ssize(earlier));
  if (excess > 0 && fields["truncate"].boolean_or(true)) {
    earlier.erase(earlier.begin(), earlier.begin() + excess);
    request.warning_sink()(
        fmt::format("the {} earliest tokens were left out, to fit the context of {}", excess, context));
  }
  prompt.tokens.insert(prompt.tokens.begin() + shared, earlier.begin(), earlier.end());
}

// A prompt to which no template is applied: a raw one, or one with a suffix.
ChatPrompt plain_prompt(const Request& request, const Field& fields, const LoadedLanguageModel& model,
                        const ChatRequest& answer, int context) {
  const Tokenizer& tokenizer = model.model.tokenizer;
  const InfillRequest infill{.prefix = fields["prompt"].text_or(""), .suffix = fields["suffix"].text_or("")};
  const auto turn = turn_to_tokenize(request);
  if (infill.suffix.empty()) {
    for (const char* name : {"system", "context"}) fields[name].forbid("a raw prompt is taken as it is");
    return prepare_completion(model, infill.prefix, answer);
  }
  for (const char* name : {"system", "context"}) fields[name].forbid("a text with a suffix is no conversation");
  // In Ollama's words, which clients look for.
  if (!tokenizer.infill_tokens())
    fields["suffix"].refuse_because(fmt::format("\"{}\" does not support insert", model.name));
  const int room = context - room_for_answer(answer.generation, context);
  return prepare_completion(model,
                            fields["truncate"].boolean_or(true)
                                ? encode_infill_within(tokenizer, infill, room, request.warning_sink())
                                : encode_infill(tokenizer, infill, context),
                            answer);
}

}  // namespace

Response chat(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  Exchange exchange(api, request, fields);
  int calls = 0;
  Json messages = read_messages(fields["messages"]);
  if (messages.empty()) return exchange.load_or_unload(chat_members({}, calls));

  const LoadedLanguageModel& model = exchange.load();
  fields["suffix"].forbid("use /api/generate");
  ChatRequest chat = read_request(api, request, fields, model);
  chat.messages = std::move(messages);
  const int context = read_context(fields, model.context);
  if (fields["truncate"].boolean_or(true)) {
    const auto turn = turn_to_tokenize(request);
    drop_oldest_turns(model, chat, context, request.warning_sink());
  }
  ChatPrompt prompt = chat_prompt(request, model, chat);
  require_room(prompt.tokens.size(), context);
  return exchange.respond(std::move(prompt), context, [calls](const GenerationUpdate& update) mutable {
    return chat_members(update.delta.reply, calls);
  });
}

Response generate(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  Exchange exchange(api, request, fields);
  const std::string text = fields["prompt"].text_or("");
  const bool has_suffix = !fields["suffix"].text_or("").empty();
  if (text.empty() && !has_suffix) return exchange.load_or_unload(generate_members({}));

  const LoadedLanguageModel& model = exchange.load();
  const Tokenizer& tokenizer = model.model.tokenizer;
  fields["tools"].forbid("use /api/chat");
  ChatRequest chat = read_request(api, request, fields, model);
  const int context = read_context(fields, model.context);
  if (fields["raw"].boolean_or(false) || has_suffix) {
    ChatPrompt prompt = plain_prompt(request, fields, model, chat, context);
    require_room(prompt.tokens.size(), context);
    return exchange.respond(std::move(prompt), context,
                            [](const GenerationUpdate& update) { return generate_members(update.delta.reply); });
  }

  const std::string system = fields["system"].text_or("");
  if (!system.empty()) chat.messages.push_back({{"role", "system"}, {"content", system}});
  chat.messages.push_back({{"role", "user"}, {"content", text}});
  ChatPrompt prompt = chat_prompt(request, model, chat);
  put_after_context(request, fields, tokenizer, context, prompt);
  require_room(prompt.tokens.size(), context);
  const auto word = [tokenizer, tokens = prompt.tokens,
                     answer = std::string()](const GenerationUpdate& update) mutable {
    Json members = generate_members(update.delta.reply);
    answer += update.delta.reply.content;
    if (update.finish_reason.empty()) return members;
    std::ranges::copy(tokenizer.encode(answer), std::back_inserter(tokens));
    members["context"] = tokens;
    return members;
  };
  return exchange.respond(std::move(prompt), context, word);
}

}  // namespace myna::server::ollama
