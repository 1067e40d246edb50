#include "cli/speech/speech_engine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "asr/transcriber.h"
#include "cli/inputs.h"
#include "cli/llm/text_files.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"
#include "core/ascii.h"
#include "hub/model_names.h"
#include "media/mono_resampler.h"
#include "runtime/voices.h"
#include "text/utf8.h"
#include "tts/load.h"
#include "tts/reference_clip.h"
#include "tts/voice_file.h"
#include "tts/voice_store.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

std::string list_for_message(std::vector<std::string> names) {
  constexpr std::size_t kMost = 12;
  if (names.size() > kMost) {
    names.resize(kMost);
    names.emplace_back("and more that `myna voices -m MODEL` lists");
  }
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

void require_cloning(const SpeechEngine& engine) {
  require(engine.model->abilities().clones, "{} cannot speak in a cloned voice; try -m qwen3-tts-0.6b-base",
          engine.name);
}

}  // namespace

FlagGroup speech_model_flags(EngineSettings& settings, std::string_view default_model) {
  settings.model.clear();
  return {"Model",
          {{"-m,--model", "MODEL", fmt::format("A Piper voice or Qwen3-TTS, by name or path [{}]", default_model),
            name_into(settings.model)},
           device_flag(settings),
           precision_flag(settings, /*with_int4=*/true),
           threads_flag(settings)}};
}

FlagGroup voice_flags(VoiceSettings& settings) {
  VoiceOptions& voice = settings.speech.voice;
  const auto set_seed = [&settings](const std::string& text) {
    settings.speech.seed = parse_integer(text, 0, std::numeric_limits<int>::max());
  };
  const auto set_language = [&voice](const std::string& text) {
    voice.language = lower_case(text) == "auto" ? "" : lower_case(text);
  };
  return {"Voice",
          {{"--voice", "NAME|CLIP", "A preset, a saved voice, or a recording to clone", name_into(settings.voice)},
           {"-l,--language", "L", "A code or English name [auto]", set_language},
           {"--instruct", "TEXT", "Describe the voice or the delivery", text_into(voice.instruction)},
           {"--speed", "X", "From 0.25 to 4 [1]", number_into(voice.speed, 0.25, 4)},
           {"--seed", "N", "Another seed gives another reading [0]", set_seed}}};
}

FlagGroup clone_flags(CloneSettings& settings) {
  return {"Cloning",
          {{"--transcript", "TEXT", "What the clip says [Whisper hears it]", text_into(settings.transcript)},
           {"--vector-only", "", "Use no transcript: quicker, but less alike", turn_on(settings.vector_only)},
           {"--asr", "MODEL", fmt::format("The Whisper model that listens [{}]", settings.whisper),
            name_into(settings.whisper)}}};
}

SpeechEngine::SpeechEngine(const EngineSettings& settings)
    : device(device_of(settings)),
      ops(make_ops(settings)),
      name(settings.model.empty() ? default_speech_model(device) : settings.model),
      model(load_speech_model(*ops, resolve_model(ModelRole::speech, name, hub_settings()), precision_of(settings))) {}

ClonedVoice SpeechEngine::clone(const fs::path& clip, const CloneSettings& settings) const {
  require_usage(!settings.vector_only || !settings.transcript, "--transcript and --vector-only conflict");
  require_cloning(*this);
  const int rate = model->abilities().sample_rate;
  AudioReader reader = open_audio(clip, {.rate = rate, .duration = kLongestVoiceRecording});
  const std::vector<float> recording = read_all(reader);
  for (const std::string& warning : reader.take_warnings()) print_warning(warning);

  const std::string file = display_name(clip);
  const ReferenceClip reference = blaming(file, [&] { return choose_reference_clip(recording, rate); });
  if (reference.was_cut) {
    require(!settings.transcript,
            "{}: expected at most {} s of speech with --transcript; shorten it, or leave that out", file,
            kLongestClipSeconds);
    print_warning(fmt::format("{}: using only its first {} s of speech", file, reference.samples.size() / rate));
  }
  std::string transcript(trim(settings.transcript.value_or("")));
  if (!settings.transcript && !settings.vector_only) {
    transcript = ClipTranscriber(*this, settings.whisper, /*language=*/"").hear(reference.samples, rate);
    require(!transcript.empty(), "{}: expected speech to clone a voice from, heard no words", file);
  }
  return model->clone(*ops, reference.samples, transcript);
}

SpeechOptions SpeechEngine::options_for(const VoiceSettings& settings) const {
  const std::vector<std::string>& presets = model->abilities().presets;
  const std::string& wanted = settings.voice;
  const VoiceStore store;
  std::error_code absent;
  const bool is_preset = wanted.empty() || std::ranges::count(presets, lower_case(wanted), lower_case) > 0;
  const bool is_stored = store.contains(wanted) || fs::path(wanted).extension() == kVoiceExtension;
  const bool is_clip = !is_preset && !is_stored && fs::exists(wanted, absent);
  require(is_preset || is_stored || is_clip, "expected a voice of {} ({}), a saved voice ({}) or a file, found \"{}\"",
          name, list_for_message(presets), list_for_message(store.names()), wanted);
  require_usage(is_clip || !settings.clone.needs_clip(), "--transcript and --vector-only need --voice CLIP");

  SpeechOptions options = settings.speech;
  if (is_preset) {
    if (!wanted.empty()) options.voice.preset = *std::ranges::find(presets, lower_case(wanted), lower_case);
    return options;
  }
  require_cloning(*this);
  options.voice.clone = std::make_shared<ClonedVoice>(
      is_clip ? clone(wanted, settings.clone)
              : read_voice_file(store.contains(wanted) ? store.path_of(wanted) : fs::path(wanted)));
  return options;
}

ClipTranscriber::ClipTranscriber(const SpeechEngine& engine, const std::string& whisper, std::string language)
    : ops_(*engine.ops),
      whisper_(ops_, resolve_model(ModelRole::transcription, whisper, hub_settings()),
               default_precision(engine.device)),
      vad_(load_vad(ops_, {})),
      language_(std::move(language)) {}

std::string ClipTranscriber::hear(std::span<const float> samples, int rate) const {
  TranscribeOptions options;
  if (!language_.empty()) options.languages = {language_};
  Transcriber transcriber(ops_, whisper_, vad_.get());
  const std::shared_ptr<Recording> recording = transcriber.open(options);
  MonoResampler resampler(rate, kSpeechRate);
  recording->push(resampler.convert(samples));
  recording->push(resampler.flush());
  recording->finish();
  while (!recording->done()) transcriber.step();
  std::string text;
  for (const Segment& segment : recording->take_segments()) text += segment.text;
  return std::string(trim(text));
}

}  // namespace myna::cli
