#include "core/element_type.h"

#include <algorithm>
#include <array>

namespace myna {
namespace {

using enum ElementType;

constexpr auto kTraits = std::to_array<ElementTraits>({
    {f32, "F32", 1, 4},
    {f16, "F16", 1, 2},
    {bf16, "BF16", 1, 2},
    {q4_0, "Q4_0", 32, 18},
    {q4_1, "Q4_1", 32, 20},
    {q5_0, "Q5_0", 32, 22},
    {q5_1, "Q5_1", 32, 24},
    {q8_0, "Q8_0", 32, 34},
    {q2_k, "Q2_K", 256, 84},
    {q3_k, "Q3_K", 256, 110},
    {q4_k, "Q4_K", 256, 144},
    {q5_k, "Q5_K", 256, 176},
    {q6_k, "Q6_K", 256, 210},
    {iq4_nl, "IQ4_NL", 32, 18},
    {iq4_xs, "IQ4_XS", 256, 136},
    {tq1_0, "TQ1_0", 256, 54},
    {tq2_0, "TQ2_0", 256, 66},
    {mxfp4, "MXFP4", 32, 17},
    {nvfp4, "NVFP4", 64, 36},
    {scaled_nvfp4, "NVFP4", 64, 38},
    {q1_0, "Q1_0", 128, 18},
    {q2_0, "Q2_0", 64, 18},
    {iq1_s, "IQ1_S", 256, 50},
    {iq1_m, "IQ1_M", 256, 56},
    {iq2_xxs, "IQ2_XXS", 256, 66},
    {iq2_xs, "IQ2_XS", 256, 74},
    {iq2_s, "IQ2_S", 256, 82},
    {iq3_xxs, "IQ3_XXS", 256, 98},
    {iq3_s, "IQ3_S", 256, 110},
});

}  // namespace

const ElementTraits& traits(ElementType type) { return *std::ranges::find(kTraits, type, &ElementTraits::type); }

std::optional<ElementType> element_type_from_id(std::int64_t id) {
  for (const ElementTraits& known : kTraits) {
    if (static_cast<std::int64_t>(known.type) == id && known.type != scaled_nvfp4) return known.type;
  }
  return std::nullopt;
}

}  // namespace myna
