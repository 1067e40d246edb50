#include "formats/client_json.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxDepth = 64;
constexpr int kMaxMembers = 1024;  // An ordered object finds a key by looking at each.

void require_within(bool is_within, std::string_view excess, std::size_t limit) {
  require(is_within, "the JSON has {} than the limit of {}", excess, limit);
}

// Before parsing, which would take the time and memory that the limits are to save.
void check_limits(std::string_view text, int max_values) {
  std::vector<int> members;  // Of each open array or object.
  int values = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      if (letter == '\\') ++i;
    } else if (letter == '[' || letter == '{') {
      members.push_back(0);
      require_within(members.size() <= kMaxDepth, "deeper nesting", kMaxDepth);
      require_within(++values <= max_values, "more values", max_values);
    } else if (members.empty()) {
      continue;
    } else if (letter == ']' || letter == '}') {
      members.pop_back();
    } else if (letter == ':') {
      require_within(++members.back() <= kMaxMembers, "more keys in an object", kMaxMembers);
    } else if (letter == ',') {
      require_within(++values <= max_values, "more values", max_values);
    }
  }
}

// An ordered object copies its members whenever it grows, with all that they hold. So the library's own builder would
// copy a large value ten times for each object around it. This one moves them.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(Json& root) : next_(&root) {}

  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(number_integer_t value) override { return put(value); }
  bool number_unsigned(number_unsigned_t value) override { return put(value); }
  bool number_float(number_float_t value, const string_t& /*spelling*/) override { return put(value); }
  bool string(string_t& value) override { return put(value); }
  bool binary(binary_t& /*value*/) override { return false; }  // Text has none.
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    auto& members = open_.back()->get_ref<Json::object_t&>();
    if (members.size() == members.capacity()) {
      Json::object_t larger;
      larger.reserve(2 * members.size() + 1);
      for (auto& [earlier, value] : members) larger.emplace_back(earlier, std::move(value));
      members.swap(larger);
    }
    next_ = &members[name];
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    constexpr std::size_t kLongestReason = 200;  // The parser quotes the token at fault, however long.
    const std::string_view reason = error.what();
    fail("expected JSON: {}", reason.substr(reason.find("] ") + 2, kLongestReason));
  }

 private:
  bool put(Json value) {
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool open(Json container) {
    put(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;               // Where a value goes.
  std::vector<Json*> open_;  // Only the last one grows, so the others stay in place.
};

}  // namespace

Json parse_client_json(std::string_view text, int max_values) {
  check_limits(text, max_values);
  Json root;
  Builder builder(root);
  Json::sax_parse(text, &builder);
  return root;
}

}  // namespace myna
