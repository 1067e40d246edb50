#include "cli/speech/print_text.h"

#include <algorithm>
#include <optional>
#include <string>

#include "cli/loading.h"
#include "cli/terminal.h"
#include "runtime/loaded_models.h"
#include "runtime/voices.h"
#include "tts/piece_options.h"
#include "tts/reading/inline_phonemes.h"

namespace myna::cli {
namespace {

// The default voice has a phonemizer, and is American.
std::string phonemizer_language(const ModelSpec& spec, VoiceOptions voice) {
  if (spec.name.empty()) return voice.language.empty() ? "en-US" : voice.language;
  const auto loaded = load_as<LoadedSpeechModel>(spec, load_context());
  if (loaded->model->abilities().clones) return "";  // Such a model reads letters, and its clip need not be heard.
  const std::string name = voice.preset;
  if (!find_voice(*loaded, name, VoiceFiles::allowed, voice)) refuse_voice(*loaded, name);
  return loaded->model->sentence_synthesizer(*loaded->ops, voice)->phonemizer_language();
}

}  // namespace

void print_text(TextInput& source, const ModelSpec& model, const VoiceSettings& voice) {
  PieceOptions options = piece_options(voice.speech, phonemizer_language(model, voice.speech.voice));
  options.markup &= source.is_raw();
  PieceSplitter splitter(options);
  bool has_words = false;
  for (bool has_more = true; has_more;) {
    const std::optional<std::string> text = source.read();
    has_more = text.has_value();
    has_more ? splitter.push(*text) : splitter.finish();
    std::ranges::for_each(splitter.take_warnings(), print_warning);
    std::string lines;
    while (const std::optional<SpeechPiece> piece = splitter.take()) {
      if (piece->spoken.empty()) continue;
      lines += (piece->pause == Pause::paragraph ? "\n" : "") + with_phonemes_shown(piece->spoken) + '\n';
      has_words = true;
    }
    print_result(lines);
  }
  require(has_words, "expected text to speak, found nothing that can be pronounced");
}

}  // namespace myna::cli
