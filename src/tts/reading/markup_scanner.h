#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tts/reading/tag.h"

namespace myna::reading {

// A stretch of a text's source. All of them in order join to the source.
struct Token {
  std::u32string source;
  std::u32string text;  // What a reader would see of it.
  std::optional<Tag> tag;
};

// Finds the markup in a stream of text: tags, entities, comments, front matter, the addresses of links, footnote marks
// and a terminal's colour codes. Such text is seldom well formed and may be no markup at all, so what proves to be
// none is given back as text. It holds characters only for as long as they may still be markup.
class MarkupScanner {
 public:
  // Without `has_tags`, it leaves tags, entities, comments and front matter as text.
  explicit MarkupScanner(bool has_tags) : has_tags_(has_tags) {}

  void add(char32_t character, std::vector<Token>& tokens);
  void finish(std::vector<Token>& tokens);

  // What should have ended a comment or a script, if the text is within one.
  const std::string& awaited_end() const { return awaited_end_; }

 private:
  enum class Kind : std::uint8_t { none, front_matter, tag, entity, link_target, footnote, colour };
  enum class Verdict : std::uint8_t { open, markup, text };

  Kind kind_begun_by(char32_t character) const;
  Verdict judge(char32_t character);
  Verdict judge_front_matter(char32_t character);
  Verdict judge_tag(char32_t character);
  void accept(std::vector<Token>& tokens);
  void reject(std::vector<Token>& tokens);
  void skip(char32_t character, std::vector<Token>& tokens);
  void show(char32_t character, std::vector<Token>& tokens);
  void track_code(char32_t character);

  bool has_tags_;
  Kind kind_ = Kind::none;  // What `held_` may be.
  std::u32string held_;
  char32_t quote_ = 0;          // That opened the attribute or the link's title which `held_` ends within.
  int depth_ = 0;               // Of a link's parentheses.
  std::size_t line_start_ = 0;  // In front matter.

  std::string awaited_end_, skipped_;  // The latter has the last few bytes that were skipped.

  std::u32string shown_;       // The last few characters of text.
  bool is_line_blank_ = true;  // So far.
  int backticks_ = 0;          // In the run that is being read.
  int code_backticks_ = 0;     // In the run that opened the code which the text is within.
};

}  // namespace myna::reading
