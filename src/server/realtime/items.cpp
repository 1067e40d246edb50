#include "server/realtime/items.h"

#include "core/random_id.h"
#include "server/api_error.h"
#include "server/realtime/session.h"

namespace myna::server::realtime {
namespace {

using Kind = voice::Item::Kind;
using Status = voice::Item::Status;

constexpr std::size_t kMostParts = 64;

Json content_of(const voice::Item& item) {
  const bool is_output = item.kind == Kind::assistant;
  if (is_output && item.status == Status::in_progress && item.text.empty()) return Json::array();
  if (!item.is_spoken) return Json::array({{{"type", is_output ? "output_text" : "input_text"}, {"text", item.text}}});
  return Json::array({{{"type", is_output ? "output_audio" : "input_audio"},
                       {"transcript", item.awaits_transcript ? Json() : Json(item.text)}}});
}

void read_message(const Field& field, ClientItem& message) {
  const std::string& role = field["role"].one_of({"user", "assistant", "system"});
  voice::Item& item = message.item;
  item.kind = role == "user" ? Kind::user : role == "assistant" ? Kind::assistant : Kind::system;

  const Field content = field["content"];
  content.expect(content.json().is_array(), "an array");
  for (const Field& part : content.elements(kMostParts)) {
    const std::string& type = part["type"].one_of(
        {"input_text", "input_audio", "output_text", "output_audio", "text", "audio"});  // The last two are the beta's.
    const Field words = part[type.ends_with("audio") ? "transcript" : "text"];
    if (type == "input_audio" && !words) {
      content.expect(item.kind == Kind::user && content.json().size() == 1, "audio only as the one part of a user's");
      message.audio = part["audio"];
    } else {
      item.text += (item.text.empty() ? "" : "\n") + words.text();
      content.expect(item.text.size() <= kLongestText, "at most 256 KiB of text");
    }
  }
}

std::string read_arguments(const Field& arguments) {
  if (arguments.text(kLongestText).empty()) return "{}";
  try {
    parse_object(arguments.text());
  } catch (const Error&) {
    arguments.expect(false, "a JSON object in a string");
  }
  return arguments.text();
}

std::shared_ptr<voice::Item> referred_item(const Field& id, const voice::History& history) {
  std::shared_ptr<voice::Item> item = history.find(id.name());
  id.expect(item != nullptr, "the id of an item");
  return item;
}

}  // namespace

Json item_json(const voice::Item& item) {
  const char* status = item.status == Status::completed    ? "completed"
                       : item.status == Status::incomplete ? "incomplete"
                                                           : "in_progress";
  Json json{{"id", item.id}, {"object", "realtime.item"}, {"status", status}};
  if (item.kind == Kind::call) {
    json.update({{"type", "function_call"},
                 {"call_id", item.call_id},
                 {"name", item.tool},
                 {"arguments", item.status == Status::in_progress ? "" : item.text}});
  } else if (item.kind == Kind::result) {
    json.update({{"type", "function_call_output"}, {"call_id", item.call_id}, {"output", item.text}});
  } else {
    const char* role = item.kind == Kind::user ? "user" : item.kind == Kind::assistant ? "assistant" : "system";
    json.update({{"type", "message"}, {"role", role}, {"content", content_of(item)}});
  }
  return json;
}

Json previous_id(const voice::History& history, const std::string& id) {
  const std::optional<std::string> previous = history.id_before(id);
  return previous ? Json(*previous) : Json();
}

ClientItem read_item(const Field& field) {
  ClientItem read{.item = {.id = field["id"] ? field["id"].name() : random_id("item_")}};
  voice::Item& item = read.item;
  const std::string& type = field["type"].one_of({"message", "function_call", "function_call_output"});
  if (type == "message") {
    read_message(field, read);
  } else if (type == "function_call") {
    item.kind = Kind::call;
    item.call_id = field["call_id"] ? field["call_id"].name() : random_id("call_");
    item.tool = field["name"].name();
    item.text = read_arguments(field["arguments"]);
  } else {
    item.kind = Kind::result;
    item.call_id = field["call_id"].name();
    item.text = field["output"].text(kLongestText);
  }
  return read;
}

voice::Items read_input(const Field& input, const voice::History& history) {
  voice::Items items;
  std::size_t bytes = 0;
  for (const Field& field : input.elements(voice::History::kMostItems)) {
    if (field["type"].json() == "item_reference") {
      items.push_back(referred_item(field["id"], history));
    } else {
      ClientItem read = read_item(field);
      field.expect(!read.audio, "text, or a reference to the conversation's audio,");
      items.push_back(std::make_shared<voice::Item>(std::move(read.item)));
    }
    bytes += items.back()->text.size();
    input.expect(bytes <= voice::History::kMostBytes, "at most 1 MiB of text");
  }
  return items;
}

}  // namespace myna::server::realtime
