#include "runtime/jobs/speech.h"

#include <utility>

#include "capi/audio.h"
#include "capi/job.h"
#include "capi/model.h"
#include "formats/excerpt.h"
#include "media/audio_file_writer.h"
#include "runtime/voices.h"
#include "tts/reference_clip.h"

namespace myna::capi {
namespace {

constexpr myna_speech_options kDefaults{.speed = 1};

class Speech final : public TaskJob<SpeechOutput> {
 public:
  Speech(const myna_model& model, Task<SpeechOutput> task, std::size_t text_size,
         const std::vector<std::string>& warnings)
      : TaskJob("speak", model.scheduler, std::move(task)), rate_(model.info.sample_rate), text_size_(text_size) {
    warn(warnings);
  }

 private:
  void receive(SpeechOutput output) override {
    // What came before a piece of text is complete once that piece begins.
    if (!output.text.empty()) set_progress(static_cast<double>(text_begun_), static_cast<double>(text_size_));
    text_begun_ += output.text.size();
    samples_ += output.samples.size();
    info_.duration = static_cast<double>(samples_) / rate_;
    emit({.type = MYNA_EVENT_SAMPLES, .text = std::move(output.text), .samples = std::move(output.samples)});
  }

  int rate_;
  std::size_t text_size_, text_begun_ = 0, samples_ = 0;
};

VoiceOptions read_voice(const SpeechModel& model, const myna_speech_options& options) {
  const std::string name = optional_text(options.voice, "a voice");
  require_argument(name.empty() || options.clone == nullptr, "expected a voice or a recording to clone, found both");
  std::optional<VoiceOptions> voice = name.empty() ? VoiceOptions() : find_voice(model, name);
  require_argument(voice.has_value(), "expected one of the model's presets or a saved voice, found {}", excerpt(name));
  voice->language = optional_text(options.language, "a language");
  voice->instruction = optional_text(options.instruction, "an instruction");
  voice->speed = options.speed;
  return *voice;
}

VoiceSample read_sample(const SpeechAbilities& abilities, const myna_speech_options& options,
                        std::vector<std::string>& warnings) {
  require_argument(abilities.clones, "this model cannot speak in a cloned voice");
  const std::string transcript = optional_text(options.clone_transcript, "a transcript");
  const std::unique_ptr<AudioInput> audio = open_audio(options.clone, abilities.sample_rate, kLongestVoiceRecording);
  const std::vector<float> recording = audio->read(kLongestVoiceRecording);
  warnings = audio->take_warnings();
  const ReferenceClip clip =
      blaming(MYNA_ERROR_AUDIO, [&] { return choose_reference_clip(recording, abilities.sample_rate); });
  if (clip.was_cut) {
    warnings.push_back(fmt::format("cloning only the first {} s of speech, and without a transcript",
                                   clip.samples.size() / abilities.sample_rate));
  }
  return {{clip.samples.begin(), clip.samples.end()}, clip.was_cut ? "" : std::string(trim(transcript))};
}

std::unique_ptr<myna_job> start(const myna_model* model, const char* text, const myna_speech_options* given,
                                bool is_live) {
  const auto loaded = loaded_as<LoadedSpeechModel>(model, "a speech model");
  const myna_speech_options options = read_struct(given, kDefaults, "myna_speech_options");
  const std::string words = required_text(text, "a text");
  SpeechOptions speech{.voice = read_voice(*loaded->model, options), .seed = options.seed};
  speech.voice.is_live = is_live;
  std::vector<std::string> warnings;
  std::optional<VoiceSample> sample;
  if (options.clone != nullptr) sample = read_sample(loaded->model->abilities(), options, warnings);
  return std::make_unique<Speech>(*model, start_speech(*model->scheduler, loaded, speech, words, std::move(sample)),
                                  words.size(), warnings);
}

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

void myna_speech_options_init(myna_speech_options* options, size_t size) { init_struct(options, size, kDefaults); }

myna_status myna_speak(myna_model* model, const char* text, const myna_speech_options* options, myna_job** job) {
  return giving(job, [&] { return start(model, text, options, /*is_live=*/true).release(); });
}

myna_status myna_speak_to_file(myna_model* model, const char* text, const myna_speech_options* options,
                               const char* path, const myna_callbacks* callbacks) {
  return guarded([&] {
    Callbacks caller(callbacks);
    const std::optional<AudioFormat> format = audio_format_of(&required(path, "a path"));
    require_argument(format.has_value(),
                     "expected a path that ends in .wav, .mp3, .opus, .aac, .flac or .pcm, found {}", excerpt(path));
    const std::unique_ptr<myna_job> job = start(model, text, options, /*is_live=*/false);
    AudioFileWriter file(path, {.format = *format, .rate = model->info.sample_rate});
    job->run(caller, [&](const myna_event& event) {
      if (event.type == MYNA_EVENT_SAMPLES) file.write({event.samples, event.sample_count});
      if (event.type == MYNA_EVENT_WARNING) caller.event(event);
    });
    file.finish();
  });
}
