#pragma once

#include <string>

// Qwen3-TTS's tensors by their official names and by those in GGUF files. An unknown name stays as it is.
namespace myna {

std::string gguf_tensor_name(const std::string& official);

// qwentts.cpp numbers a block's residual units from 0, where the official files and qwen3-tts.cpp start at 2.
std::string official_tensor_name(std::string gguf, bool units_from_zero);

}  // namespace myna
