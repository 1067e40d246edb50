#include "runtime/voices.h"

#include <array>
#include <utility>

#include "core/error.h"

namespace myna {

std::span<const std::string_view> openai_voice_names() {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"alloy", "ash", "ballad", "cedar", "coral", "echo", "fable", "marin", "nova",
                                       "onyx", "sage", "shimmer", "verse"});
  return kNames;
}

void Clones::add(Clone clone) {
  const std::scoped_lock lock(mutex_);
  require(clones_.size() < kCapacity, "there are already {} cloned voices, which is the limit; delete one", kCapacity);
  clones_.push_back(std::move(clone));
}

bool Clones::remove(std::string_view id) {
  const std::scoped_lock lock(mutex_);
  return std::erase_if(clones_, [id](const Clone& clone) { return clone.id == id; }) > 0;
}

std::vector<Clone> Clones::all() const {
  const std::scoped_lock lock(mutex_);
  return clones_;
}

}  // namespace myna
