#pragma once

#include <filesystem>
#include <optional>

#include "hub/settings.h"

namespace myna {

// The multi-token prediction head that lies beside a GGUF model, as llama.cpp's converter names it. For a model in the
// cache, it is downloaded from the same commit if need be. In any other folder, it must be named after the model.
std::optional<std::filesystem::path> find_head_beside(const std::filesystem::path& model, const HubSettings& settings);

// The same, but it does not ask the hub for a list of files that the cache lacks.
std::optional<std::filesystem::path> find_listed_head(const std::filesystem::path& model, const HubSettings& settings);

}  // namespace myna
