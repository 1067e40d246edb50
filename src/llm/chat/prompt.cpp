#include <utility>

#include "llm/chat/prompt.h"

namespace myna {
namespace {

bool starts_with_bos(const Tokenizer& tokenizer, std::span<const int> ids) {
  return !ids.empty() && ids.front() == tokenizer.bos();
}

}  // namespace

void require_room(std::size_t tokens, int context) {
  if (std::cmp_less(tokens, context)) return;
  throw PromptTooLong(fmt::format("the prompt has {} tokens, but the maximum context length is {}", tokens, context),
                      tokens, context);
}

void refuse_far_longer(const Tokenizer& tokenizer, std::string_view text, int context) {
  if (!tokenizer.is_far_longer(text, context)) return;
  throw PromptTooLong(
      fmt::format("the prompt has {} bytes, far more than fit in the maximum context length of {} tokens", text.size(),
                  context),
      0, context);
}

std::optional<int> opening_bos(const Tokenizer& tokenizer) {
  return starts_with_bos(tokenizer, tokenizer.encode("", {.add_special = true})) ? tokenizer.bos() : std::nullopt;
}

// `add_special` alone would not do, since some tokenizers also end a text with EOS.
std::vector<int> encode_prompt(const Tokenizer& tokenizer, std::string_view text, int context,
                               const LiteralText& literal) {
  refuse_far_longer(tokenizer, text, context);
  std::vector<int> ids = tokenizer.encode(text, {.parse_special = true}, literal);
  const bool wants_bos = ids.empty() || opening_bos(tokenizer);
  if (wants_bos && tokenizer.bos() && !starts_with_bos(tokenizer, ids)) ids.insert(ids.begin(), *tokenizer.bos());
  require_room(ids.size(), context);
  return ids;
}

}  // namespace myna
