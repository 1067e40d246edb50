#pragma once

#include <string>
#include <string_view>

namespace myna::reading {

struct Language {
  // From a tag such as "en-GB" or "de_DE", or from a name in English. Anything else gives no language.
  static Language named(std::string_view name);

  // English, German, French or Spanish, if the text's small words tell. Otherwise it is `before`, as long as the text
  // shows no sign of another language.
  static Language guess(std::string_view text, const Language& before);

  // In the English of Britain and the Commonwealth, the day precedes the month and "and" follows "hundred".
  bool is_british() const { return code == "en" && !region.empty() && region != "us" && region != "ca"; }

  std::string code;    // Of ISO 639, in lower case. It is empty if the language is not known.
  std::string region;  // In lower case. It may be empty.
};

}  // namespace myna::reading
