#pragma once

#include <cstdint>

namespace myna::server {

// Whose API a request speaks. That decides how its errors are worded and how its streams are framed.
enum class Protocol : std::uint8_t { openai, anthropic, ollama, llama_server };

}  // namespace myna::server
