#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "asr/transcript.h"
#include "text/options/fields.h"

namespace myna {

class Glossary;

// What is done to a transcript's text before it is written.
struct TextEdits {
  // Makes the glossary's replacements. A segment that is left with no words is dropped.
  void apply(std::vector<Segment>& segments) const;

  std::shared_ptr<const Glossary> glossary;
  bool paragraphs = false;
};

std::optional<std::shared_ptr<const Glossary>> parse_glossary(std::string_view text);

inline constexpr std::tuple kTextEditFields{
    field("replace", &TextEdits::glossary,
          rule::Custom<std::shared_ptr<const Glossary>>{OptionType::document, "FILE", "a glossary", parse_glossary},
          "A glossary, with a word or phrase, a comma and its replacement on each line"),
    field("paragraphs", &TextEdits::paragraphs, rule::Switch(), "Write plain text in paragraphs, for reading")};

}  // namespace myna
