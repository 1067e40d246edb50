#pragma once

#include <filesystem>
#include <span>

#include "formats/converted_model.h"
#include "llm/models/language_model.h"

namespace myna {

// A language model or an embedder as llama.cpp reads it, with `adapters` merged in. Without adapters, a GGUF file may
// be of any architecture.
ConvertedModel convert_language_model(const std::filesystem::path& path, std::span<const AdapterFile> adapters = {});

}  // namespace myna
