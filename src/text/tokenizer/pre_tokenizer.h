#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace myna {

constexpr const char* kGpt2Pattern = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr const char* kMetaspacePattern = " [^ ]*";
constexpr const char* kBertPattern = R"(\s+|[\p{P}!-/:-@\[-`{-~])";

// Cuts text into the words within which tokens merge.
class PreTokenizer {
 public:
  // Each regular expression in turn cuts every word so far into its matches and the stretches between them.
  explicit PreTokenizer(const std::vector<std::string>& patterns);

  // `text` is valid UTF-8. No word is empty.
  std::vector<std::string_view> split(std::string_view text) const;

 private:
  std::vector<std::shared_ptr<const pcre2_real_code_8>> patterns_;
};

}  // namespace myna
