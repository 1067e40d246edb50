#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tts/piece_splitter.h"

namespace myna::test {

inline std::vector<SpeechPiece> take_all(PieceSplitter& splitter) {
  std::vector<SpeechPiece> pieces;
  while (std::optional<SpeechPiece> piece = splitter.take()) pieces.push_back(*piece);
  return pieces;
}

inline std::vector<SpeechPiece> pieces_of(std::string_view text, const PieceOptions& options = {}) {
  PieceSplitter splitter(options);
  splitter.push(text);
  splitter.finish();
  return take_all(splitter);
}

inline std::string repeated(std::string_view part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}

}  // namespace myna::test
