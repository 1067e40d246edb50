#pragma once

#include <memory>
#include <optional>
#include <string>

namespace myna::cli {

// Reads what a user says from standard input: at a terminal with prompts, editing and history, and otherwise plainly.
class LineReader {
 public:
  LineReader();
  ~LineReader();

  bool is_interactive() const { return editor_ != nullptr; }

  // One line, or several: a final backslash continues a line, and """ opens and closes a block. Ctrl-C starts afresh.
  // Nothing at the end of the input.
  std::optional<std::string> read_message(const std::string& prompt);

 private:
  class Editor;
  std::unique_ptr<Editor> editor_;
};

}  // namespace myna::cli
