#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/byte_range.h"
#include "text/tokenizer/infill_tokens.h"

namespace myna {

struct ModelFile;
struct TokenizerSpec;

struct EncodeOptions {
  bool add_special = false;    // Put the model's own tokens, such as BOS or [CLS] and [SEP], round the text.
  bool parse_special = false;  // Read the spellings of control tokens as those tokens.
};

// The parts of a prompt that users wrote. They must not forge its structure, but keep the words that were added to the
// vocabulary.
struct LiteralText {
  std::span<const ByteRange> ranges;
  std::span<const int> markers;  // The added tokens that give a prompt its structure, in ascending order.
};

struct DecodeOptions {
  bool special = false;  // Spell control tokens out instead of dropping them.
};

struct EncodedPair {
  std::vector<int> ids;
  std::vector<int> types;  // For each id, 0 or 1. BERT has 1 in the second text's part.
};

// A language model's tokenizer: byte-level BPE, SentencePiece or WordPiece. Immutable, cheap to copy, and safe to share
// between threads.
class Tokenizer {
 public:
  // The result does not refer to `file`.
  static Tokenizer from_gguf(const ModelFile& file);
  // Reads tokenizer.json, and those of tokenizer_config.json, special_tokens_map.json, generation_config.json,
  // config.json and chat_template.jinja that exist. RWKV's vocabulary file may take the place of tokenizer.json.
  static Tokenizer from_folder(const std::filesystem::path& folder);

  // Takes O(n log n) time. Bad UTF-8 is read as U+FFFD. No control token or marker is recognised that overlaps a range
  // of `literal`, except one of mere white space; in all else the text is tokenized as one whole.
  std::vector<int> encode(std::string_view text, EncodeOptions options = {}, const LiteralText& literal = {}) const;

  // Whether `text` has well over `tokens` tokens. It tokenizes only enough of the text to tell, so call it before
  // `encode` on a text that may be huge. After a false answer, `encode` costs no more than a few times `tokens`.
  bool is_far_longer(std::string_view text, std::size_t tokens) const;

  // A reranker's input, such as [CLS] first [SEP] second [SEP]. The longer text loses its end until all fits.
  EncodedPair encode_pair(std::string_view first, std::string_view second, int max_tokens) const;

  // The pieces of a whole text, joined. The result may be invalid UTF-8. An id outside the vocabulary is an error.
  std::string decode(std::span<const int> ids, DecodeOptions options = {}) const;

  // A model's embedding table may have more rows than this.
  int size() const;
  // By id, the raw bytes that a token adds to a text. A control token has its spelling, and an unused id is empty.
  std::span<const std::string> pieces() const;
  // Whether a token is a marker that is no part of the text. Added tokens such as <think> are not.
  bool is_control(int id) const;
  // The token with this piece; a control or added token comes first.
  std::optional<int> find(std::string_view spelling) const;
  // Whether encoding puts a space before a text, which `decode` drops from the first piece.
  bool drops_leading_space() const;

  std::optional<int> bos() const;
  std::optional<int> eos() const;
  // Every token that ends a generation, in ascending order.
  std::span<const int> end_tokens() const;
  const std::optional<InfillTokens>& infill_tokens() const;

  // Jinja source, or empty. Some models have a separate template for conversations with tools.
  const std::string& chat_template(bool with_tools) const;

 private:
  struct State;

  explicit Tokenizer(TokenizerSpec spec);

  std::shared_ptr<const State> state_;
};

}  // namespace myna
