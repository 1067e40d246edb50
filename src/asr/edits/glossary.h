#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "asr/edits/glossary_file.h"
#include "asr/edits/rewording.h"
#include "asr/edits/terms.h"

namespace myna {

// Replaces whole words and phrases. A small letter in a phrase matches either case, and a capital only a capital. A
// replacement in small letters takes on the capitals of what it replaces, unless the phrase has capitals.
class Glossary {
 public:
  explicit Glossary(std::string_view file);

  // From left to right, the longest phrase first. A replacement is not looked at again.
  Rewording apply(std::string_view text) const;

 private:
  struct Match {
    const GlossaryEntry* entry = nullptr;
    std::size_t terms = 0;
  };

  Match longest_match(std::string_view text, std::span<const Term> terms) const;

  // By the keys of a phrase's terms, those with the most capitals first. Each start of a phrase has a list too, which
  // may be empty, so a search ends as soon as no phrase can match.
  std::unordered_map<std::string, std::vector<GlossaryEntry>> entries_;
};

}  // namespace myna
