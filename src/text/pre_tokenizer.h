#pragma once

#include <memory>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace myna {

// Cuts text into the words within which tokens merge.
class PreTokenizer {
 public:
  // `pattern` is a regular expression that matches a word at any position.
  explicit PreTokenizer(std::string_view pattern);

  // `text` is valid UTF-8.
  std::vector<std::string_view> split(std::string_view text) const;

 private:
  std::unique_ptr<pcre2_real_code_8, void (*)(pcre2_real_code_8*)> code_;
};

}  // namespace myna
