#include "text/tokenizer/word_encoder.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <utility>

#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

// Unigram looks up every part of a word that is no longer than the longest token.
constexpr std::size_t kMaxUnigramBytes = 256;
constexpr double kUnknownPenalty = 10;

std::string_view bytes_between(std::string_view word, int begin, int end) { return word.substr(begin, end - begin); }

int character_length(unsigned char first_byte) { return std::max(1, std::countl_one(first_byte)); }

std::size_t first_two_bytes(std::string_view text) {
  return static_cast<unsigned char>(text[0]) << 8 | (text.size() > 1 ? static_cast<unsigned char>(text[1]) : 0);
}

// Remembers where the tokens of a text's words lie among its ids, since most words come again. Each word has one slot,
// which it takes from any other, so no choice of words can make a look-up slow.
class RecentWords {
 public:
  explicit RecentWords(std::size_t text_bytes) : slots_(std::bit_ceil(std::min(text_bytes / 8, kMaxSlots))) {}

  // Appends the word's tokens to `ids`: the same as last time, or else by calling `encode`.
  template <class Encode>
  void append(std::string_view word, std::vector<int>& ids, const Encode& encode) {
    Slot& slot = slots_[std::hash<std::string_view>()(word) & (slots_.size() - 1)];
    if (slot.word == word) {
      for (std::size_t at = slot.begin; at < slot.end; ++at) ids.push_back(ids[at]);
      return;
    }
    const std::size_t begin = ids.size();
    encode();
    slot = {word, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(ids.size())};
  }

 private:
  static constexpr std::size_t kMaxSlots = 1 << 15;

  struct Slot {
    std::string_view word;
    std::uint32_t begin = 0, end = 0;
  };

  std::vector<Slot> slots_;
};

}  // namespace

WordEncoder::WordEncoder(const TokenizerSpec& spec)
    : spec_(spec),
      index_(spec.pieces, [this](int id) { return is_text(id); }),
      pairs_(std::bit_ceil(2 * spec.merges.size() + 1)) {
  for (int rank = 0; rank < std::ssize(spec.merges); ++rank) {
    const auto [left, right, result] = spec.merges[rank];
    RankedPair& pair = pairs_[slot_of(left, right)];
    if (pair.left == kNoToken && is_text(result)) pair = {left, right, {result, static_cast<float>(rank)}};
  }
  for (int byte = 0; byte < 256; ++byte) single_bytes_[byte] = index_.id_of(std::string(1, static_cast<char>(byte)));
  fallbacks_.fill(kNoToken);
  for (int id = 0; id < std::ssize(spec.kinds); ++id) {
    const std::string& piece = spec.pieces[id];
    longest_piece_ = std::max(longest_piece_, piece.size());
    for (std::size_t at = piece.find(' ', 1); at != std::string::npos; at = piece.find(' ', at + 1)) {
      precedes_space_.set(static_cast<unsigned char>(piece[at - 1]));
    }
    if (spec.kinds[id] != TokenKind::byte) continue;
    fallbacks_[static_cast<unsigned char>(piece.front())] = id;
    can_fall_back_ = true;
  }
  const bool is_unigram = spec.algorithm == Algorithm::unigram;
  const std::size_t limit = is_unigram ? kMaxUnigramBytes : kMaxTokenBytes;
  require(longest_piece_ <= limit, "the tokenizer has a token of {} bytes, expected at most {}", longest_piece_, limit);
  if (is_unigram) unknown_score_ = std::ranges::min(spec.scores) - kUnknownPenalty;
  if (spec.algorithm != Algorithm::longest_match) return;
  longest_by_start_.assign(1 << 16, 1);
  for (const std::string& piece : spec.pieces) {
    if (piece.empty()) continue;
    std::uint16_t& longest = longest_by_start_[first_two_bytes(piece)];
    longest = std::max(longest, static_cast<std::uint16_t>(piece.size()));
  }
}

void WordEncoder::append(std::span<const std::string_view> words, std::vector<int>& ids) const {
  if (words.empty()) return;
  SymbolMerger merger;
  std::vector<Symbol> symbols;
  RecentWords recent(words.back().end() - words.front().begin());
  for (const std::string_view word : words) {
    if (spec_.algorithm == Algorithm::word_piece) {
      recent.append(word, ids, [&] { append_word_pieces(word, ids); });
    } else if (spec_.algorithm == Algorithm::longest_match) {
      append_longest_matches(word, ids);
    } else if (spec_.algorithm == Algorithm::unigram) {
      recent.append(word, ids, [&] {
        cut_into_likeliest(word, symbols);
        append_symbols(word, symbols, ids);
      });
    } else if (const int id = spec_.prefers_whole_words ? index_.id_of(word) : kNoToken; id != kNoToken) {
      ids.push_back(id);
    } else {
      for (std::string_view rest = word; !rest.empty();) {
        const std::string_view part = rest.substr(0, independent_length(rest));
        rest.remove_prefix(part.size());
        recent.append(part, ids, [&] {
          cut_into_symbols(part, symbols);
          merger.merge(symbols, [&](Symbol left, Symbol right) { return merge_of(part, left, right); });
          append_symbols(part, symbols, ids);
        });
      }
    }
  }
}

int WordEncoder::id_of(std::string_view piece) const {
  const int id = index_.id_of(piece);
  return id == kNoToken && piece.size() == 1 ? fallbacks_[static_cast<unsigned char>(piece.front())] : id;
}

bool WordEncoder::is_text(int id) const {
  return spec_.kinds[id] == TokenKind::normal ||
         (spec_.kinds[id] == TokenKind::added && trim(spec_.pieces[id]).empty());
}

// The slot that holds this pair, or the empty one where it belongs.
std::size_t WordEncoder::slot_of(int left, int right) const {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::size_t last = pairs_.size() - 1;
  std::size_t slot = ((left * kGoldenRatio + right) * kGoldenRatio >> 40) & last;
  while (pairs_[slot].left != kNoToken && (pairs_[slot].left != left || pairs_[slot].right != right)) {
    slot = (slot + 1) & last;
  }
  return slot;
}

// To SentencePiece a whole text is one word. Cutting it at the spaces that no token reaches across changes nothing but
// the speed.
std::size_t WordEncoder::independent_length(std::string_view word) const {
  const auto is_cut = [&](unsigned char byte, char next) { return next == ' ' && !precedes_space_[byte]; };
  return std::min<std::size_t>(std::ranges::adjacent_find(word, is_cut) - word.begin() + 1, word.size());
}

void WordEncoder::cut_into_symbols(std::string_view word, std::vector<Symbol>& symbols) const {
  symbols.clear();
  for (int begin = 0, end = 0; begin < std::ssize(word); begin = end) {
    const auto first = static_cast<unsigned char>(word[begin]);
    end = begin + (spec_.algorithm == Algorithm::byte_pairs ? 1 : character_length(first));
    const int id = end == begin + 1 ? single_bytes_[first] : index_.id_of(bytes_between(word, begin, end));
    // What the vocabulary has no way to write is dropped, and its neighbours may merge, as in the original.
    if (id != kNoToken || can_fall_back_ || spec_.unknown) symbols.push_back({id, begin, end});
  }
}

Merge WordEncoder::merge_of(std::string_view word, Symbol left, Symbol right) const {
  if (spec_.scores.empty()) return pairs_[slot_of(left.id, right.id)].merge;
  const int id = index_.id_of(bytes_between(word, left.begin, right.end));
  return id == kNoToken ? Merge{} : Merge{id, static_cast<float>(-spec_.scores[id])};
}

void WordEncoder::append_symbols(std::string_view word, std::span<const Symbol> symbols, std::vector<int>& ids) const {
  const auto has_fallback = [&](unsigned char byte) { return fallbacks_[byte] != kNoToken; };
  bool follows_unknown = false;
  for (const auto [id, begin, end] : symbols) {
    const std::string_view bytes = bytes_between(word, begin, end);
    const bool is_unknown = id == kNoToken && !std::ranges::all_of(bytes, has_fallback);
    if (id != kNoToken) {
      ids.push_back(id);
    } else if (!is_unknown) {
      for (const unsigned char byte : bytes) ids.push_back(fallbacks_[byte]);
    } else if (spec_.unknown && !(follows_unknown && spec_.fuses_unknowns)) {
      ids.push_back(*spec_.unknown);
    }
    follows_unknown = is_unknown;
  }
}

// Viterbi's search. A character that is no token may stand as an unknown one.
void WordEncoder::cut_into_likeliest(std::string_view word, std::vector<Symbol>& symbols) const {
  struct Path {
    double score = 0;
    int last_id = kNoToken;
    int last_begin = -1;  // Until one is found.
  };
  const auto size = static_cast<int>(word.size());
  const auto next = [&](int at) { return at + character_length(word[at]); };
  std::vector<Path> best(size + 1);  // By where they end.
  for (int begin = 0; begin < size; begin = next(begin)) {
    const int limit = std::min(size, begin + static_cast<int>(longest_piece_));
    for (int end = next(begin);; end = next(end)) {
      const int id = index_.id_of(bytes_between(word, begin, end));
      if (id != kNoToken || end == next(begin)) {
        const double score = best[begin].score + (id == kNoToken ? unknown_score_ : spec_.scores[id]);
        if (best[end].last_begin < 0 || score > best[end].score) best[end] = {score, id, begin};
      }
      if (end >= limit) break;
    }
  }
  symbols.clear();
  for (int end = size; end > 0; end = best[end].last_begin)
    symbols.push_back({best[end].last_id, best[end].last_begin, end});
  std::ranges::reverse(symbols);
}

// The id is kNoToken if no token begins `text`.
Symbol WordEncoder::longest_prefix(std::string_view text) const {
  for (int end = static_cast<int>(std::min(text.size(), longest_piece_)); end > 0; --end) {
    if (const int id = index_.id_of(text.substr(0, end)); id != kNoToken) return {id, 0, end};
  }
  return {kNoToken, 0, 0};
}

void WordEncoder::append_longest_matches(std::string_view text, std::vector<int>& ids) const {
  while (!text.empty()) {
    const Symbol match = longest_prefix(text.substr(0, longest_by_start_[first_two_bytes(text)]));
    if (match.id != kNoToken) ids.push_back(match.id);
    text.remove_prefix(std::max(match.end, 1));
  }
}

// A word that is too long, or has a part that no token fits, is unknown as a whole.
void WordEncoder::append_word_pieces(std::string_view word, std::vector<int>& ids) const {
  if (trim(word).empty()) return;
  const std::string spaced = std::string(" ").append(word);
  const std::size_t ids_before = ids.size();
  bool is_known = std::cmp_less_equal(count_characters(word), spec_.max_word_characters);
  for (std::string_view rest = spaced; is_known && !rest.empty();) {
    const Symbol piece = longest_prefix(rest);
    is_known = piece.id != kNoToken;
    ids.push_back(piece.id);
    rest.remove_prefix(piece.end);
  }
  if (is_known) return;
  ids.resize(ids_before);
  if (spec_.unknown) ids.push_back(*spec_.unknown);
}

}  // namespace myna
