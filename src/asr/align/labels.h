#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace myna {

// How much the words before a colon look like a speaker's name.
enum class Resemblance : std::uint8_t {
  none,      // "He said", "Chapter 2"
  phrase,    // "Audience member", "Guest 2"
  possible,  // "bob", "Smith, John", "Mary Jane van der Berg"
  name,      // "Ada", "DR. WATSON", "SPEAKER_00"
};

Resemblance resemblance_to_name(std::string_view words);

// A line of a script that is not blank.
struct ScriptLine {
  std::string text;
  bool follows_blank = false;
  bool is_wrapped = false;      // The line before is too full for this one's first word.
  std::string label;            // Its speaker's name, if it starts with one.
  std::size_t label_bytes = 0;  // Of the text, with the colon.
};

// Finds the speakers' labels. Prose has colons too, so each is judged by the whole text.
void find_labels(std::span<ScriptLine> lines);

}  // namespace myna
