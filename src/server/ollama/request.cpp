#include "server/ollama/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include "core/ascii.h"

namespace myna::server::ollama {
namespace {

void refuse_what_myna_lacks(const Field& fields) {
  fields["images"].forbid("the model reads only text");
  fields["template"].forbid("Go's templates are not run; the operator can give a Jinja template with --template");
  for (const char* name : {"width", "height", "steps"}) fields[name].forbid("no images are generated");
  fields["shift"].forbid_true("a text ends when its context is full");
  fields["_debug_render_only"].forbid_true("use /apply-template");
  const Field tail_free = fields["options"]["tfs_z"];
  if (tail_free && tail_free.json() != 1) tail_free.refuse_because("tail-free sampling is not supported");
}

// Ollama dropped this option, but forms still send it, as false. That only matters under a penalty.
void check_newline_penalty(const Field& flag, const SamplingOptions& sampling) {
  const bool penalizes =
      sampling.repetition_penalty != 1 || sampling.presence_penalty != 0 || sampling.frequency_penalty != 0;
  if (penalizes && !flag.boolean_or(true)) flag.refuse_because("the penalties spare no token");
}

void read_format(const Field& format, ChatRequest& chat) {
  if (format.json().is_object()) {
    chat.schema = format.json();
  } else if (format && !format.text().empty()) {
    format.expect(format.text() == "json", "\"json\" or a JSON Schema");
    chat.schema = {{"type", "object"}};
  }
}

void read_think(const Field& think, const LoadedLanguageModel& model, ChatRequest& chat) {
  if (!think) return;
  if (think.json().is_string()) {
    read_effort(think, chat);
  } else {
    chat.thinking = think.boolean();
  }
  // In Ollama's words, since clients look for them and then ask again without.
  if (*chat.thinking && !model.chat().chat_template(/*with_tools=*/false).abilities().reasoning) {
    think.refuse_because(fmt::format("\"{}\" does not support thinking", model.name));
  }
}

// Ollama's calls need no ids, but templates pair results with calls by them.
class MessageReader {
 public:
  Json operator()(const Field& message) {
    message["images"].forbid("the model reads only text");
    const std::string role = lower_case(message["role"].name());
    Json read{{"role", role}, {"content", message["content"].text_or("")}};
    if (message["thinking"]) read["reasoning_content"] = message["thinking"].text();
    if (role == "assistant") unanswered_.clear();
    for (const Field& call : message["tool_calls"].elements(kMaxCalls)) read["tool_calls"].push_back(read_call(call));
    if (role == "tool") link_result(message, read);
    return read;
  }

 private:
  static constexpr std::size_t kMaxCalls = 1024;  // Of one message.

  struct Call {
    std::string id, name;
  };

  Json read_call(const Field& call) {
    const Field function = call["function"];
    const std::string id = call["id"].text_or("").empty() ? fmt::format("call{:05}", ++made_ids_) : call["id"].name();
    unanswered_.push_back({id, function["name"].name()});
    return {{"id", id},
            {"type", "function"},
            {"function", {{"name", function["name"].name()}, {"arguments", function["arguments"].json()}}}};
  }

  // A result belongs to the first unanswered call that agrees with what it says of itself.
  void link_result(const Field& message, Json& read) {
    const Call said{message["tool_call_id"].text_or(""), message["tool_name"].text_or("")};
    if (!said.name.empty()) read["name"] = said.name;
    const auto call = std::ranges::find_if(unanswered_, [&said](const Call& one) {
      return said.id.empty() ? said.name.empty() || one.name == said.name : one.id == said.id;
    });
    if (call == unanswered_.end()) return;
    read["tool_call_id"] = call->id;
    unanswered_.erase(call);
  }

  std::deque<Call> unanswered_;
  int made_ids_ = 0;
};

}  // namespace

// Ollama's options have llama.cpp's names. Those that say how to run a model are the operator's business.
ChatRequest read_request(const Api& api, const Request& request, const Field& fields,
                         const LoadedLanguageModel& model) {
  refuse_what_myna_lacks(fields);
  const Field options = fields["options"];
  ChatRequest chat = begin_chat(api, request, options, model);
  check_newline_penalty(options["penalize_newline"], chat.generation.sampling);
  // -1 is no limit, and -2 is as many as the context holds. Ollama takes 0 for no value.
  if (const int most = options["num_predict"].integer_or(0, -2, rule::kUnlimited); most != 0) {
    chat.generation.max_tokens = most > 0 ? most : model.context;
  }
  read_format(fields["format"], chat);
  read_think(fields["think"], model, chat);
  read_log_probabilities(fields, chat);
  for (const Field& tool : fields["tools"].elements(kMaxListed)) {
    chat.tools.push_back(function_tool(tool["function"], tool["function"]["parameters"]));
  }
  return chat;
}

int read_context(const Field& fields, int longest) {
  const int wanted = fields["options"]["num_ctx"].integer_or(0, -1, rule::kUnlimited);
  return wanted > 0 ? std::min(wanted, longest) : longest;
}

Json read_messages(const Field& messages) {
  MessageReader read;
  Json all = Json::array();
  for (const Field& message : messages.elements(kMaxListed)) all.push_back(read(message));
  return all;
}

}  // namespace myna::server::ollama
