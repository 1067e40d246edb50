#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// A set of tokens as bits: bit t % 32 of word t / 32 stands for token t.
namespace myna {

inline std::size_t mask_words(std::size_t token_count) { return (token_count + 31) / 32; }

inline bool mask_has(std::span<const std::uint32_t> mask, std::size_t token) {
  return token / 32 < mask.size() && ((mask[token / 32] >> (token % 32)) & 1U) != 0;
}

inline void set_in_mask(std::span<std::uint32_t> mask, std::size_t token, bool value = true) {
  const std::uint32_t bit = 1U << (token % 32);
  mask[token / 32] = value ? mask[token / 32] | bit : mask[token / 32] & ~bit;
}

}  // namespace myna
