#include "text/chat/call_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace myna::chat {
namespace {

constexpr std::size_t max_slot_bytes = 256;
constexpr int max_depth = 100;

bool is_among(std::string_view bytes, char byte) { return bytes.find(byte) != std::string_view::npos; }
bool is_name_byte(char byte) { return is_word_byte(byte) || byte == '-' || byte == '.'; }

// The JSON type of a literal that begins with `byte`, if it is not a string.
std::string_view type_beginning_with(char byte) {
  if (is_among("-0123456789", byte)) return "number";
  if (is_among("tfTF", byte)) return "boolean";
  if (is_among("nN", byte)) return "null";
  return byte == '[' ? "array" : byte == '{' ? "object" : "";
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
  if (text.size() == max_slot_bytes || text.starts_with('/')) return false;  // A closing tag holds no key.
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

bool CallReader::is_next(std::string_view pattern) {
  const std::size_t start = in_.position();
  const bool matches = read(pattern);
  in_.go_to(start);
  return matches;
}

ToolCall CallReader::call() const {
  // A name or an id that follows the arguments may have been cut.
  if (tool_ == nullptr || out_.text().empty() || (in_.starved() && is_among(syntax_.close, CallSyntax::name_slot)))
    return {};
  const bool has_id = !in_.starved() || !is_among(syntax_.close, CallSyntax::id_slot);
  return {.id = has_id ? id_ : "",
          .name = tool_name(*tool_),
          .arguments = out_.text().substr(0, out_.text().size() - (lacks_close_ ? 1 : 0))};
}

bool CallReader::read_rest() {
  if (!syntax_.fields) return read_json_arguments() && tool_ != nullptr;
  const ValueSchemas schemas = tool_ != nullptr ? ValueSchemas(tool_parameters(*tool_)) : ValueSchemas();
  return read_fields(syntax_.close, schemas, false, 0) && tool_ != nullptr;
}

bool CallReader::read_json_arguments() {
  in_.skip_space();
  if (in_.peek() == '"') {
    // Some models write the object inside a string, as OpenAI's API does.
    JsonOutput string(in_);
    if (!read_literal(in_, string) || in_.starved()) return false;
    const Json text = Json::parse(string.text());
    Cursor inside(strip(text.get_ref<const std::string&>()), true);
    JsonOutput object(inside);
    if (inside.peek() != '{' || !read_literal(inside, object) || !inside.at_end()) return false;
    out_.write(object.text());
  } else if (in_.peek() != '{' || !read_literal(in_, out_) || in_.starved()) {
    return false;
  }
  // A model may leave out an id that comes last in the call's object.
  const bool ends_with_id = is_among(syntax_.close, CallSyntax::id_slot) && syntax_.close.ends_with('}');
  const bool is_closed = read(syntax_.close) || (ends_with_id && read("}"));
  lacks_close_ = !is_closed || in_.starved();
  return is_closed;
}

// Up to and including `close`. They become an object, or an array if they `are_items`.
bool CallReader::read_fields(std::string_view close, const ValueSchemas& schemas, bool are_items, int depth) {
  const CallSyntax::Fields& fields = *syntax_.fields;
  bool is_first = true;
  for (in_.skip_space(); !read(close); in_.skip_space()) {
    if (!is_first && !read(fields.separator)) return false;
    const bool is_string = !fields.are_literals() && read(strip_end(fields.string.open));
    if (!is_string && !read(strip_end(fields.other.open))) return false;
    out_.write(!std::exchange(is_first, false) ? "," : are_items ? "[" : "{");
    if (!are_items) {
      out_.write_string(key_);
      out_.write(":");
    }
    const ValueSchemas own = are_items ? schemas.items() : schemas.property(key_);
    if (!read_value(is_string ? fields.string : fields.other, own, depth)) return false;
  }
  if (is_first) out_.write(are_items ? "[" : "{");
  out_.write(are_items ? "]" : "}");
  return true;
}

// Only the white space that the template itself puts around a value is dropped: indentation may matter.
bool CallReader::read_value(const CallSyntax::Field& field, const ValueSchemas& schemas, int depth) {
  const CallSyntax::Fields& fields = *syntax_.fields;
  if (fields.are_literals()) return read_literal(in_, out_, fields.raw_quote());
  in_.accept(std::string_view(field.open).substr(strip_end(field.open).size()));
  const bool is_typed_by_tag = fields.string != fields.other;
  if (is_typed_by_tag && field == fields.string) return read_string(field);
  const bool may_be_string = !is_typed_by_tag && schemas.admit("string");

  if (fields.nest() && (is_next(field.close) ? !may_be_string : is_next(field.open))) {
    const bool may_be_array = is_next(field.close) || key_ == fields.item_key;
    return depth < max_depth && read_fields(field.close, schemas, may_be_array && schemas.admit("array"), depth + 1);
  }
  const std::size_t start = in_.position();
  in_.skip_space();
  // With nothing else that it could be, an array or an object need not wait for its end.
  if (!may_be_string && is_among("[{", in_.peek())) {
    if (!read_literal(in_, out_)) return false;
    in_.skip_space();
    return read(field.close);
  }
  if (read_other_than_string(field, schemas, may_be_string)) return true;
  in_.go_to(start);
  return read_string(field);
}

// Writes nothing unless all of the value is a literal of a fitting type.
bool CallReader::read_other_than_string(const CallSyntax::Field& field, const ValueSchemas& schemas,
                                        bool may_be_string) {
  const std::string_view type = type_beginning_with(in_.peek());
  if (type.empty() || (may_be_string && !schemas.admit(type))) return false;
  JsonOutput literal(in_);
  if (!read_literal(in_, literal)) return false;
  in_.skip_space();
  if (!read(field.close)) return false;
  out_.write(literal.text());
  return true;
}

bool CallReader::read_string(const CallSyntax::Field& field) {
  const std::string_view close = field.close, fixed = before(close, {&CallSyntax::key_slot, 1});
  const std::string_view marker = strip_start(fixed);
  std::string margin(fixed.substr(0, fixed.size() - marker.size()));
  if (syntax_.fields->has_cdata && in_.accept("<![CDATA[")) margin.insert(0, "]]>");
  return read_raw_string(in_, out_, marker, margin) && read(close.substr(fixed.size()));
}

}  // namespace myna::chat
