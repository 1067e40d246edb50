#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "asr/transcript.h"

namespace myna {

// How good a place the end of a piece is to cut the text, from worst to best.
enum class Boundary : std::uint8_t { word, segment, clause, sentence };

Boundary boundary_after(std::u32string_view text);  // By its punctuation.

// Text that a line of a subtitle holds whole: as a rule, a word with its punctuation.
struct Piece {
  std::u32string text;
  bool spaced = false;  // A space parts it from the piece before.
  double start = 0;
  double end = 0;
  Boundary boundary = Boundary::word;
  bool ends_in_article = false;
  bool ends_in_brackets = false;  // The next piece is within the same square brackets.
};

// A word wider than `max_width` is split where its script allows. So is a segment that has no words. Speech that is
// not in the aligned text is put in square brackets.
std::vector<Piece> split_into_pieces(const Segment& segment, int max_width);

bool ends_sentence(std::string_view text);

// A segment for each sentence, with the speaker and language of the whole. Without words, their times are estimated.
std::vector<Segment> split_into_sentences(const Segment& segment);

}  // namespace myna
