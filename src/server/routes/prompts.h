#pragma once

#include <cstddef>
#include <vector>

#include "runtime/jobs/generation.h"
#include "server/field.h"
#include "server/http/routes.h"

// Texts that a client gives as strings, as token ids, or as llama-server's mixtures of both.
namespace myna::server {

inline constexpr int kMaxListedTokens = 1 << 20;

// An array with a number in it is one text. Any other array is a list of them, which must not be empty.
std::vector<Field> listed_texts(const Field& given, std::size_t most);

// The field that holds a text's string, which may be wrapped as {"prompt_string": ...}.
Field unwrapped(const Field& text);

// The tokens of an array of ids and strings. `options.add_special` applies only to a string that comes first.
std::vector<int> read_tokens(const Field& given, const Tokenizer& tokenizer, EncodeOptions options);

// Tokenizes in the request's turn. Each prompt gets the options of `answer`.
std::vector<ChatPrompt> read_prompts(const Request& request, const Field& given, const LoadedLanguageModel& model,
                                     ChatRequest answer);

}  // namespace myna::server
