#pragma once

#include <string>
#include <string_view>

namespace myna::voice {

// Takes out of a reply what a chat model writes for programs: control markers, blocks such as a tool's call or result
// or stray reasoning, and JSON. Small models copy these from their prompts. HTML, SSML and Markdown pass, since speech
// knows them. How the text is cut into pushes makes no difference.
class MarkupFilter {
 public:
  // Each gives the words that have become certain.
  std::string push(std::string_view text) { return filter(text, /*is_last=*/false); }
  std::string finish() { return filter("", /*is_last=*/true); }

  bool dropped_everything() const { return has_dropped_ && !has_words_; }

 private:
  std::string filter(std::string_view text, bool is_last);
  void follow_data(char byte);

  std::string held_;  // It may be the start of markup.
  int open_blocks_ = 0;
  int open_brackets_ = 0;  // Of JSON.
  bool in_string_ = false, after_backslash_ = false;
  bool has_dropped_ = false, has_words_ = false;
};

}  // namespace myna::voice
