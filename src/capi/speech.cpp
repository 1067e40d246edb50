#include "runtime/jobs/speech.h"

#include <utility>

#include "capi/job.h"
#include "capi/model.h"
#include "capi/orders.h"
#include "formats/excerpt.h"
#include "media/audio_file_writer.h"

namespace myna::capi {
namespace {

class Speech final : public TaskJob<Task<SpeechUpdate>> {
 public:
  Speech(const myna_model& model, Task<SpeechUpdate> task, std::size_t text_size,
         const std::vector<std::string>& warnings)
      : TaskJob("speak", model.scheduler, std::move(task)), rate_(model.info.sample_rate), text_size_(text_size) {
    std::ranges::for_each(warnings, warning_sink());
  }

 private:
  void receive(SpeechUpdate output) override {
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

std::unique_ptr<myna_job> start(const myna_model* model, const char* text, const myna_speech_options* given,
                                bool is_live) {
  const auto loaded = loaded_as<LoadedSpeechModel>(model, "a speech model");
  const std::string words = required_text(text, "a text");
  SpeechOrder order{.speech = {.voice = {.is_live = is_live}}};
  read_options(given, order);
  const std::string name = order.speech.voice.preset;
  require_argument(name.empty() || order.clone == nullptr, "expected a voice or a recording to clone, found both");
  blaming(MYNA_ERROR_ARGUMENT, [&] {
    if (!find_voice(*loaded, name, VoiceFiles::allowed, order.speech.voice)) refuse_voice(*loaded, name);
  });

  std::vector<std::string> warnings;
  std::optional<VoiceSample> sample;
  if (order.clone != nullptr) {
    sample = read_voice_sample(*loaded, open_audio(order.clone, voice_sample_options(*loaded)), order.clone_transcript,
                               [&](std::string_view line) { warnings.emplace_back(line); });
  }
  return std::make_unique<Speech>(
      *model, start_speech(*model->scheduler, loaded, order.speech, words, std::move(sample)), words.size(), warnings);
}

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

myna_status myna_speak(myna_model* model, const char* text, const myna_speech_options* options, myna_job** job) {
  return giving(job, [&] { return start(model, text, options, /*is_live=*/true).release(); });
}

myna_status myna_speak_to_file(myna_model* model, const char* text, const myna_speech_options* options,
                               const char* path, const myna_callbacks* callbacks) {
  return guarded([&] {
    Callbacks caller(callbacks);
    const std::optional<AudioFormat> format = audio_format_of(&required(path, "a path"));
    require_argument(format.has_value(), "expected a path with the extension {}, found {}",
                     alternatives(kAudioFormatNames), excerpt(path));
    const std::unique_ptr<myna_job> job = start(model, text, options, /*is_live=*/false);
    AudioFileWriter file(path, {.format = *format, .rate = model->info.sample_rate});
    job->run(caller, [&](const myna_event& event) {
      if (event.type == MYNA_EVENT_SAMPLES) file.write({event.samples, event.sample_count});
      if (event.type == MYNA_EVENT_WARNING) caller.event(event);
    });
    file.finish();
  });
}
