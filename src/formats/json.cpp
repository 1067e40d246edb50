#include <string>

#include "core/error.h"
#include "core/files.h"
#include "formats/json_file.h"
#include "formats/json_scanner.h"

namespace myna {
namespace {

using nlohmann::json;

// Turns the parser's events into a visitor's.
class Scanner final : public json::json_sax_t {
 public:
  Scanner(std::string_view name, JsonVisitor& visitor) : name_(name), visitor_(visitor) {}

  bool null() override { return value(); }
  bool boolean(bool /*value*/) override { return value(); }
  bool number_integer(number_integer_t /*value*/) override { return value(); }
  bool number_unsigned(number_unsigned_t number) override { return value(number); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return value(); }
  bool string(string_t& /*value*/) override { return value(); }
  bool binary(binary_t& /*value*/) override { return value(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& text) override {
    visitor_.key(depth_, text);
    return true;
  }

  // The library's own message quotes the input, at any length.
  bool parse_error(std::size_t position, const std::string& /*token*/, const json::exception& /*cause*/) override {
    fail("{} is cut off or damaged: invalid JSON at byte {}", name_, position);
  }

 private:
  bool value(std::optional<std::uint64_t> number = std::nullopt) {
    visitor_.value(depth_, number);
    return true;
  }

  bool open() {
    require(depth_ < kMaxJsonDepth, "{} nests JSON deeper than the limit of {} levels", name_, kMaxJsonDepth);
    value();
    ++depth_;
    return true;
  }

  bool close() { return !visitor_.is_done_after(--depth_); }

  std::string_view name_;
  JsonVisitor& visitor_;
  int depth_ = 0;
};

}  // namespace

void scan_json(std::string_view text, std::string_view name, JsonVisitor& visitor) {
  Scanner scanner(name, visitor);
  json::sax_parse(text, &scanner);
}

json read_json_file(const std::filesystem::path& path) {
  const std::string text = read_file(path, kMaxJsonBytes);
  JsonVisitor checks_only;
  scan_json(text, path.string(), checks_only);
  return json::parse(std::string_view(text));
}

}  // namespace myna
