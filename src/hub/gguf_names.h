#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// What the names of a repository's GGUF files say about them. Case never matters.
namespace myna {

// Whether `text` is like Q4_K_M, UD-IQ4_XS or bf16, rather than a file's name.
bool is_quantization_tag(std::string_view text);

// The names of all parts if `file` is one of a split GGUF, and otherwise just `file`.
std::vector<std::string> parts_of(const std::string& file);

// The files that are a language model or its first part: not vision projectors, draft heads or importance matrices.
std::vector<std::string> gguf_models_among(std::span<const std::string> files);

// The model that has `tag` in its name; without a tag, Q4_K_M or else the nearest to it. A bare tag such as q4 that no
// name has stands for its family. The result is empty if there is no such model.
std::string choose_gguf(std::span<const std::string> files, std::string_view tag);

// Whether a file's name is that of llama.cpp's multi-token prediction head, such as mtp-Qwen3.5-9B-Q8_0.gguf.
bool is_mtp_head(std::string_view file);

// Whether all words of that head's name, other than its quantization, are in the model's.
bool is_named_after(std::string_view head, std::string_view model);

// The head for `model`: one named after it if there is any, and in its quantization if possible. It may be empty.
std::string choose_mtp_head(std::span<const std::string> files, std::string_view model);

}  // namespace myna
