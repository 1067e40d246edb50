#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

class PreTokenizer;

// Byte-level BPE as in tiktoken: GPT-2's pattern cuts text into words, and within a word the neighbours that join
// into the token of lowest id merge first. Safe to share between threads.
class BytePairEncoder {
 public:
  // `tokens` holds raw bytes by id, and outlives the encoder.
  explicit BytePairEncoder(std::span<const std::string> tokens);

  // Takes O(n log n) time. Bad UTF-8 is read as U+FFFD, and the names of special tokens are ordinary text.
  std::vector<int> encode(std::string_view text) const;

 private:
  std::size_t slot_of(std::string_view bytes) const;
  int id_of(std::string_view bytes) const { return slots_[slot_of(bytes)]; }
  void append_merged(std::string_view word, std::vector<int>& ids) const;

  std::span<const std::string> tokens_;
  std::vector<int> slots_;  // Ids by hash, with linear probing: one allocation, where a map needs one per token.
  std::shared_ptr<const PreTokenizer> pre_tokenizer_;
};

}  // namespace myna
