#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

struct WordErrors {
  std::int64_t errors() const { return substitutions + deletions + insertions; }
  double rate() const;  // Errors for each word of the reference. An empty reference counts as one word.
  WordErrors& operator+=(const WordErrors& other);

  std::int64_t words = 0;  // In the reference.
  std::int64_t substitutions = 0;
  std::int64_t deletions = 0;
  std::int64_t insertions = 0;
};

// The fewest edits that turn the reference into what was heard. Memory grows with the length, time with its square.
WordErrors count_word_errors(std::span<const std::string> reference, std::span<const std::string> heard);

// The same for the `spoken_words` of two texts.
WordErrors count_word_errors(std::string_view reference, std::string_view heard);

}  // namespace myna
