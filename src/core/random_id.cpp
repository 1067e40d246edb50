#include "core/random_id.h"

#include <cstdint>
#include <random>

namespace myna {

std::string random_id(std::string_view prefix, int letters) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  // A server seeds one for each connection, and seeds of 32 bits would repeat within 100,000 of those.
  thread_local std::mt19937_64 random(std::uint64_t{std::random_device()()} << 32 | std::random_device()());
  std::string id(prefix);
  for (int i = 0; i < letters; ++i) id += kLetters[random() % kLetters.size()];
  return id;
}

}  // namespace myna
