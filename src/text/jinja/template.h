#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/byte_range.h"

namespace myna::jinja {

struct Limits {
  // A step is a statement, an expression, an item visited or a few hundred bytes scanned.
  std::int64_t steps = 20'000'000;
  std::size_t value_bytes = std::size_t{64} << 20;  // Of the output, and of any one string or list.
  std::size_t live_bytes = std::size_t{512} << 20;  // Of all values at once.
};

struct RenderOptions {
  // The variables whose strings come from users. A plain word under the key "role" or "type" does not count, since
  // templates spell control tokens with those.
  std::vector<std::string> user_variables = {};
  std::optional<std::time_t> now = {};  // For strftime_now; the clock's time if empty.
  Limits limits = {};
};

struct Rendering {
  std::string text;
  std::vector<ByteRange> user_ranges;  // In order and apart. Special tokens spelled there must stay text.
};

struct Program;

// A Jinja template, rendered as by Python's jinja2 with the settings of transformers (docs/chat-templates.md).
// Errors give the template's line. Copies are cheap, and any number of threads may render at once.
class Template {
 public:
  explicit Template(std::string_view source);

  // `context` is an object of variables.
  Rendering render(const nlohmann::ordered_json& context, const RenderOptions& options = {}) const;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace myna::jinja
