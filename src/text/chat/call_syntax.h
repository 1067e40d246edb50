#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// How a model writes tool calls:  opening ARGUMENTS close (next ARGUMENTS close)* end.
// The strings are patterns: literal text, in which each of a few control bytes is a slot for what varies.
struct CallSyntax {
  static constexpr char name_slot = '\1', id_slot = '\2', number_slot = '\3', key_slot = '\4', type_slot = '\5';
  static constexpr bool is_slot(char byte) { return byte >= name_slot && byte <= type_slot; }

  // One argument:  open VALUE close.  `open` holds the key, and `close` may.
  struct Field {
    std::string open, close;

    bool operator==(const Field&) const = default;
  };

  // Arguments that are written one by one. A string is written as it is, and any other value as a literal.
  struct Fields {
    Field string, other;  // Where these are equal, only the tool's schema tells 7 from "7".
    std::string separator;
    bool has_cdata = false;          // A string may be wrapped as in XML.
    bool sorted = false;             // By key.
    bool has_python_values = false;  // Literals may be Python's, as in [{'on': True}].
    std::string item_key = {};  // If not empty, arrays and objects are fields too, and this is the key of each item.

    bool nest() const { return !item_key.empty(); }

    // Whether values end by themselves, as in f(a='x', b=[1]). The quotation mark is then `string.close`.
    bool are_literals() const { return other.close.empty(); }

    // The quotation mark, if it is a marker. Strings then have no escapes.
    std::string_view raw_quote() const {
      return are_literals() && string.close.size() > 1 ? string.close : std::string_view();
    }
  };

  std::vector<std::string> openings;  // The template's own, then others that its models are known to write.
  std::string close, next, end;       // `next` is empty if a reply holds one call at most.
  std::optional<Fields> fields;       // Or else the arguments are a JSON object.

  std::string lead_in;          // May come before an opening.
  bool follows_answer = false;  // The markers of an answer come before calls, even if it is empty.

  // A remark to the user before a call, in a message of its own:  remark_open TEXT remark_close.
  std::string remark_open, remark_close;
};

}  // namespace myna
