#pragma once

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

// The tokens of a text that a model is to continue. Special tokens are read from their spelling, except within
// `literal`. BOS comes first, and only once, if the model wants it or the text is empty. A text that leaves no room in
// `context` throws PromptTooLong, after work in proportion to the context rather than to the text.
std::vector<int> encode_prompt(const Tokenizer& tokenizer, std::string_view text, int context,
                               const LiteralText& literal = {});

}  // namespace myna
