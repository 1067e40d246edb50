#include "asr/align/letter_pairs.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "asr/align/anchors.h"

namespace myna {
namespace {

// A part is cut at a firm anchor until it is cheap, and at a weak one only if it could not be searched otherwise.
constexpr std::int64_t kCheapCells = 1 << 18, kMostCells = 1 << 25;
constexpr int kFirmSupport = 5, kWeakSupport = 2;

// Unrelated texts score well below zero by these, and so are skipped. A letter counts more after the same letter, or at
// the start of both words, so that a word is paired whole rather than with stray letters of its neighbours.
constexpr int kSame = 2, kSameInRun = 4, kChanged = -2, kMissing = -3;
constexpr int kImpossible = -(1 << 28);

// A skip passes over any number of words on either side or both. It pays only for where it begins and ends, by each
// side's break.
constexpr std::array kSkipEdges{-6, -4, -3, -2};

// A place before a letter, or after the last: a row or a column of the table.
struct Place {
  int index = 0;
  char32_t letter = 0;
  char32_t previous = 0;        // 0 at the start of a word.
  int skip_edge = kImpossible;  // Impossible inside a word.
};

// Past `most` letters, the middle is left out. No anchor lies there, so whatever agrees is near the ends.
std::vector<Place> places_in(const Wording& side, Extent letters, int most) {
  std::vector<Place> places;
  for (int index = letters.begin; index <= letters.end; ++index) {
    if (letters.size() > most && index == letters.begin + most / 2) index = letters.end - most / 2;
    const bool is_end = index == std::ssize(side.letters());
    const int word = is_end ? side.words() : side.word_at(index);
    places.push_back({index, is_end ? 0 : side.letters()[index]});
    if (side.start_of(word) == index) {
      places.back().skip_edge = kSkipEdges[static_cast<int>(side.break_before(word))];
    } else {
      places.back().previous = side.letters()[index - 1];
    }
  }
  return places;
}

// An edit distance with two states: pairing letters, and skipping. It starts and ends in the first.
class EditTable {
 public:
  EditTable(std::vector<Place> rows, std::vector<Place> columns)
      : rows_(std::move(rows)), columns_(std::move(columns)), moves_(rows_.size() * columns_.size()) {
    std::vector<Scores> above(columns_.size()), current(columns_.size());
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (std::size_t column = 0; column < columns_.size(); ++column) fill(row, column, above, current);
      std::swap(above, current);
    }
  }

  void append_pairs(std::vector<LetterPair>& pairs) const {
    const std::ptrdiff_t first = std::ssize(pairs);
    bool is_skipping = false;
    for (std::size_t row = rows_.size() - 1, column = columns_.size() - 1; row > 0 && column > 0;) {
      const Moves moves = moves_[row * columns_.size() + column];
      const Move move = is_skipping ? moves.skipping : moves.pairing;
      if (move == Move::turn) is_skipping = !is_skipping;
      if (move == Move::diagonal || move == Move::down) --row;
      if (move == Move::diagonal || move == Move::across) --column;
      if (move == Move::diagonal && rows_[row].letter == columns_[column].letter)
        pairs.push_back({rows_[row].index, columns_[column].index});
    }
    std::reverse(pairs.begin() + first, pairs.end());
  }

 private:
  enum class Move : std::uint8_t { diagonal, down, across, turn };  // A turn changes the state.

  struct Scores {
    int pairing = kImpossible, skipping = kImpossible;
  };
  struct Moves {
    Move pairing : 2, skipping : 2;
  };

  // The best way into a state so far. The first offer wins a tie, which pairs the later of two equal takes.
  struct Best {
    void offer(int other_score, Move other_move) {
      move = other_score > score ? other_move : move;
      score = std::max(score, other_score);
    }

    int score = kImpossible;
    Move move = Move::down;
  };

  static int score_of(const Place& script, const Place& heard) {
    if (script.letter != heard.letter) return kChanged;
    return script.previous == heard.previous ? kSameInRun : kSame;
  }

  void fill(std::size_t row, std::size_t column, std::span<const Scores> above, std::span<Scores> current) {
    Best pairing{.score = row == 0 && column == 0 ? 0 : kImpossible}, skipping;
    if (row > 0 && column > 0)
      pairing.offer(above[column - 1].pairing + score_of(rows_[row - 1], columns_[column - 1]), Move::diagonal);
    pairing.offer(above[column].pairing + kMissing, Move::down);
    skipping.offer(above[column].skipping, Move::down);
    if (column > 0) {
      pairing.offer(current[column - 1].pairing + kMissing, Move::across);
      skipping.offer(current[column - 1].skipping, Move::across);
    }
    const int edge = rows_[row].skip_edge + columns_[column].skip_edge;
    pairing.offer(skipping.score + edge, Move::turn);
    skipping.offer(pairing.score + edge, Move::turn);
    current[column] = {pairing.score, skipping.score};
    moves_[row * columns_.size() + column] = Moves{pairing.move, skipping.move};
  }

  std::vector<Place> rows_, columns_;
  std::vector<Moves> moves_;
};

// Letters of both sides that are aligned with each other, and the anchors among them.
struct Part {
  Extent script, heard;
  std::span<const Anchor> anchors;

  // The firm anchor that is nearest to the middle, or failing that the best there is. Null if no cut is called for.
  const Anchor* find_cut() const {
    const std::int64_t cells = std::int64_t{script.size()} * heard.size();
    if (cells <= kCheapCells || anchors.empty()) return nullptr;
    const Anchor& best = *std::ranges::max_element(anchors, {}, [&](const Anchor& anchor) {
      return std::pair(std::min(anchor.support, kFirmSupport),
                       -std::abs(2 * anchor.script - script.begin - script.end));
    });
    return best.support >= (cells > kMostCells ? kWeakSupport : kFirmSupport) ? &best : nullptr;
  }
};

// How many letters of one side a table can hold, beside those of the other.
int room_beside(Extent other) {
  constexpr int kSquareSide = 5792;
  static_assert(std::int64_t{kSquareSide} * kSquareSide <= kMostCells);
  return std::max(kSquareSide, static_cast<int>(kMostCells / (other.size() + 1)));
}

}  // namespace

std::vector<LetterPair> pair_letters(const Wording& script, const Wording& heard) {
  const std::vector<Anchor> anchors = find_anchors(script, heard);
  std::vector<LetterPair> pairs;
  std::vector<Part> waiting{{{0, script.start_of(script.words())}, {0, heard.start_of(heard.words())}, anchors}};
  while (!waiting.empty()) {
    const Part part = waiting.back();
    waiting.pop_back();
    if (const Anchor* cut = part.find_cut()) {
      const std::size_t before = cut - part.anchors.data();
      waiting.push_back(
          {{cut->script, part.script.end}, {cut->heard, part.heard.end}, part.anchors.subspan(before + 1)});
      waiting.push_back({{part.script.begin, cut->script}, {part.heard.begin, cut->heard}, part.anchors.first(before)});
    } else {
      EditTable(places_in(script, part.script, room_beside(part.heard)),
                places_in(heard, part.heard, room_beside(part.script)))
          .append_pairs(pairs);
    }
  }
  return pairs;
}

}  // namespace myna
