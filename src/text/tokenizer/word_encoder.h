#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "text/tokenizer/spec.h"
#include "text/tokenizer/symbol_merger.h"
#include "text/tokenizer/token_index.h"

namespace myna {

// Turns words into tokens by a tokenizer's algorithm. No text comes out as a control token, the unknown one aside, or
// as an added token other than white space.
class WordEncoder {
 public:
  // `spec` outlives the encoder.
  explicit WordEncoder(const TokenizerSpec& spec);

  // The words are consecutive parts of one text, and each is valid UTF-8.
  void append(std::span<const std::string_view> words, std::vector<int>& ids) const;

  int id_of(std::string_view piece) const;

 private:
  struct RankedPair {
    int left = kNoToken, right = kNoToken;
    Merge merge;
  };

  bool is_text(int id) const;
  std::size_t slot_of(int left, int right) const;
  std::size_t independent_length(std::string_view word) const;
  void cut_into_symbols(std::string_view word, std::vector<Symbol>& symbols) const;
  Merge merge_of(std::string_view word, Symbol left, Symbol right) const;
  void append_symbols(std::string_view word, std::span<const Symbol> symbols, std::vector<int>& ids) const;
  void cut_into_likeliest(std::string_view word, std::vector<Symbol>& symbols) const;
  Symbol longest_prefix(std::string_view text) const;
  void append_longest_matches(std::string_view text, std::vector<int>& ids) const;
  void append_word_pieces(std::string_view word, std::vector<int>& ids) const;

  const TokenizerSpec& spec_;
  TokenIndex index_;
  std::vector<RankedPair> pairs_;                // By hash, with linear probing.
  std::array<int, 256> single_bytes_{};          // The tokens of one byte.
  std::array<int, 256> fallbacks_{};             // The tokens of the kind `byte`.
  std::bitset<256> precedes_space_;              // The bytes that stand before a space within some token.
  std::vector<std::uint16_t> longest_by_start_;  // For longest matches: the longest piece, by its first two bytes.
  std::size_t longest_piece_ = 0;
  double unknown_score_ = 0;
  bool can_fall_back_ = false;
};

}  // namespace myna
