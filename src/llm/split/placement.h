#pragma once

#include <filesystem>
#include <memory>

#include "llm/models/language_model.h"
#include "llm/split/split_options.h"

namespace myna {

// The part to load on `ops`, for LoadOptions: all of the model, unless there is a ring or a GPU that is too small. Only
// a Generator can run a model that has later layers.
ModelPart first_part(const Ops& ops, const std::filesystem::path& path, const LoadOptions& options,
                     const SplitOptions& split);

// What the ring's other ranks do instead. Loads this rank's layers, and returns when rank 0 has dropped the model.
void run_later_part(std::unique_ptr<Ops> ops, const std::filesystem::path& path, LoadOptions options,
                    const SplitOptions& split);

}  // namespace myna
