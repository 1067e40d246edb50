#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace myna::cli {

// UTF-8 text, a little at a time: a file, which is checked whole before any is given, or a pipe as it fills.
class TextInput {
 public:
  explicit TextInput(std::string text);
  static TextInput open(const std::filesystem::path& path);  // "-" is standard input.

  std::optional<std::string> read();  // Waits for some. Nothing at the end.

  std::optional<std::size_t> size() const;  // In bytes. A pipe has none.

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::optional<std::string> read_pipe();

  std::string name_;
  std::string text_;  // Of a pipe, only a character that has arrived in part.
  std::size_t given_ = 0;
  std::unique_ptr<std::FILE, Closer> pipe_;
};

}  // namespace myna::cli
