#pragma once

#include <string>
#include <string_view>
#include <vector>

// The vocabulary of RWKV's "World" models, whose tokens are any bytes, written as Python writes them.
namespace myna {

inline constexpr const char* kWorldVocabularyFile = "rwkv_vocab_v20230424.txt";

// The tokens by id. Each line has an id, a literal such as 'é' or b'\xff', and its length in bytes. No line has id 0.
std::vector<std::string> parse_world_vocabulary(std::string_view text);

// To and from what stands between the quotation marks of a bytes literal, which is how GGUF holds a token.
std::string escaped_bytes(std::string_view bytes);
std::string unescaped_bytes(std::string_view text);

}  // namespace myna
