#include "asr/edits/text_edits.h"

#include "asr/edits/glossary.h"
#include "asr/edits/rewording.h"
#include "text/utf8.h"

namespace myna {

void TextEdits::apply(std::vector<Segment>& segments) const {
  if (!glossary) return;
  for (Segment& segment : segments) {
    std::string text = segment.words.empty() ? segment.text : "";
    for (const Word& word : segment.words) text += word.text;
    Rewording rewording = glossary->apply(valid_utf8(text));
    if (!rewording.changes.empty()) reword(segment, std::move(rewording));
  }
  std::erase_if(segments, [](const Segment& segment) { return trim(segment.text).empty(); });
}

std::optional<std::shared_ptr<const Glossary>> parse_glossary(std::string_view text) {
  return std::make_shared<const Glossary>(text);
}

}  // namespace myna
