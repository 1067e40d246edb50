#include "server/anthropic/request.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "server/request_options.h"
#include "server/routes/history.h"

namespace myna::server::anthropic {
namespace {

class ConversationReader {
 public:
  void read_system(const Field& system) {
    if (!system) return;
    std::string text = text_of(system);
    // Claude Code begins with a line for Anthropic's billing. It changes with every request, so the cache of prefixes
    // would never be of use.
    if (text.starts_with("x-anthropic-billing-header:")) text.erase(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (!text.empty()) history_.add_text("system", text);
  }

  void read_message(const Field& message) {
    const std::string& role = message["role"].one_of({"user", "assistant", "system"});
    const Field content = message["content"];
    if (!content.json().is_array()) return history_.add_text(role, content.text());
    std::string text;
    for (const Field& block : content.elements(kMaxListed)) {
      if (!read_tool_or_thought(block, role)) append_text(text, block_text(block));
    }
    // After the results, since those must follow their calls.
    if (!text.empty() || content.json().empty()) history_.add_text(role, text);
  }

  bool has_referred_to(const std::string& tool) const { return referred_tools_.contains(tool); }
  Json messages() && { return std::move(history_).messages(); }

 private:
  bool read_tool_or_thought(const Field& block, const std::string& role) {
    const std::string& type = block["type"].text();
    if (role == "user" && type == "tool_result") {
      const bool has_failed = block["is_error"].boolean_or(false) || block["status"].text_or("") == "failed";
      history_.add_result(block["tool_use_id"].name(), (has_failed ? "Error: " : "") + text_of(block["content"]));
    } else if (role == "assistant" && type == "tool_use") {
      history_.add_call(block["id"].name(), block["name"].name(), block["input"].json());
    } else if (role == "assistant" && type == "thinking") {
      const std::string shown = block["thinking"].text_or("");
      history_.add_reasoning(shown.empty() ? unpack_reasoning(block["signature"].text_or("")) : shown);
    } else {
      return type == "redacted_thinking";  // Only the model that wrote it could read it.
    }
    return true;
  }

  // Of a string, or of blocks that hold text.
  std::string text_of(const Field& content) {
    if (!content.json().is_array()) return content.text_or("");
    std::string text;
    for (const Field& block : content.elements(kMaxListed)) append_text(text, block_text(block));
    return text;
  }

  std::string block_text(const Field& block) {
    if (block["type"].text() == "image") block.refuse_because("image input is not supported");
    const std::string& type = block["type"].one_of({"text", "document", "search_result", "tool_reference"});
    if (type == "text") return block["text"].text();
    if (type == "tool_reference") return *referred_tools_.insert(block["tool_name"].name()).first;

    block["citations"]["enabled"].forbid_true("the model cites nothing");
    const Field source = block["source"];
    std::string text = block["title"].text_or("");
    if (type == "search_result") {
      append_text(text, source.text());
      append_text(text, text_of(block["content"]));
    } else {
      append_text(text, block["context"].text_or(""));
      const bool is_plain = source["type"].one_of({"text", "content"}) == "text";
      append_text(text, is_plain ? source["data"].text() : text_of(source["content"]));
    }
    return text;
  }

  History history_;
  std::set<std::string> referred_tools_;
};

Json read_tool(const Field& tool) {
  if (tool["type"].text_or("custom") != "custom") {
    tool["type"].refuse_because("only tools with an input_schema, which the client runs, are supported");
  }
  Json translated = function_tool(tool, tool["input_schema"]);
  for (const Field& example : tool["input_examples"].elements(kMaxListed)) {
    Json& description = *translated["function"].emplace("description", "").first;
    append_text(description.get_ref<std::string&>(), "Example input: " + to_text(example.json()));
  }
  return translated;
}

ToolChoice read_choice(const Field& given) {
  const std::string type = given["type"].one_of_or_first({"auto", "any", "tool", "none"});
  return {.required = type == "any",
          .name = type == "tool" ? given["name"].name() : "",
          .parallel = !given["disable_parallel_tool_use"].boolean_or(false),
          .none = type == "none"};
}

// Clients that have not asked for thinking take the first block for the answer.
void read_thinking(const Field& fields, ChatRequest& chat) {
  const Field thinking = fields["thinking"];
  chat.thinking = thinking ? thinking["type"].one_of({"enabled", "adaptive", "disabled"}) != "disabled"
                           : chat.thinking.value_or(false);
  if (const Field budget = thinking["budget_tokens"]) chat.reasoning_budget = budget.integer(0, rule::kUnlimited);
  const Field effort = fields["output_config"]["effort"];
  if (effort && *chat.thinking) read_effort(effort, chat);
}

void refuse_what_myna_lacks(const Field& fields) {
  fields["container"].forbid("the server runs no code");
  fields["mcp_servers"].forbid("the server calls no tools itself");
  fields["output_config"]["task_budget"].forbid("use max_tokens");
  for (const char* name : {"compaction", "thread", "resumption"}) {
    if (fields[name]) fields[name].refuse_because("the server neither keeps nor edits conversations");
  }
  // Claude Code sends the one edit that changes nothing.
  for (const Field& edit : fields["context_management"]["edits"].elements(kMaxListed)) {
    const Json& keep = edit["keep"].json();
    const bool keeps_all = keep == "all" || keep == Json{{"type", "all"}};
    if (!edit["type"].text().starts_with("clear_thinking_") || !keeps_all) {
      edit.refuse_because("the server neither keeps nor edits conversations");
    }
  }
}

}  // namespace

ChatRequest read_request(const Api& api, const Request& request, const Field& fields,
                         const LoadedLanguageModel& model) {
  refuse_what_myna_lacks(fields);
  ChatRequest chat = begin_chat(api, request, fields, model);
  read_options(fields, bind_options(chat.generation, kGenerationFields).only({"stop"}),
               std::to_array<Spelling>({{"stop_sequences", "stop"}}));
  read_thinking(fields, chat);
  // The second is the field of the beta.
  for (const Field& format : {fields["output_config"]["format"], fields["output_format"]}) {
    if (!format) continue;
    format["type"].one_of({"json_schema"});
    format["schema"].expect(format["schema"].json().is_object(), "a JSON Schema");
    chat.schema = format["schema"].json();
  }

  ConversationReader conversation;
  conversation.read_system(fields["system"]);
  const std::vector<Field> messages = fields["messages"].elements(kMaxListed);
  fields["messages"].expect(!messages.empty(), "an array of at least one message");
  for (const Field& message : messages) conversation.read_message(message);
  for (const Field& tool : fields["tools"].elements(kMaxListed)) {
    Json translated = read_tool(tool);
    const bool is_deferred =
        tool["defer_loading"].boolean_or(false) && !conversation.has_referred_to(tool["name"].text());
    if (!is_deferred) chat.tools.push_back(std::move(translated));
  }
  chat.messages = std::move(conversation).messages();
  chat.tool_choice = read_choice(fields["tool_choice"]);
  chat.stream_calls = true;
  return chat;
}

}  // namespace myna::server::anthropic
