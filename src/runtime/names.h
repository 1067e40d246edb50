#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/precision.h"

// What a user may write for a setting, in any front.
namespace myna {

inline constexpr const char* kDefaultTranscriptionModel = "small";

Precision parse_precision(std::string_view name);  // Throws unless it is int4, int8, f16, bf16 or f32.

// Codes or English names, with commas between them. None for "auto".
std::vector<std::string> parse_languages(std::string_view list);

}  // namespace myna
