#include "asr/options.h"

#include "asr/languages.h"
#include "text/grammar/grammar.h"

namespace myna {

std::optional<std::string> parse_language(std::string_view text) {
  return std::optional<std::string>(language_code_of(text));
}

std::optional<std::shared_ptr<const Grammar>> parse_grammar(std::string_view gbnf) {
  return std::make_shared<const Grammar>(gbnf);
}

Options transcribe_options(TranscribeOptions& options) {
  return bind_options(options, kTranscribeFields) + bind_options(options.search, kSearchFields) +
         bind_options(options.vad.value(), kVadFields).with_prefix("vad_");
}

}  // namespace myna
