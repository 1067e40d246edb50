#include "text/chat/call_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "text/chat/literal_reader.h"

namespace myna::chat {
namespace {

constexpr std::size_t max_slot_bytes = 256;

bool is_among(std::string_view bytes, char byte) { return bytes.find(byte) != std::string_view::npos; }
bool is_name_byte(char byte) { return is_word_byte(byte) || byte == '-' || byte == '.'; }

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

// The value that all of `text` spells, or else `text` as a string.
Json parse_or_keep(std::string_view text) {
  Cursor in(strip(text), true);
  std::optional<Json> value = read_literal(in);
  return value && in.at_end() && !value->is_string() ? std::move(*value) : Json(text);
}

// The JSON library alone would take any depth, and anything after a zero byte.
bool is_json_object(std::string_view text) {
  Cursor in(text, true);
  return text.starts_with('{') && read_literal(in) && in.at_end() && Json::accept(text);
}

}  // namespace

bool CallReader::read_opening() {
  const std::size_t start = in_.position();
  if (in_.accept(strip(syntax_.lead_in))) in_.skip_space();
  if (std::ranges::any_of(syntax_.openings, [&](const std::string& opening) { return read(opening); })) return true;
  in_.go_to(start);
  return false;
}

bool CallReader::read(std::string_view pattern) {
  const std::size_t start = in_.position();
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char byte = pattern[i];
    const bool by_punctuation = is_among("{}[],", byte) || (i > 0 && is_among("{[,", pattern[i - 1]));
    if (is_among(white_space, byte) || by_punctuation) in_.skip_space();
    if (is_among(white_space, byte)) continue;
    if (!(CallSyntax::is_slot(byte) ? read_slot(byte, pattern.substr(i + 1)) : in_.accept({&byte, 1}))) {
      in_.go_to(start);
      return false;
    }
  }
  return true;
}

bool CallReader::read_slot(char slot, std::string_view following) {
  if (slot == CallSyntax::name_slot) return read_name();
  std::string_view end = strip_start(following).substr(0, 1);
  // In <arg KEY string> only the space tells where the key ends.
  const bool word_follows = !end.empty() && (is_word_byte(end[0]) || CallSyntax::is_slot(end[0]));
  if (word_follows && following[0] != end[0]) end = white_space;
  const std::string_view text = in_.take_while(
      [&](char byte) {
        if (is_among(end, byte)) return false;
        return slot == CallSyntax::key_slot ? !is_among("<>{}\n", byte) : is_name_byte(byte) || byte == ':';
      },
      max_slot_bytes);
  if (text.size() == max_slot_bytes) return false;
  if (slot == CallSyntax::key_slot) key_ = strip(text);
  if (slot == CallSyntax::id_slot) id_ = text;
  return !text.empty();
}

bool CallReader::read_name() {
  const std::size_t start = in_.position();
  for (const Json& tool : tools_) {
    if (in_.accept(tool_name(tool)) && !is_name_byte(in_.peek())) {
      tool_ = &tool;
      return true;
    }
    in_.go_to(start);
  }
  return false;
}

std::optional<ToolCall> CallReader::read_rest() {
  std::optional<std::string> arguments = syntax_.fields ? read_fields() : read_json_arguments();
  if (!arguments || tool_ == nullptr) return {};
  return ToolCall{.id = id_, .name = tool_name(*tool_), .arguments = std::move(*arguments)};
}

std::optional<std::string> CallReader::read_json_arguments() {
  in_.skip_space();
  const std::size_t start = in_.position();
  const std::optional<Json> value = read_literal(in_);
  if (!value) return {};
  // Some models write the object inside a string, as OpenAI's API does.
  std::string text(value->is_string() ? strip(value->get_ref<const std::string&>()) : in_.since(start));
  if (!is_json_object(text)) return {};
  // A model may leave out an id that comes last in the call's object.
  const bool ends_with_id = is_among(syntax_.close, CallSyntax::id_slot) && syntax_.close.ends_with('}');
  if (!read(syntax_.close) && !(ends_with_id && read("}"))) return {};
  return text;
}

std::optional<std::string> CallReader::read_fields() {
  Json arguments = Json::object();
  for (in_.skip_space(); !read(syntax_.close); in_.skip_space()) {
    if (!arguments.empty() && !read(syntax_.fields->separator)) return {};
    std::optional<Json> value = read_field();
    if (!value) return {};
    arguments[key_] = std::move(*value);
  }
  return dump(arguments);
}

std::optional<Json> CallReader::read_field() {
  const CallSyntax::Fields& fields = *syntax_.fields;
  if (fields.are_literals()) {
    const std::string_view quote = fields.string.close;
    return read(fields.other.open) ? read_literal(in_, quote.size() > 1 ? quote : "") : std::nullopt;
  }
  const bool is_string = read(strip_end(fields.string.open));
  if (!is_string && !read(strip_end(fields.other.open))) return {};
  const auto text = read_raw_value(is_string ? fields.string : fields.other);
  if (!text) return {};
  if (fields.has_cdata && text->starts_with("<![CDATA[")) return Json(before(after(*text, "<![CDATA["), "]]>"));
  if (fields.string == fields.other) return typed_by_schema(*text);
  return is_string ? Json(*text) : parse_or_keep(*text);
}

// Only the white space that the template itself puts around a value is dropped: indentation may matter.
std::optional<std::string_view> CallReader::read_raw_value(const CallSyntax::Field& field) {
  const std::string_view open = field.open, close = field.close, marker = strip_start(close);
  in_.accept(open.substr(strip_end(open).size()));
  auto text = in_.take_until(marker);
  const std::string_view margin = close.substr(0, close.size() - marker.size());
  if (text && text->ends_with(margin)) text->remove_suffix(margin.size());
  return text;
}

Json CallReader::typed_by_schema(std::string_view text) const {
  Json value = parse_or_keep(text), string = text;
  if (tool_ == nullptr) return value;
  const Json &root = tool_parameters(*tool_), &schema = member(member(root, "properties"), key_);
  return admits_type_of(value, schema, root) || !admits_type_of(string, schema, root) ? value : string;
}

}  // namespace myna::chat
