#pragma once

#include "formats/model_file.h"

namespace myna {

// Ollama converted Gemma 3 itself, and its files differ from llama.cpp's. This makes one read as the other. Any other
// GGUF file is left as it is.
void standardize_ollama_gguf(ModelFile& file);

}  // namespace myna
