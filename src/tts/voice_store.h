#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tts/speech_model.h"

namespace myna {

// A user's cloned voices: a folder with a voice file for each. A name is any short line of UTF-8, and never a path.
class VoiceStore {
 public:
  // $MYNA_VOICES, or myna/voices under $XDG_DATA_HOME or ~/.local/share.
  static std::filesystem::path default_folder();

  explicit VoiceStore(std::filesystem::path folder = default_folder()) : folder_(std::move(folder)) {}

  std::vector<std::string> names() const;  // Sorted.
  bool contains(std::string_view name) const;

  // These throw if the name is not allowed. `load` and `remove` also throw if there is no such voice.
  std::filesystem::path path_of(std::string_view name) const;
  ClonedVoice load(std::string_view name) const;
  void save(std::string_view name, const ClonedVoice& voice) const;  // Replaces one of that name, atomically.
  void remove(std::string_view name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace myna
