#include "asr/output/fields.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/speech/check_passage.h"
#include "cli/speech/voice_choice.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "hub/model_names.h"
#include "runtime/jobs/speech.h"
#include "runtime/jobs/transcription.h"
#include "runtime/loaded_models.h"
#include "text/word_errors.h"
#include "tts/piece_splitter.h"
#include "tts/presets.h"
#include "tts/voice_file.h"
#include "tts/voice_store.h"

namespace myna::cli {
namespace {

// The default model and those in the cache, each followed by its presets.
std::string model_lines() {
  const std::string usual(default_model(ModelRole::speech));
  std::string lines;
  bool has_usual = false;
  for (const CachedModel& model : cached_models(hub_settings())) {
    if (model.kind != ModelRole::speech) continue;
    const std::string name = one_line(model.short_name.empty() ? model.name : model.short_name);
    has_usual |= name == usual;
    try {
      const std::vector<std::string> presets = presets_at(model.path);
      lines += name + "\tmodel\n";
      for (const std::string& preset : presets) lines += fmt::format("{}\tpreset\t{}\n", one_line(preset), name);
    } catch (const Error& error) {
      print_warning(fmt::format("{} cannot be used: {}", name, error.what()));
    }
  }
  return has_usual ? lines : usual + "\tmodel\n" + lines;
}

std::string preset_lines(const ModelSpec& spec) {
  const auto model = load_as<LoadedSpeechModel>(spec, load_context());
  std::string lines;
  for (const std::string& preset : model->model->abilities().presets) lines += one_line(preset) + "\tpreset\n";
  return lines.empty() && !model->model->abilities().clones ? one_line(spec.name) + "\tmodel\n" : lines;
}

int list_voices(const ModelSpec& spec) {
  std::string lines = spec.name.empty() ? model_lines() : preset_lines(spec);
  for (const std::string& name : VoiceStore().names()) lines += name + "\tsaved\n";
  print_result(lines);
  if (lines.empty()) {
    print_note("This model clones a voice. Give it a recording with --voice, or see `myna voices save --help`.\n");
  } else if (output_is_terminal()) {
    print_note(
        "Choose a model with -m, and a preset or a saved voice with --voice. `myna models --help` names more.\n");
  }
  return kSuccess;
}

Command list_command() {
  const auto spec = std::make_shared<ModelSpec>(ModelSpec{.role = ModelRole::speech});
  return {.name = "list",
          .summary = "List the models at hand, their presets and the saved voices; or with -m one model's",
          .groups = {{"Model",
                      {{"-m,--model", "MODEL", "A Piper voice, Kokoro or Qwen3-TTS, by name or path",
                        name_into(spec->name)}},
                      device_options(*spec)}},
          .run = [spec] { return list_voices(*spec); }};
}

struct SaveArguments {
  std::vector<std::string> operands;
  bool replaces = false;
  ModelSpec model{.role = ModelRole::speech, .name = kCloningModel};
  CloneSettings clone;
};

int save_voice(const SaveArguments& arguments) {
  require_usage(arguments.operands.size() == 2, "expected NAME and CLIP");
  const std::string& name = arguments.operands[0];
  const std::filesystem::path clip = arguments.operands[1];
  const VoiceStore store;
  const std::filesystem::path path = store.path_of(name);
  require(arguments.replaces || !store.contains(name), "the voice \"{}\" exists; --force replaces it", name);
  const bool is_cloned = clip.extension() == kVoiceExtension;
  require_usage(!is_cloned || !arguments.clone.needs_clip(),
                "--transcript and --vector-only need a clip, not a voice file");
  store.save(name, is_cloned ? read_voice_file(clip)
                             : clone_voice(load_as<LoadedSpeechModel>(arguments.model, load_context()), clip,
                                           arguments.clone));
  print_result(path.string() + '\n');
  return kSuccess;
}

Command save_command() {
  const auto arguments = std::make_shared<SaveArguments>();
  return {.name = "save",
          .summary = "Clone a voice from a recording, keep it under a name, and print where",
          .examples = "Example:\n  myna voices save me me.wav",
          .operands = Operands{.name = "NAME CLIP",
                               .help = "A name, and some seconds of speech or a .voice file",
                               .required = true,
                               .many = true,
                               .set = append_to(arguments->operands)},
          .groups = {{"Options", {{"--force", "", "Replace a voice of that name", turn_on(arguments->replaces)}}},
                     speech_model_flags(arguments->model),
                     clone_flags(arguments->clone)},
          .run = [arguments] { return save_voice(*arguments); }};
}

Command remove_command() {
  const auto name = std::make_shared<std::string>();
  return {.name = "remove",
          .summary = "Delete a saved voice",
          .operands = Operands{.name = "NAME", .help = "The voice", .required = true, .set = text_into(*name)},
          .run = [name] {
            VoiceStore().remove(*name);
            print_result(fmt::format("Removed {}\n", *name));
            return kSuccess;
          }};
}

struct CheckArguments {
  std::filesystem::path file;
  std::optional<double> most_errors;  // Per cent.
  ModelSpec model{.role = ModelRole::speech};
  VoiceSettings voice;
};

std::vector<std::string> sentences_of(std::string_view text) {
  PieceSplitter splitter;
  splitter.push(text);
  splitter.finish();
  std::vector<std::string> sentences;
  while (const std::optional<SpeechPiece> piece = splitter.take()) {
    if (!piece->spoken.empty()) sentences.push_back(piece->spoken);
  }
  require(!sentences.empty(), "expected text to speak, found nothing that can be pronounced");
  return sentences;
}

std::vector<float> say(Task<SpeechUpdate> task) {
  std::vector<float> samples;
  while (const auto made = await_result(task, print_warning))
    std::ranges::copy(made->samples, std::back_inserter(samples));
  return samples;
}

// Each sentence is heard alone, so that Whisper cannot guess it from the others.
int check_voice(const CheckArguments& arguments) {
  const bool is_built_in = arguments.file.empty();
  const auto sentences = sentences_of(is_built_in ? std::string(kCheckPassage) : read_text(arguments.file));
  const auto model = load_as<LoadedSpeechModel>(arguments.model, load_context());
  SpeechOptions options = choose_voice(model, arguments.voice);
  options.voice.is_live = false;
  const auto recognizer = load_as<LoadedRecognizer>(recognizer_beside(*model, arguments.voice.clone), load_context());
  TranscribeOptions hearing;
  if (is_built_in || !options.voice.language.empty()) hearing.languages = {is_built_in ? "en" : options.voice.language};
  Scheduler scheduler;

  WordErrors total;
  for (std::size_t i = 0; i < sentences.size(); ++i) {
    show_progress("Checking", static_cast<double>(i) / static_cast<double>(sentences.size()), "");
    const std::vector<float> samples = say(start_speech(scheduler, model, options, sentences[i]));
    AudioInput speech = AudioInput::from_samples(samples, 1, model->model->abilities().sample_rate, {});
    const std::string heard = transcribe_to_text(scheduler, recognizer, std::move(speech), hearing, print_warning);
    const WordErrors errors = count_word_errors(sentences[i], heard);
    if (errors.errors() > 0) print_result(fmt::format("said:  {}\nheard: {}\n\n", sentences[i], one_line(heard)));
    total += errors;
  }
  print_result(
      fmt::format("Word error rate: {:.1f}% ({} of {} words)\n", 100 * total.rate(), total.errors(), total.words));
  if (arguments.most_errors) {
    require(100 * total.rate() <= *arguments.most_errors, "expected at most {}% word errors", *arguments.most_errors);
  }
  return kSuccess;
}

Command check_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  return {.name = "check",
          .summary = "Speak a passage, transcribe it, and print the word error rate",
          .examples = "Example:\n  myna voices check -m en_GB-cori-high",
          .groups = {{"Options",
                      {{"-f,--file", "FILE", "The passage [20 English sentences]", name_into(arguments->file)},
                       {"--max-wer", "PERCENT", "Fail above this rate", number_into(arguments->most_errors, 0, 100)}}},
                     speech_model_flags(arguments->model),
                     voice_flags(arguments->voice),
                     clone_flags(arguments->voice.clone)},
          .run = [arguments] { return check_voice(*arguments); }};
}

}  // namespace

Command voices_command() {
  Command voices = list_command();
  voices.name = "voices";
  voices.summary = "List, save, remove and check voices";
  voices.subcommands = {list_command(), save_command(), remove_command(), check_command()};
  return voices;
}

}  // namespace myna::cli
