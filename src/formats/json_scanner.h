#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace myna {

constexpr std::size_t kMaxJsonBytes = 64 << 20;
constexpr int kMaxJsonDepth = 64;

// Hears of a document's parts in order. `depth` counts the objects and arrays around a part.
class JsonVisitor {
 public:
  virtual ~JsonVisitor() = default;

  virtual void key(int /*depth*/, std::string_view /*text*/) {}
  // Called where any value starts, with the value itself if it is a whole number from 0 up.
  virtual void value(int /*depth*/, std::optional<std::uint64_t> /*number*/) {}
  // Called after `value` if that value is any number, or a string.
  virtual void number(int /*depth*/, double /*number*/) {}
  virtual void string(int /*depth*/, std::string_view /*text*/) {}
  // Asked by read_json_file where any value starts. A value that the visitor has kept itself may be left out.
  virtual bool belongs_in_tree() const { return true; }
  // Called after an object or array. Returning true leaves the rest of the document unread.
  virtual bool is_done_after(int /*depth*/) { return false; }
};

// Reads JSON without building a tree. Bad syntax and deep nesting are errors that begin with `name`.
void scan_json(std::string_view text, std::string_view name, JsonVisitor& visitor);

}  // namespace myna
