#include "text/chat/conversation.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/error.h"
#include "formats/client_json.h"
#include "text/chat/markers.h"
#include "text/chat/tool_schemas.h"
#include "text/chat/written_calls.h"
#include "text/utf8.h"

namespace myna::chat {
namespace {

constexpr int max_depth = 128;  // The JSON library copies and writes values by recursion.

std::string string_at(const Json& object, const char* key, std::string_view owner) {
  const Json& value = member(object, key);
  require(value.is_string(), "expected a string as the {} of {}, found {}", key, owner, value.type_name());
  return value.get<std::string>();
}

void add_paragraph(Json& content, std::string_view text, std::string_view separator = "\n\n") {
  auto& existing = content.get_ref<std::string&>();
  if (!existing.empty() && !text.empty()) existing += separator;
  existing += text;
}

std::string text_of(const Json& content) {
  if (content.is_null()) return "";
  if (content.is_string()) return content.get<std::string>();
  require(content.is_array(), "expected a string, an array or null as content, found {}", content.type_name());
  Json text = "";
  for (const Json& part : content) {
    const std::string type = string_at(part, "type", "a content part");
    require(type == "text" || type == "refusal", "expected a content part of type text, found '{:.40}'", type);
    add_paragraph(text, string_at(part, type.c_str(), "a content part"), "\n");
  }
  return text.get<std::string>();
}

Json parse_arguments(const std::string& text, std::string_view tool) {
  try {
    return parse_client_json(text);
  } catch (const Error& error) {
    fail("the arguments of a call of {:.80}: {}", tool, error.what());
  }
}

Json arguments_of(const Json& function) {
  const Json& given = member(function, "arguments");
  if (given.is_null() || (given.is_string() && trim(given.get_ref<const std::string&>()).empty()))
    return Json::object();
  const std::string tool = string_at(function, "name", "a tool call");
  Json arguments = given.is_string() ? parse_arguments(given.get_ref<const std::string&>(), tool) : given;
  require(arguments.is_object(), "expected a JSON object as the arguments of a call of {:.80}, found {}", tool,
          arguments.type_name());
  return arguments;
}

// Brings messages into one shape: content is a string, calls have ids and objects, and results name their tool.
class Normalizer {
 public:
  explicit Normalizer(const Dialect& dialect) : dialect_(dialect) {}

  Json operator()(Json message) {
    const std::string role = string_at(message, "role", "a message");
    if (role == "developer") message["role"] = "system";
    message["content"] = text_of(member(message, "content"));
    move_reasoning(message);
    if (role == "assistant") {
      last_calls_.clear();
      results_ = 0;
    }
    if (member(message, "tool_calls").empty()) {
      message.erase("tool_calls");
    } else {
      require(message["tool_calls"].is_array(), "expected an array of tool calls, found {}",
              message["tool_calls"].type_name());
      for (Json& call : message["tool_calls"]) call = normalize_call(call);
    }
    if (role == "tool") link_result(message);
    return message;
  }

 private:
  void move_reasoning(Json& message) const {
    Json reasoning;
    for (const char* field : {"reasoning", "reasoning_content"}) {
      if (member(message, field).is_string()) reasoning = message[field];
      message.erase(field);
    }
    if (reasoning.is_string() && !reasoning.get_ref<std::string&>().empty())
      message[dialect_.reasoning_field] = reasoning;
  }

  Json normalize_call(const Json& call) {
    const Json& function = member(call, "function");
    const std::string name = string_at(function, "name", "a tool call");
    const std::string given = member(call, "id").is_string() ? call["id"].get<std::string>() : "";
    const bool keeps_id = dialect_.needs_short_ids ? given.size() == 9 : !given.empty();
    const std::string id = keeps_id ? given : fmt::format("call{:05}", ++made_ids_);
    calls_[given] = {id, name};
    last_calls_.push_back({id, name});
    return {{"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", arguments_of(function)}}}};
  }

  struct Call {
    std::string id, name;
  };

  // Results without ids answer the last message's calls in order.
  const Call* call_of(const Json& result) {
    const Json& id = member(result, "tool_call_id");
    if (!id.is_string()) return results_++ < last_calls_.size() ? &last_calls_[results_ - 1] : nullptr;
    const auto found = calls_.find(id.get<std::string>());
    return found == calls_.end() ? nullptr : &found->second;
  }

  void link_result(Json& message) {
    const Call* call = call_of(message);
    if (call == nullptr) return;
    const bool is_named = member(message, "name").is_string();
    if (is_named && !member(message, "tool_call_id").is_string() && message["name"] != call->name) return;
    message["tool_call_id"] = call->id;
    if (!is_named) message["name"] = call->name;
  }

  const Dialect& dialect_;
  std::map<std::string, Call> calls_;  // By the id that the client gave.
  std::vector<Call> last_calls_;       // Of the assistant's last message.
  std::size_t results_ = 0;            // Without ids, since that message.
  int made_ids_ = 0;
};

bool has_role(const Json& message, const char* role) { return message["role"] == role; }

void describe_tools(Json& messages, const Json& tools, const Dialect& dialect) {
  if (!has_role(messages[0], "system")) messages.insert(messages.begin(), Json{{"role", "system"}, {"content", ""}});
  Json& content = messages[0]["content"];
  if (!dialect.shows_tools) {
    add_paragraph(content, "You can call these tools:");
    for (const Json& tool : tools) add_paragraph(content, spaced_json(member(tool, "function")), "\n");
  }
  add_paragraph(content, "To call a tool, answer in this form:\n" + dialect.call_example);
}

void write_calls_as_text(Json& message, CallStyle style) {
  add_paragraph(message["content"], written_calls(message["tool_calls"], style),
                style == CallStyle::tagged_json ? "\n" : "");
  message.erase("tool_calls");
}

// Gives each call a message of its own, followed by its result.
Json with_single_calls(const Json& messages) {
  Json result = Json::array();
  for (auto message = messages.begin(); message != messages.end();) {
    Json single = *message++;
    const Json calls = member(single, "tool_calls");
    if (calls.size() < 2) {
      result.push_back(std::move(single));
      continue;
    }
    std::multimap<Json, const Json*> results;
    for (; message != messages.end() && has_role(*message, "tool"); ++message) {
      results.emplace(member(*message, "tool_call_id"), &*message);
    }
    for (const Json& call : calls) {
      single["tool_calls"] = Json::array({call});
      result.push_back(std::exchange(single, {{"role", "assistant"}, {"content", ""}}));
      if (auto own = results.extract(call["id"])) result.push_back(*own.mapped());
    }
    for (const auto& [id, unclaimed] : results) result.push_back(*unclaimed);
  }
  return result;
}

// Makes the messages of roles that the template lacks part of the user's turns, which still alternate.
Json with_known_roles(const Json& messages, const Dialect& dialect) {
  Json result = Json::array();
  bool joins_next = false;
  for (Json message : messages) {
    const bool is_result = has_role(message, "tool") && !dialect.shows_results;
    const bool is_system = has_role(message, "system");
    const bool lacks_place = is_system && !dialect.has_later_system && !result.empty();
    if (lacks_place && has_role(result.back(), "system")) {
      add_paragraph(result.back()["content"], text_of(message["content"]));
      continue;
    }
    const bool moves = is_result || lacks_place || (is_system && !dialect.has_system_role);
    if (is_result) message["content"] = "<tool_response>\n" + text_of(message["content"]) + "\n</tool_response>";
    if (moves) message = {{"role", "user"}, {"content", message["content"]}};
    if ((moves || joins_next) && has_role(message, "user") && !result.empty() && has_role(result.back(), "user")) {
      add_paragraph(result.back()["content"], text_of(message["content"]));
    } else {
      result.push_back(std::move(message));
    }
    joins_next = moves;
  }
  return result;
}

void add_escapes(Json& arguments, char quote) {
  for (Json& value : arguments) {
    if (!value.is_string()) continue;
    value = replace_all(replace_all(value.get_ref<const std::string&>(), "\\", "\\\\"), {&quote, 1},
                        std::string{'\\', quote});
  }
}

void shape_calls(Json& message, const Dialect& dialect) {
  if (dialect.unescaped_quote != 0) {
    for (Json& call : message["tool_calls"]) add_escapes(call["function"]["arguments"], dialect.unescaped_quote);
  }
  if (dialect.arguments_as_string) {
    for (Json& call : message["tool_calls"]) call["function"]["arguments"] = spaced_json(call["function"]["arguments"]);
  }
  if (!dialect.has_content_with_calls) message["content"] = "";
  if (!message["content"].get_ref<std::string&>().empty()) {
    if (!dialect.has_reasoning_with_content_and_calls) message.erase(dialect.reasoning_field);
  } else if (dialect.null_content_with_calls) {
    message["content"] = nullptr;
  }
}

void add_descriptions(Json& function) {
  function.emplace("description", "");
  if (!member(function, "parameters").is_object()) function["parameters"] = {{"type", "object"}};
  Json& parameters = function["parameters"];
  parameters.emplace("properties", Json::object());
  parameters.emplace("required", Json::array());
  for (Json& property : parameters["properties"]) {
    if (property.is_object()) property.emplace("description", "");
  }
}

void make_plain(Json& schema) {
  if (!schema.is_object()) schema = Json::object();
  const Json types = member(schema, "type");
  const auto type = std::ranges::find_if(types, [](const Json& name) { return name != "null"; });
  if (type != types.end()) {
    schema["type"] = *type;
  } else {
    schema.erase("type");
  }
  if (member(schema, "type") == "array" || schema.contains("items")) make_plain(schema["items"]);
  if (member(schema, "type") == "object" && !schema.contains("properties")) make_plain(schema["additionalProperties"]);
  for (const char* keyword : {"properties", "anyOf", "oneOf", "allOf", "$defs", "definitions"}) {
    if (!member(schema, keyword).is_structured()) continue;
    for (Json& part : schema[keyword]) make_plain(part);
  }
}

}  // namespace

Json with_plain_schemas(const Json& tools) {
  Json plain = adapt_tools(tools, {});
  for (Json& tool : plain) make_plain(tool["function"]["parameters"]);
  return plain;
}

void require_shallow(const Json& value, int depth) {
  if (!value.is_structured()) return;
  require(depth < max_depth, "the conversation's JSON nests more than {} levels deep", max_depth);
  for (const Json& item : value) require_shallow(item, depth + 1);
}

Json adapt_tools(const Json& tools, const Dialect& dialect) {
  require(tools.is_null() || tools.is_array(), "expected an array of tools, found {}", tools.type_name());
  if (tools.empty()) return dialect.needs_tool_list ? Json::array() : Json();
  require_shallow(tools);
  Json adapted = tools;
  for (Json& tool : adapted) {
    require(!string_at(member(tool, "function"), "name", "a tool's function").empty(), "a tool's name is empty");
    if (dialect.needs_descriptions) add_descriptions(tool["function"]);
  }
  return adapted;
}

Json adapt_messages(const Json& messages, const Json& tools, const Dialect& dialect) {
  require(messages.is_array() && !messages.empty(), "expected an array of at least one message, found {}",
          messages.is_array() ? "an empty one" : messages.type_name());
  require_shallow(messages);
  Json adapted = Json::array();
  Normalizer normalize(dialect);
  for (const Json& message : messages) {
    adapted.push_back(normalize(message));
    if (!dialect.shows_calls && adapted.back().contains("tool_calls"))
      write_calls_as_text(adapted.back(), dialect.call_style);
  }
  if (!tools.empty() && !dialect.call_example.empty()) describe_tools(adapted, tools, dialect);
  if (!dialect.has_parallel_calls) adapted = with_single_calls(adapted);
  if (!dialect.has_system_role || !dialect.has_later_system || !dialect.shows_results)
    adapted = with_known_roles(adapted, dialect);
  for (Json& message : adapted) {
    if (message.contains("tool_calls")) shape_calls(message, dialect);
    if (dialect.content_as_parts && message["content"].is_string()) {
      message["content"] = Json::array({{{"type", "text"}, {"text", message["content"]}}});
    }
  }
  return adapted;
}

}  // namespace myna::chat
