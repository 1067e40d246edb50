#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "text/tokenizer/tokenizer.h"

namespace myna {

// The tokens of a text that a model is to continue. Special tokens are read from their spelling, except within
// `literal`. BOS comes first, and only once, if the model wants it or the text is empty.
std::vector<int> encode_prompt(const Tokenizer& tokenizer, std::string_view text,
                               std::span<const ByteRange> literal = {});

}  // namespace myna
