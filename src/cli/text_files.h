#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/flags.h"

// The text files that commands read. Each may be "-" for standard input, and errors name the file.
namespace myna::cli {

std::string read_bytes(const std::filesystem::path& file);
std::string read_text(const std::filesystem::path& file);  // UTF-8, or what its byte order mark says. CRLF becomes LF.

// The result of `work`, whose errors get the file's name.
template <class Work>
auto blaming(const std::filesystem::path& file, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

// A text that is given on the command line or in a file.
struct TextSource {
  std::string read(std::string (*read_file)(const std::filesystem::path&)) const;
  FlagGroup flags();

  std::optional<std::string> text;
  std::optional<std::filesystem::path> file;
};

}  // namespace myna::cli
