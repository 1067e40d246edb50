#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "text/tokenizer/tokenizer.h"

namespace myna {

class PromptTooLong : public Error {
 public:
  PromptTooLong(const std::string& message, std::size_t tokens, int context)
      : Error(message), tokens(tokens), context(context) {}

  std::size_t tokens;  // 0 if the prompt was too long to count them.
  int context;
};

// Throws PromptTooLong unless a prompt of that many tokens leaves room for one more in the context.
void require_room(std::size_t tokens, int context);

// Throws PromptTooLong for a text that is not worth tokenizing, after work in proportion to the context.
void refuse_far_longer(const Tokenizer& tokenizer, std::string_view text, int context);

// BOS, if the model wants it before every text.
std::optional<int> opening_bos(const Tokenizer& tokenizer);

// The tokens of a text that a model is to continue. Special tokens are read from their spelling, except within
// `literal`. BOS comes first, and only once, if the model wants it or the text is empty. A text that leaves no room in
// `context` throws PromptTooLong, after work in proportion to the context rather than to the text.
std::vector<int> encode_prompt(const Tokenizer& tokenizer, std::string_view text, int context,
                               const LiteralText& literal = {});

}  // namespace myna
