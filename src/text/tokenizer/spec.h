#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/character_map.h"
#include "text/tokenizer/infill_tokens.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/token_index.h"

// A tokenizer as plain data, whatever file it came from. Every id in it lies within the vocabulary.
namespace myna {

struct ModelFile;

constexpr std::size_t kMaxTokens = 1 << 21;
constexpr std::size_t kMaxTokenBytes = 1 << 12;

enum class TokenKind : std::uint8_t {
  normal,   // Made by merging.
  byte,     // Stands in for a byte of a character that has no token.
  added,    // Recognised by its spelling.
  control,  // The same, but only on request, and no part of the text.
};

enum class Algorithm : std::uint8_t {
  byte_pairs,       // Merges, from single bytes up.
  character_pairs,  // Merges, from single characters up: SentencePiece's BPE.
  longest_match,    // Takes the longest token that begins the bytes that are left: RWKV's.
  word_piece,       // Takes the longest token that fits, again and again.
  unigram,          // Takes the tokens whose scores add up highest: SentencePiece's own.
};

// What becomes of a run of spaces: it is kept or becomes one, and then may be dropped from the ends of a text.
enum class Spacing : std::uint8_t { kept, joined, joined_and_trimmed };

// Which stretches of text between added tokens get a space before them.
enum class LeadingSpace : std::uint8_t { none, first_if_missing, each_if_missing, each };

struct AddedToken {
  std::string spelling;
  int id = kNoToken;
  bool is_control = false;
  bool strips_left = false, strips_right = false;  // It swallows the white space on that side.
  bool is_single_word = false;                     // It is not found inside a longer word.
  bool is_normalized = false;                      // It is looked for in the normalised text.
};

// A flag of added tokens, with its name in Hugging Face's files.
struct AddedTokenFlag {
  const char* name;
  bool AddedToken::* member;
};

inline constexpr std::array kAddedTokenFlags{AddedTokenFlag{"lstrip", &AddedToken::strips_left},
                                             AddedTokenFlag{"rstrip", &AddedToken::strips_right},
                                             AddedTokenFlag{"single_word", &AddedToken::is_single_word},
                                             AddedTokenFlag{"normalized", &AddedToken::is_normalized}};

struct MergeRule {
  int left, right, result;
};

// A place in a model's input, filled by a token or by the tokens of a text.
struct Slot {
  static constexpr int kFirstText = -2, kSecondText = -3;

  int id;
  int type = 0;
};

struct TokenizerSpec {
  // Makes `token.id` an added or a control token, whose piece is its spelling. The vocabulary grows to hold it.
  void add(AddedToken token);
  std::optional<int> added_id(std::string_view spelling) const;

  bool is_sentence_piece() const { return algorithm == Algorithm::character_pairs || algorithm == Algorithm::unigram; }

  std::vector<std::string> pieces;
  std::vector<TokenKind> kinds;
  std::vector<AddedToken> added;

  CharacterMap character_map;
  Normalizer normalizer;
  Spacing spacing = Spacing::kept;
  LeadingSpace leading_space = LeadingSpace::none;
  std::vector<std::string> patterns;

  Algorithm algorithm = Algorithm::byte_pairs;
  std::vector<MergeRule> merges;     // Earlier ones come first.
  std::vector<double> scores;        // By id. If there are any, they replace `merges`: the highest result comes first.
  bool prefers_whole_words = false;  // A word that is a token is taken without merging.
  bool fuses_unknowns = false;       // One unknown token stands for a run of unknown characters.
  int max_word_characters = 100;     // To WordPiece, a longer word is unknown.

  std::vector<Slot> single_layout{{Slot::kFirstText}};
  std::vector<Slot> pair_layout{{Slot::kFirstText}, {Slot::kSecondText, 1}};
  std::optional<int> bos, eos, unknown;
  std::vector<int> end_tokens;
  std::optional<InfillTokens> infill;
  std::string chat_template, tool_template;
};

TokenizerSpec spec_from_gguf(const ModelFile& file);
TokenizerSpec spec_from_tokenizer_json(const std::filesystem::path& path);
TokenizerSpec spec_from_folder(const std::filesystem::path& folder);
TokenizerSpec world_spec(std::vector<std::string> tokens);  // RWKV's. There is at least token 0, which parts texts.

// `tokens` and `merges` are as the file spells them, a merge as two tokens with `separator` between. One that involves
// a token outside the vocabulary is left out.
std::vector<MergeRule> merge_rules(std::span<const std::string> tokens, std::span<const std::string> merges,
                                   char separator);

// Whether models end a turn or a text with a token of this spelling.
bool is_end_marker(std::string_view spelling);

// Completes `end_tokens` with EOS and the end markers among the added tokens, which become control tokens.
void find_end_tokens(TokenizerSpec& spec);

// Completes `infill` with the tokens that have a known spelling.
void find_infill_tokens(TokenizerSpec& spec);

}  // namespace myna
