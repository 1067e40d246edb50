#include "runtime/voices.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.h"
#include "tts/voice_store.h"

namespace myna {

std::span<const std::string_view> openai_voice_names() {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"alloy", "ash", "ballad", "cedar", "coral", "echo", "fable", "marin", "nova",
                                       "onyx", "sage", "shimmer", "verse"});
  return kNames;
}

std::optional<VoiceOptions> find_voice(const SpeechModel& model, std::string_view name) {
  const SpeechAbilities& abilities = model.abilities();
  if (std::ranges::count(abilities.presets, name) > 0) return VoiceOptions{.preset = std::string(name)};
  if (!abilities.clones) return std::nullopt;
  const VoiceStore store;
  if (std::ranges::count(store.names(), name) == 0) return std::nullopt;
  return VoiceOptions{.clone = std::make_shared<const ClonedVoice>(store.load(name))};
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
