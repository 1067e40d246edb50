#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace myna {

enum class UnicodeForm : std::uint8_t { any, nfc, nfd, nfkc, nfkd };

// What is done to a text before it is cut into words, in this order.
struct Normalizer {
  bool drops_controls = false;     // And U+FFFD, as BERT does.
  bool spaces_ideographs = false;  // Each Chinese character becomes a word.
  UnicodeForm form = UnicodeForm::any;
  bool strips_accents = false;
  bool lowers_case = false;

  // Takes O(n log n) time, and gives valid UTF-8.
  std::string operator()(std::string_view text) const;

  bool operator==(const Normalizer&) const = default;
};

}  // namespace myna
