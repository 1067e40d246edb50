#pragma once

#include <bit>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

constexpr int kNoToken = -1;

// Finds a token's id by its bytes. It takes one allocation, where a map needs one per token.
class TokenIndex {
 public:
  // `tokens` holds bytes by id, and outlives the index. Of equal tokens, the first that `is_wanted` is found.
  explicit TokenIndex(std::span<const std::string> tokens, const std::function<bool(int id)>& is_wanted = {})
      : tokens_(tokens), slots_(std::bit_ceil(2 * tokens.size() + 1), kNoToken) {
    for (int id = 0; id < std::ssize(tokens); ++id) {
      if (tokens[id].empty() || (is_wanted && !is_wanted(id))) continue;
      int& slot = slots_[slot_of(tokens[id])];
      if (slot == kNoToken) slot = id;
    }
  }

  int id_of(std::string_view bytes) const { return slots_[slot_of(bytes)]; }

 private:
  // The slot that holds this token, or the empty one where it belongs.
  std::size_t slot_of(std::string_view bytes) const {
    const std::size_t last = slots_.size() - 1;
    std::size_t slot = std::hash<std::string_view>()(bytes) & last;
    while (slots_[slot] != kNoToken && tokens_[slots_[slot]] != bytes) slot = (slot + 1) & last;
    return slot;
  }

  std::span<const std::string> tokens_;
  std::vector<int> slots_;
};

}  // namespace myna
