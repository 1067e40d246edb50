#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tts/reading/language.h"
#include "tts/reading/lexicon.h"

namespace myna {

struct ReaderOptions {
  std::string language;         // A tag such as "en-GB", or a name. If it is empty, the text's own words tell.
  bool has_phonemizer = false;  // The model then takes phonemes, and reads only its language's script.
  std::shared_ptr<const Lexicon> lexicon;
};

// Turns the pieces of one text into the words that a person would say.
class Reader {
 public:
  explicit Reader(ReaderOptions options);

  // Empty if there is nothing to say.
  std::string read(std::u32string_view piece);

  // What stands in a piece for a word that is to be said as `ipa`.
  std::string phonemes(std::string_view word, std::string_view ipa);

  const reading::Language& language() const { return language_; }

  void warn(std::string line);  // Unless it has given that warning before.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  std::string without_foreign_scripts(std::string_view text);

  ReaderOptions options_;
  reading::Language language_;
  std::set<std::string> warned_;
  std::vector<std::string> warnings_;
};

}  // namespace myna
