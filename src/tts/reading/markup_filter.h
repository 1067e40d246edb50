#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tts/reading/markup_scanner.h"
#include "tts/reading/reader.h"

namespace myna::reading {

// A stretch of a text's source, and what is to be read in its place.
struct Fragment {
  std::u32string source, text;
  std::u32string shown;                 // What a subtitle would have: the source without its markup.
  std::optional<double> break_seconds;  // The silence that SSML asks for, after the text.
};

// Gives tags their meaning: SSML is followed, HTML's blocks part paragraphs, and the rest is left out.
class MarkupFilter {
 public:
  explicit MarkupFilter(bool has_tags) : scanner_(has_tags) {}

  // The reader is asked for phonemes and for the language, and is told what is wrong.
  std::vector<Fragment> add(char32_t character, Reader& reader);
  std::vector<Fragment> finish(Reader& reader);

 private:
  std::vector<Fragment> interpret(std::vector<Token> tokens, Reader& reader);
  Fragment close_element(Reader& reader);

  MarkupScanner scanner_;
  bool is_ssml_ = false;
  std::optional<Tag> element_;  // One whose content is read as a whole, such as say-as.
  Fragment content_;            // Of that element, so far.
};

}  // namespace myna::reading
