#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

struct TokenizerSpec;

// What a GGUF file means by its tokenizer.ggml.pre.
struct NamedPreTokenizer {
  std::vector<std::string_view> names;
  std::vector<std::string> patterns;
  bool prefers_whole_words = false;
  bool adds_bos = false;  // Unless the file says otherwise.
  bool uses_nfc = false;  // llama.cpp does not normalise, but the models were trained on normalised text.
};

std::optional<NamedPreTokenizer> find_pre_tokenizer(std::string_view name);

// The name of one that cuts text as the spec's patterns do, however they are spelt.
std::optional<std::string_view> name_of_pre_tokenizer(const TokenizerSpec& spec);

}  // namespace myna
