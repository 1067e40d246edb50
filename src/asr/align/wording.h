#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// What parts two words. A script and its recording seldom begin or cease to differ anywhere but at a strong break.
enum class Break : std::uint8_t { word, clause, sentence, paragraph };

// Words, or letters, [begin, end) of a Wording.
struct Extent {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
  bool empty() const { return begin == end; }
  bool operator==(const Extent&) const = default;
};

// A word as it is compared: without case, accents or punctuation, and with English numbers spelled out. A character
// that is a whole syllable becomes several letters, so that a letter takes about as long to say in every script.
std::u32string letters_of(std::string_view word);

// One side of an alignment, a script or what was heard, as one run of letters. Comparing letters rather than words
// finds a name that was nearly heard, and needs no agreement on hyphens, compounds or where a Chinese word ends.
class Wording {
 public:
  // `letters` is not empty. `certainty`, from 0 to 1, is how surely the other side should have the word too.
  void add(std::u32string_view letters, Break before, float certainty = 1);

  int words() const { return static_cast<int>(starts_.size()) - 1; }
  std::u32string_view letters() const { return letters_; }
  int word_at(int letter) const { return words_[letter]; }

  // These two also take `words()`, for the end.
  int start_of(int word) const { return starts_[word]; }
  Break break_before(int word) const { return word == 0 || word == words() ? Break::paragraph : breaks_[word]; }

  int letters_in(Extent words) const { return starts_[words.end] - starts_[words.begin]; }
  double certain_letters_in(Extent words) const { return certain_starts_[words.end] - certain_starts_[words.begin]; }

 private:
  std::u32string letters_;
  std::vector<int> words_;  // Of each letter.
  std::vector<int> starts_{0};
  std::vector<double> certain_starts_{0};  // The same, with each letter counted by its word's certainty.
  std::vector<Break> breaks_;
};

}  // namespace myna
