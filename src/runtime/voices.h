#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/audio_input.h"
#include "tts/speech_model.h"

namespace myna {

struct LoadedSpeechModel;

std::span<const std::string_view> openai_voice_names();

// The model's presets and, if it can clone, the saved voices.
std::vector<std::string> voices_of(const LoadedSpeechModel& model);

// Whether a voice's name may be the path of a voice file. A server's client must never make it open a file.
enum class VoiceFiles : bool { refused, allowed };

// Sets the preset or the clone of `voice` to what `name` stands for: a preset in any case, a saved voice, or a voice
// file, or for Kokoro a blend of presets and files. No name stands for the model's first voice in `voice.language`. It
// may download a preset. Returns false if the model has no such voice.
bool find_voice(const LoadedSpeechModel& model, const std::string& name, VoiceFiles files, VoiceOptions& voice);

// Throws an UnknownName that says why `find_voice` has failed.
[[noreturn]] void refuse_voice(const LoadedSpeechModel& model, const std::string& name);

// What a voice is cloned from.
struct VoiceSample {
  std::vector<float> clip;  // At the model's rate.
  std::string transcript;   // May be empty.
  bool was_cut = false;     // Speech was left out, and so was the transcript, which no longer fits.
};

// How to open a recording to clone from. Only its first five minutes are read. Throws a Refusal if the model cannot
// clone.
AudioReaderOptions voice_sample_options(const LoadedSpeechModel& model);

// Picks the part of the recording to clone. Throws an AudioError if it is silent or too short.
VoiceSample read_voice_sample(const LoadedSpeechModel& model, AudioInput audio, std::string_view transcript,
                              const WarningSink& warn);

struct Clone {
  std::string id;
  std::string name;
  std::string model;  // The alias of the one that it suits.
  std::shared_ptr<const ClonedVoice> voice;
};

// The voices that a server's clients have cloned, which are kept in memory alone. Each owner, such as an API key, sees
// only its own. Any thread may use it.
class Clones {
 public:
  static constexpr std::size_t kCapacity = 64;  // For each owner.

  void add(int owner, Clone clone);  // Throws if there are too many.
  bool remove(int owner, std::string_view id);
  std::vector<Clone> of(int owner);

 private:
  std::mutex mutex_;
  std::map<int, std::vector<Clone>> clones_;
};

}  // namespace myna
