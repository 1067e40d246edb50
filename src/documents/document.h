#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "text/utf8.h"

// A document as a listener meets it: chapters of paragraphs, in UTF-8, with no markup left.
namespace myna {

inline constexpr std::size_t kMaxDocumentTextBytes = 64 << 20;

// Bytes are not text in the encoding that they were read in. Only a front can say how to name another.
class EncodingError : public Error {
 public:
  using Error::Error;
};

// UTF-16 without a byte order mark can pass for UTF-8 that is full of zeros.
inline bool is_utf8_text(std::string_view bytes) {
  return is_valid_utf8(bytes) && bytes.find('\0') == std::string_view::npos;
}

struct TextBlock {
  enum class Kind : std::uint8_t {
    paragraph,
    heading,  // A blank line parts its lines.
    item,     // Of a list, or a table's row.
    note,     // A paragraph of a footnote or an endnote.
    rule,     // A break between scenes, which has no text.
  };

  Kind kind = Kind::paragraph;
  std::string text;
  int level = 0;  // A heading's, from 1 for the highest.

  bool operator==(const TextBlock&) const = default;
};

struct Chapter {
  std::string title;  // On one line. May be empty.
  std::vector<TextBlock> blocks;
};

// Any of these may be empty.
struct BookDetails {
  std::string title;
  std::string author;
  std::string cover;  // The bytes of a picture's file.
};

struct Document {
  BookDetails details;
  std::vector<Chapter> chapters;
  bool has_raw_text = false;  // It came from a text file, whose tags and SSML are left for the synthesizer to read.
};

}  // namespace myna
