#pragma once

#include <string>

#include "tts/piece_splitter.h"
#include "tts/synthesizer.h"

namespace myna {

// How a text is cut and read for a voice whose SentenceSynthesizer has that `phonemizer_language`. A region that the
// user names decides how dates are read, and otherwise the voice's own does.
inline PieceOptions piece_options(const SpeechOptions& options, const std::string& phonemizer_language) {
  const bool has_region = !reading::Language::named(options.voice.language).region.empty();
  const bool has_phonemizer = !phonemizer_language.empty();
  return {.eager = options.eager,
          .skips_code = options.skips_code,
          .markup = options.markup,
          .reader = {.language = has_phonemizer && !has_region ? phonemizer_language : options.voice.language,
                     .has_phonemizer = has_phonemizer,
                     .lexicon = options.lexicon}};
}

}  // namespace myna
