#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace myna {

// How the vectors of a text's tokens become one. With `none` they all stay, one after another.
enum class Pooling : std::uint8_t { mean, first, last, none };

inline constexpr auto kPoolingNames = std::to_array<std::string_view>({"mean", "cls", "last", "none"});

// What to change in the recipe that an embedding model's files give.
struct RecipeChanges {
  std::optional<Pooling> pooling;
  std::optional<bool> normalize;
};

}  // namespace myna
