#pragma once

#include <cstdint>

#include "formats/model_file.h"
#include "llm/models/language_model.h"

namespace myna {

// Tells apart models that compute different things: other weights, adapters, control vectors or RoPE. It is the same
// for every part of a model, on every device and in every precision. Saved states hold it, so it must never change.
std::uint64_t fingerprint_of(Ops& ops, const ModelFile& file, const LanguageNetwork& network,
                             const LoadOptions& options);

}  // namespace myna
