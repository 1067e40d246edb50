#include "server/responses_api/items.h"

#include <fmt/format.h>

#include <set>
#include <string>
#include <utility>

#include "formats/excerpt.h"
#include "server/api_error.h"
#include "server/routes/chat.h"
#include "server/routes/history.h"

namespace myna::server::responses_api {
namespace {

// Of a string, or of parts that hold text.
std::string text_of(const Field& content) {
  if (!content.json().is_array()) return content.text_or("");
  std::string text;
  for (const Field& part : content.elements(kMaxListed)) {
    if (part["type"].text() == "input_image") part.refuse_because("image input is not supported");
    const std::string& type =
        part["type"].one_of({"input_text", "output_text", "text", "refusal", "reasoning_text", "summary_text"});
    append_text(text, part[type == "refusal" ? "refusal" : "text"].text());
  }
  return text;
}

// Clients send back whichever of its three forms they have kept.
std::string reasoning_of(const Field& item) {
  std::string text = text_of(item["content"]);
  if (text.empty()) text = unpack_reasoning(item["encrypted_content"].text_or(""));
  return text.empty() ? text_of(item["summary"]) : text;
}

Json listed_item(const Field& item, const char* type, const char* id_prefix, const Json& members) {
  const bool has_id = !item["id"].text_or("").empty();
  Json listed{{"id", has_id ? item["id"].name() : secret_id(id_prefix)}, {"type", type}, {"status", "completed"}};
  listed.update(members);
  return listed;
}

Json read_message(const Field& item) {
  const std::string& role = item["role"].one_of({"user", "assistant", "system", "developer"});
  item["content"].expect(static_cast<bool>(item["content"]), "a string or an array");
  Json part{{"type", role == "assistant" ? "output_text" : "input_text"}, {"text", text_of(item["content"])}};
  if (role == "assistant") part["annotations"] = Json::array();
  return listed_item(item, "message", "msg_", {{"role", role}, {"content", Json::array({std::move(part)})}});
}

Json read_item(const Field& item) {
  const std::string type =
      item["type"].one_of_or_first({"message", "reasoning", "function_call", "function_call_output", "item_reference"});
  if (type == "message") return read_message(item);
  if (type == "reasoning") {
    const Json part{{"type", "reasoning_text"}, {"text", reasoning_of(item)}};
    return listed_item(item, "reasoning", "rs_", {{"summary", Json::array()}, {"content", Json::array({part})}});
  }
  item["namespace"].forbid("tools have no namespaces here");
  const std::string& call = item["call_id"].name();
  if (type == "function_call_output") {
    return listed_item(item, "function_call_output", "fco_", {{"call_id", call}, {"output", text_of(item["output"])}});
  }
  return listed_item(item, "function_call", "fc_",
                     {{"call_id", call}, {"name", item["name"].name()}, {"arguments", item["arguments"].text()}});
}

bool is_reference(const Field& item) {
  return item["type"] ? item["type"].text() == "item_reference" : item["id"] && !item["role"];
}

std::vector<Json> earlier_items(const Field& id, const Store& store, int owner) {
  if (id.text_or("").empty()) return {};
  const auto previous = store.find(owner, id.text());
  if (!previous) {
    throw ApiError(400, fmt::format("no response {} is stored; the server keeps only the latest", excerpt(id.text())),
                   "previous_response_not_found", "previous_response_id");
  }
  std::vector<Json> items;
  items.reserve(previous->items.size());
  for (const StoredResponse::Item& item : previous->items) items.push_back(Json::parse(item.json));
  return items;
}

}  // namespace

std::vector<Json> read_items(const Field& fields, const Store& store, int owner) {
  std::vector<Json> items = earlier_items(fields["previous_response_id"], store, owner);
  const Field input = fields["input"];
  if (input.json().is_string()) {
    const Json message{{"role", "user"}, {"content", input.json()}};
    items.push_back(read_message(Field(message)));
    return items;
  }

  const std::vector<Field> given = input.elements(kMaxListed);
  std::set<std::string> wanted;
  for (const Field& item : given) {
    // Otherwise a small request could ask for one large item any number of times.
    if (is_reference(item) && !wanted.insert(item["id"].name()).second) item["id"].refuse("an id that is not repeated");
  }
  auto stored = store.find_items(owner, std::move(wanted));
  for (const Field& item : given) {
    if (!is_reference(item)) {
      items.push_back(read_item(item));
    } else if (auto found = stored.extract(item["id"].text())) {
      items.push_back(std::move(found.mapped()));
    } else {
      item["id"].refuse("the id of an item that is stored");
    }
  }
  return items;
}

Json chat_messages(std::string_view instructions, std::span<const Json> items) {
  History history;
  if (!instructions.empty()) history.add_text("system", instructions);
  for (const Json& json : items) {
    const Field item(json);
    const std::string& type = item["type"].text();
    if (type == "message") {
      const std::string& role = item["role"].text();
      history.add_text(role == "developer" ? "system" : role, text_of(item["content"]));
    } else if (type == "reasoning") {
      history.add_reasoning(reasoning_of(item));
    } else if (type == "function_call") {
      history.add_call(item["call_id"].text(), item["name"].text(), item["arguments"].json());
    } else {
      history.add_result(item["call_id"].text(), item["output"].text());
    }
  }
  return std::move(history).messages();
}

}  // namespace myna::server::responses_api
