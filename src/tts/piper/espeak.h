#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace myna::piper {

struct Clause {
  std::u32string text;  // With the punctuation that ends it.
  std::string ipa;
};

// Cuts plain text into clauses and pronounces each with espeak-ng, which is loaded by the first call. Throws if the
// library or its `voice` is missing, even for no text. Any thread may call it.
std::vector<Clause> pronounce(const std::string& voice, std::string_view text);

}  // namespace myna::piper
