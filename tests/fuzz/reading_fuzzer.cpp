#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "target.h"
#include "text/utf8.h"
#include "tts/piece_splitter.h"

namespace myna::fuzz {
namespace {

std::vector<SpeechPiece> pieces_of(std::string_view text, const PieceOptions& options, std::size_t step) {
  PieceSplitter splitter(options);
  for (std::size_t at = 0; at < text.size(); at += step) splitter.push(text.substr(at, step));
  splitter.finish();
  std::vector<SpeechPiece> pieces;
  while (std::optional<SpeechPiece> piece = splitter.take()) pieces.push_back(*piece);
  return pieces;
}

}  // namespace

// A language, a lexicon and a text.
void try_input(std::string_view input) {
  PieceOptions options{.eager = input.size() % 2 == 0};
  const std::string language = valid_utf8(take_part(input));
  options.reader = {.language = language, .has_phonemizer = !language.empty()};
  succeeds([&] { options.reader.lexicon = std::make_shared<const Lexicon>(take_part(input)); });

  const std::vector<SpeechPiece> pieces = pieces_of(input, options, input.size());
  check(pieces == pieces_of(input, options, 3), "how the text is cut makes no difference");
  std::string joined;
  for (const SpeechPiece& piece : pieces) {
    joined += piece.text;
    check(is_valid_utf8(piece.spoken) && piece.spoken.size() <= 600, "a model gets a short piece of UTF-8");
    const bool has_rules = language == "en" || language == "de" || language == "fr" || language == "es";
    check(!has_rules || piece.spoken.find_first_of("0123456789") == std::string::npos, "no digit is left");
  }
  check(joined == valid_utf8(input), "the pieces join to the text");
}

}  // namespace myna::fuzz
