#include "cli/speech/voice_choice.h"

#include <utility>

#include "cli/inputs.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "runtime/jobs/speech.h"
#include "runtime/jobs/transcription.h"
#include "runtime/loaded_models.h"
#include "tts/reference_clip.h"
#include "tts/voice_file.h"

namespace myna::cli {

FlagGroup voice_flags(VoiceSettings& settings) {
  const Options options = speech_options(settings.speech);
  const Flag voice{"--voice", "NAME|CLIP", "A preset, a saved voice, or a recording to clone", options.at("voice").set};
  return {"Voice", {voice}, options.without({"voice"})};
}

FlagGroup clone_flags(CloneSettings& settings) {
  return {"Cloning",
          {{"--transcript", "TEXT", "What the clip says [it is transcribed]", text_into(settings.transcript)},
           {"--vector-only", "", "Use no transcript: quicker, but less alike", turn_on(settings.vector_only)},
           model_flag(settings.recognizer, "The transcription model that listens", "--asr")}};
}

ModelSpec recognizer_beside(const LoadedSpeechModel& model, const CloneSettings& settings) {
  ModelSpec spec = placed_like(model.spec, settings.recognizer);
  spec.precision.reset();
  return spec;
}

ClonedVoice clone_voice(const std::shared_ptr<LoadedSpeechModel>& model, const std::filesystem::path& clip,
                        const CloneSettings& settings) {
  require_usage(!settings.vector_only || !settings.transcript, "--transcript and --vector-only conflict");
  const AudioReaderOptions reading = voice_sample_options(*model);
  std::vector<std::string> warnings;
  VoiceSample sample = read_voice_sample(*model, open_recording(clip, reading), settings.transcript.value_or(""),
                                         [&](std::string_view line) { warnings.emplace_back(line); });
  require(!sample.was_cut || !settings.transcript,
          "{}: expected at most {} s of speech with --transcript; shorten it, or leave that out", display_name(clip),
          kLongestClipSeconds);
  std::ranges::for_each(warnings, print_warning);

  Scheduler scheduler;
  if (!settings.transcript && !settings.vector_only) {
    sample.transcript =
        transcribe_to_text(scheduler, load_as<LoadedRecognizer>(recognizer_beside(*model, settings), load_context()),
                           AudioInput::from_samples(sample.clip, 1, reading.rate, {}), {}, print_warning);
    require(!sample.transcript.empty(), "{}: expected speech to clone a voice from, heard no words",
            display_name(clip));
  }
  Task<ClonedVoice> cloning = start_cloning(scheduler, model, std::move(sample));
  return await_result(cloning, print_warning).value();
}

SpeechOptions choose_voice(const std::shared_ptr<LoadedSpeechModel>& model, const VoiceSettings& settings) {
  SpeechOptions options = settings.speech;
  const std::string name = options.voice.preset;
  if (find_voice(*model, name, VoiceFiles::allowed, options.voice)) {
    require_usage(!settings.clone.needs_clip(), "--transcript and --vector-only need --voice CLIP");
    return options;
  }
  if (std::error_code absent; !std::filesystem::exists(name, absent) || name.ends_with(kVoiceExtension)) {
    refuse_voice(*model, name);
  }
  options.voice.clone = std::make_shared<const ClonedVoice>(clone_voice(model, name, settings.clone));
  return options;
}

}  // namespace myna::cli
