#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/token_index.h"

namespace myna {

// Byte-level BPE as in tiktoken: GPT-2's pattern cuts text into words, and within a word the neighbours that join
// into the token of lowest id merge first. Safe to share between threads.
class BytePairEncoder {
 public:
  // `tokens` holds raw bytes by id, and outlives the encoder.
  explicit BytePairEncoder(std::span<const std::string> tokens);

  // Takes O(n log n) time. Bad UTF-8 is read as U+FFFD, and the names of special tokens are ordinary text.
  std::vector<int> encode(std::string_view text) const;

 private:
  TokenIndex index_;
  PreTokenizer pre_tokenizer_;
};

}  // namespace myna
