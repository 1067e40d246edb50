#include "runtime/voices.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "hub/model_names.h"
#include "hub/speech_names.h"
#include "runtime/catalog.h"
#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"
#include "tts/kokoro/languages.h"
#include "tts/kokoro/voices.h"
#include "tts/reference_clip.h"
#include "tts/voice_file.h"
#include "tts/voice_store.h"

namespace myna {
namespace {

constexpr double kLongestRecording = 300;  // Seconds that are searched for a clip to clone.

std::string cannot_clone(const LoadedSpeechModel& model) {
  return fmt::format("{} cannot speak in a cloned voice; {} can", model.name, kCloningModel);
}

// "emma" stands for "bf_emma". So five of OpenAI's names reach the voices that Kokoro has named after them.
std::optional<std::string> kokoro_preset(const LoadedSpeechModel& model, const std::string& name) {
  const std::vector<std::string>& presets = model.model->abilities().presets;
  const std::string wanted = lower_case(name);
  auto found = std::ranges::find(presets, wanted, lower_case);
  if (found == presets.end())
    found = std::ranges::find_if(presets, [&](const std::string& preset) { return preset.ends_with('_' + wanted); });
  return found != presets.end() ? std::optional(*found) : std::nullopt;
}

std::filesystem::path file_of_preset(const LoadedSpeechModel& model, const std::string& preset) {
  const auto beside = kokoro::voices_beside(model.path);
  if (beside.contains(preset)) return beside.at(preset);
  return resolve_model(ModelRole::speech, kokoro_voice_address(preset), model.hub);
}

bool find_blend(const LoadedSpeechModel& model, const std::string& name, VoiceFiles files, VoiceOptions& voice) {
  const auto is_file = [&](const std::string& part) {
    std::error_code absent;
    return files == VoiceFiles::allowed && part.ends_with(kokoro::kVoiceFileExtension) &&
           std::filesystem::exists(part, absent);
  };
  std::vector<kokoro::BlendPart> parts =
      is_file(name) ? std::vector<kokoro::BlendPart>{{name}} : kokoro::parse_blend(name);
  if (name.empty()) parts = {{std::string(kokoro::choose_language(voice.language, "").first_voice)}};
  const auto is_known = [&](const auto& part) { return is_file(part.voice) || kokoro_preset(model, part.voice); };
  if (parts.empty() || !std::ranges::all_of(parts, is_known)) return false;

  std::vector<std::string> names;
  for (auto& [part, weight] : parts) {
    const std::filesystem::path file =
        is_file(part) ? part : file_of_preset(model, *kokoro_preset(model, part)).string();
    names.push_back(fmt::format("{}({})", file.stem().string(), weight));
    part = file;
  }
  voice.preset = fmt::to_string(fmt::join(names, "+"));
  voice.clone = std::make_shared<const ClonedVoice>(ClonedVoice{kokoro::read_blend(parts)});
  return true;
}

}  // namespace

std::span<const std::string_view> openai_voice_names() {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"alloy", "ash", "ballad", "cedar", "coral", "echo", "fable", "marin", "nova",
                                       "onyx", "sage", "shimmer", "verse"});
  return kNames;
}

std::vector<std::string> voices_of(const LoadedSpeechModel& model) {
  const SpeechAbilities& abilities = model.model->abilities();
  std::vector<std::string> names = abilities.presets;
  if (abilities.clones) std::ranges::copy(VoiceStore().names(), std::back_inserter(names));
  return names;
}

bool find_voice(const LoadedSpeechModel& model, const std::string& name, VoiceFiles files, VoiceOptions& voice) {
  const SpeechAbilities& abilities = model.model->abilities();
  if (abilities.blends_voices) return find_blend(model, name, files, voice);
  const auto preset = std::ranges::find(abilities.presets, lower_case(name), lower_case);
  const bool is_preset = preset != abilities.presets.end();
  voice.preset = is_preset ? *preset : "";
  if (is_preset || name.empty()) return true;
  if (!abilities.clones) return false;

  const VoiceStore store;
  const bool is_file = files == VoiceFiles::allowed && name.ends_with(kVoiceExtension);
  if (!store.contains(name) && !is_file) return false;
  voice.clone = std::make_shared<const ClonedVoice>(store.contains(name) ? store.load(name) : read_voice_file(name));
  return true;
}

void refuse_voice(const LoadedSpeechModel& model, const std::string& name) {
  constexpr std::size_t kMostListed = 12;
  const bool is_clone = VoiceStore().contains(name) || name.ends_with(kVoiceExtension);
  if (is_clone && !model.model->abilities().clones) throw UnknownName("voice", cannot_clone(model));

  std::vector<std::string> names = voices_of(model);
  if (names.size() > kMostListed) {
    names.resize(kMostListed);
    names.emplace_back("and more");
  }
  const std::string known = names.empty() ? "it has only its own" : fmt::to_string(fmt::join(names, ", "));
  throw UnknownName("voice", fmt::format("expected a voice of {} ({}), found {}", model.name, known, excerpt(name)));
}

AudioReaderOptions voice_sample_options(const LoadedSpeechModel& model) {
  if (!model.model->abilities().clones) throw Refusal(cannot_clone(model));
  return {.rate = model.model->abilities().sample_rate, .duration = kLongestRecording};
}

VoiceSample read_voice_sample(const LoadedSpeechModel& model, AudioInput audio, std::string_view transcript,
                              const WarningSink& warn) {
  const int rate = model.model->abilities().sample_rate;
  Channels recording = audio.read(kLongestRecording, warn);
  recording.resize(1);
  ReferenceClip clip;
  try {
    clip = choose_reference_clip(recording.front(), rate);
  } catch (const Error& error) {
    throw AudioError(audio.name(), fmt::format("{}: {}", audio.name(), error.what()));
  }
  if (clip.was_cut) {
    warn(fmt::format("{}: using only its first {} s of speech{}", audio.name(), clip.samples.size() / rate,
                     transcript.empty() ? "" : ", and so not its transcript"));
  }
  return {{clip.samples.begin(), clip.samples.end()}, clip.was_cut ? "" : std::string(trim(transcript)), clip.was_cut};
}

void Clones::add(int owner, Clone clone) {
  const std::scoped_lock lock(mutex_);
  std::vector<Clone>& own = clones_[owner];
  require(own.size() < kCapacity, "there are already {} cloned voices, which is the limit; delete one", kCapacity);
  own.push_back(std::move(clone));
}

bool Clones::remove(int owner, std::string_view id) {
  const std::scoped_lock lock(mutex_);
  return std::erase_if(clones_[owner], [id](const Clone& clone) { return clone.id == id; }) > 0;
}

std::vector<Clone> Clones::of(int owner) {
  const std::scoped_lock lock(mutex_);
  return clones_[owner];
}

}  // namespace myna
