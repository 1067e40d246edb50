#pragma once

#include <filesystem>
#include <vector>

#include "hub/settings.h"
#include "runtime/model_spec.h"

// Finding the language models, embedders and rerankers that an operator has put in one place. Each spec has only its
// role, its path as its name, and its alias. They are sorted by alias.
namespace myna {

// A GGUF file is called by its name without ".gguf". A subfolder that holds one, or a Hugging Face model, is called by
// its own name. What is no such model is passed over, with a notice if it could not be read.
std::vector<ModelSpec> models_in_folder(const std::filesystem::path& folder, const HubSettings& hub);

// Those in the hub's cache. A GGUF file is called "owner/repo:Q8_0", as llama.cpp calls it.
std::vector<ModelSpec> models_in_cache(const HubSettings& hub);

// Those that Ollama has downloaded. Each spec has Ollama's name in place of a path, so that it gets the model's layers.
std::vector<ModelSpec> models_of_ollama(const HubSettings& hub);

}  // namespace myna
