#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tts/speech_model.h"

namespace myna {

inline constexpr double kLongestVoiceRecording = 300;  // Seconds that are searched for a clip to clone.

std::span<const std::string_view> openai_voice_names();

// One of the model's presets or, if it clones, a saved voice.
std::optional<VoiceOptions> find_voice(const SpeechModel& model, std::string_view name);

struct Clone {
  std::string id;
  std::string name;
  std::string model;  // The served name of the one that it suits.
  std::shared_ptr<const ClonedVoice> voice;
};

// The voices that clients have cloned. They are kept in memory alone. Any thread may use it.
class Clones {
 public:
  static constexpr std::size_t kCapacity = 64;

  void add(Clone clone);  // Throws if there are too many.
  bool remove(std::string_view id);
  std::vector<Clone> all() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Clone> clones_;
};

}  // namespace myna
