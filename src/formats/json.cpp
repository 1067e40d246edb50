#include <string>
#include <vector>

#include "core/error.h"
#include "core/files.h"
#include "formats/json_file.h"
#include "formats/json_scanner.h"

namespace myna {
namespace {

using nlohmann::json;

// Turns the parser's events into a visitor's, and into a tree if there is one to fill.
class Scanner final : public json::json_sax_t {
 public:
  Scanner(std::string_view name, JsonVisitor& visitor, json* tree) : name_(name), visitor_(visitor), tree_(tree) {}

  bool null() override { return scalar(nullptr); }
  bool boolean(bool value) override { return scalar(value); }
  bool number_integer(number_integer_t number) override { return scalar(number); }
  bool number_unsigned(number_unsigned_t number) override { return scalar(number, number); }
  bool number_float(number_float_t number, const string_t& /*text*/) override { return scalar(number); }
  bool binary(binary_t& /*value*/) override { return scalar(nullptr); }
  bool start_object(std::size_t /*size*/) override { return open(json::value_t::object); }
  bool start_array(std::size_t /*size*/) override { return open(json::value_t::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool string(string_t& text) override {
    scalar(text);
    visitor_.string(depth(), text);
    return true;
  }

  bool key(string_t& text) override {
    visitor_.key(depth(), text);
    key_ = text;
    return true;
  }

  // The library's own message quotes the input, at any length.
  bool parse_error(std::size_t position, const std::string& /*token*/, const json::exception& /*cause*/) override {
    fail("{} is cut off or damaged: invalid JSON at byte {}", name_, position);
  }

 private:
  int depth() const { return static_cast<int>(open_.size()); }

  // The place in the tree for the value that starts now, if it has one.
  json* next_node() {
    if (!visitor_.belongs_in_tree()) return nullptr;
    if (open_.empty()) return tree_;
    json* parent = open_.back();
    if (parent == nullptr) return nullptr;
    return parent->is_array() ? &parent->emplace_back() : &(*parent)[key_];
  }

  template <class Value>
  bool scalar(const Value& value, std::optional<std::uint64_t> number = std::nullopt) {
    visitor_.value(depth(), number);
    if constexpr (std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool>)
      visitor_.number(depth(), static_cast<double>(value));
    if (json* node = next_node()) *node = value;
    return true;
  }

  bool open(json::value_t type) {
    require(depth() < kMaxJsonDepth, "{} nests JSON deeper than the limit of {} levels", name_, kMaxJsonDepth);
    visitor_.value(depth(), std::nullopt);
    json* node = next_node();
    if (node != nullptr) *node = json(type);
    open_.push_back(node);
    return true;
  }

  bool close() {
    open_.pop_back();
    return !visitor_.is_done_after(depth());
  }

  std::string_view name_;
  JsonVisitor& visitor_;
  json* tree_;
  std::vector<json*> open_;  // The objects and arrays around the next value; null for those left out of the tree.
  std::string key_;
};

void scan(std::string_view text, std::string_view name, JsonVisitor& visitor, json* tree) {
  Scanner scanner(name, visitor, tree);
  json::sax_parse(text, &scanner);
}

// Python writes infinity as a bare word, which JSON lacks. A number of the same length keeps the places of errors.
std::string with_finite_numbers(std::string text) {
  constexpr std::string_view kInfinity = "Infinity", kVast = "1.0e+308";
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') is_quoted = !is_quoted;
    if (!is_quoted && std::string_view(text).substr(at).starts_with(kInfinity))
      text.replace(at, kInfinity.size(), kVast);
    if (text[at] == '\\') ++at;
  }
  return text;
}

}  // namespace

void scan_json(std::string_view text, std::string_view name, JsonVisitor& visitor) {
  scan(text, name, visitor, nullptr);
}

json read_json_file(const std::filesystem::path& path) {
  JsonVisitor keeps_all;
  json tree;
  scan(with_finite_numbers(read_file(path, kMaxJsonBytes)), path.string(), keeps_all, &tree);
  return tree;
}

json read_json_file(const std::filesystem::path& path, JsonVisitor& visitor) {
  json tree;
  scan(read_file(path, kMaxJsonBytes), path.string(), visitor, &tree);
  return tree;
}

}  // namespace myna
