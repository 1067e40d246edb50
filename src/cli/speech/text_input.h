#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "documents/reader.h"

namespace myna::cli {

// UTF-8 text, a little at a time: a file or a document, which is checked whole before any is given, or a pipe of plain
// text as it fills.
class TextInput {
 public:
  static TextInput from_argument(std::string_view text, const DocumentOptions& options);
  static TextInput open(const std::filesystem::path& path, const DocumentOptions& options);  // "-" is standard input.

  std::optional<std::string> read();  // Waits for some. Nothing at the end.
  Document take_document();           // All of it, in place of `read`.

  std::optional<std::size_t> size() const;    // In bytes. A pipe has none.
  bool is_raw() const { return !document_; }  // No parser has taken its markup out.

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  TextInput() = default;

  void parse(const std::filesystem::path& path, std::string_view bytes, const DocumentOptions& options);
  bool receive();  // Waits for more of the pipe's bytes, and appends them to `text_`. False at its end.
  void receive_all();
  std::optional<std::string> read_pipe();

  std::string name_;
  std::string text_;  // Of a pipe, only what has arrived and not been given.
  std::size_t given_ = 0;
  std::optional<Document> document_;
  std::unique_ptr<std::FILE, Closer> pipe_;
};

}  // namespace myna::cli
