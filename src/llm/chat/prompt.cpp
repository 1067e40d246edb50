#include "llm/chat/prompt.h"

namespace myna {
namespace {

bool starts_with_bos(const Tokenizer& tokenizer, std::span<const int> ids) {
  return !ids.empty() && ids.front() == tokenizer.bos();
}

}  // namespace

// `add_special` alone would not do, since some tokenizers also end a text with EOS.
std::vector<int> encode_prompt(const Tokenizer& tokenizer, std::string_view text, std::span<const ByteRange> literal) {
  std::vector<int> ids = tokenizer.encode(text, {.parse_special = true}, literal);
  const bool wants_bos = ids.empty() || starts_with_bos(tokenizer, tokenizer.encode("", {.add_special = true}));
  if (wants_bos && tokenizer.bos() && !starts_with_bos(tokenizer, ids)) ids.insert(ids.begin(), *tokenizer.bos());
  return ids;
}

}  // namespace myna
