#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "formats/byte_reader.h"

namespace myna {

// A Python value as a pickle describes it. Values may be shared and may hold themselves, so whoever walks them must
// bound the walk.
struct PickleValue {
  enum class Kind : std::uint8_t {
    opaque,      // Bytes, or an integer that outgrows 64 bits.
    none,        // None.
    integer,     // `integer`. A boolean is 0 or 1.
    real,        // `real`.
    string,      // `text`.
    sequence,    // `items`, of a list, tuple or set.
    dictionary,  // `items`, in which keys and values alternate.
    global,      // The class or function `text` of `module`.
    call,        // `items` are what Python would have called, and the tuple of its arguments.
    reference,   // `items` is the one persistent id, by which a pickle refers to something outside it.
  };

  bool is_global(std::string_view in_module, std::string_view name) const {
    return kind == Kind::global && module == in_module && text == name;
  }

  Kind kind = Kind::opaque;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view text, module;
  std::vector<const PickleValue*> items;
};

// Reads one pickle of protocol 2 to 5 as plain data. Nothing is imported or called: a call is only recorded, and the
// state that an object would be given is dropped. An object that is given items by key, as an OrderedDict is, becomes
// a dictionary. Time and memory are bounded by a limit on the number of instructions.
class Pickle {
 public:
  // Leaves `reader` after the pickle. Its bytes must outlive this.
  Pickle(ByteReader& reader, std::string_view file_name);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }
  const std::deque<PickleValue>& values() const { return values_; }  // All of them, in no useful order.

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_;
};

}  // namespace myna
