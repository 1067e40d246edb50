#pragma once

#include <optional>
#include <string>
#include <string_view>

// Names from users and from the server become paths in the cache, so each passes one of these checks first.
namespace myna {

bool is_repository(std::string_view text);  // owner/repo
bool is_inner_path(std::string_view text);  // Relative, printable, and with no "." or ".." among its parts.
bool is_sha1(std::string_view text);
bool is_sha256(std::string_view text);

// A repository on the hub, or one file in it.
struct Address {
  // Reads owner/repo[@revision][:file] or owner/repo/file.
  static std::optional<Address> parse(std::string_view text);

  std::string text() const;
  std::string revision_or_main() const { return revision.empty() ? "main" : revision; }

  std::string repository;
  std::string revision;  // A branch, a tag or a commit. May be empty.
  std::string file;      // May be empty.
};

// Text from outside, made fit for a one-line message.
std::string printable(std::string_view text);

}  // namespace myna
