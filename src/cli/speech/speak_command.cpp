#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/speech/audio_output.h"
#include "cli/speech/text_input.h"
#include "cli/speech/voice_choice.h"
#include "cli/terminal.h"
#include "runtime/jobs/speech.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

struct Arguments {
  std::optional<std::string> text;
  std::filesystem::path file;
  ModelSpec model{.role = ModelRole::speech};
  VoiceSettings voice;
  OutputSettings output;
};

TextInput open_text(const Arguments& arguments) {
  require_usage(arguments.text.has_value() == arguments.file.empty(), "expected either TEXT or -f FILE");
  if (arguments.text == "-") return TextInput::open("-");
  return arguments.text ? TextInput(*arguments.text) : TextInput::open(arguments.file);
}

void show_reading(std::size_t bytes, std::optional<std::size_t> total, std::size_t seconds) {
  if (!total) return;  // Someone may be typing.
  show_progress("Speaking", static_cast<double>(bytes) / static_cast<double>(*total),
                fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60));
}

int speak(const Arguments& arguments) {
  check_output(arguments.output);
  require_kept(arguments.output, arguments.text == "-" ? "-" : arguments.file, "text");
  require_kept(arguments.output, arguments.voice.speech.voice.preset, "voice");
  TextInput source = open_text(arguments);
  const auto model = load_as<LoadedSpeechModel>(arguments.model, load_context());
  const int rate = model->model->abilities().sample_rate;
  const std::unique_ptr<AudioOutput> output = open_output(arguments.output, rate);
  SpeechOptions options = choose_voice(model, arguments.voice);
  options.voice.is_live = is_live(arguments.output);

  Scheduler scheduler;
  const auto feed = std::make_shared<TextChannel>();
  Task<SpeechUpdate> task = start_speech(scheduler, model, options, feed);
  std::size_t bytes = 0, samples = 0;
  const auto warn = [](std::string_view line) {
    require(line != kNothingToPronounce, "expected text to speak, found nothing that can be pronounced");
    print_warning(line);
  };
  while (const auto made = await_result(task, warn)) {
    if (!made->samples.empty()) output->write(made->samples);
    bytes += made->text.size();
    samples += made->samples.size();
    if (samples > 0) show_reading(bytes, source.size(), samples / rate);
    if (!made->wants_text) continue;
    const std::optional<std::string> text = source.read();
    text ? feed->push(*text) : feed->close();
    task.wake();
  }
  output->finish();
  clear_status();
  return kSuccess;
}

}  // namespace

Command speak_command() {
  const auto arguments = std::make_shared<Arguments>();
  const auto add_words = [&text = arguments->text](const std::string& words) {
    text = text ? *text + ' ' + words : words;
  };
  return {.name = "speak",
          .summary = "Read text aloud, or into an audio file",
          .examples =
              "Examples:\n"
              "  myna speak \"Hello there.\"\n"
              "  myna speak -f book.txt -m en_GB-cori-high -o book.mp3\n"
              "  myna speak \"Hello there.\" -m qwen3-tts-0.6b-base --voice me.wav -o hello.wav",
          .operands = Operands{.name = "TEXT", .help = "What to say", .many = true, .set = add_words},
          .groups = {{"Text",
                      {{"-f,--file", "FILE", "Read the text from here, or - for standard input as it arrives",
                        name_into(arguments->file)}}},
                     speech_model_flags(arguments->model),
                     voice_flags(arguments->voice),
                     clone_flags(arguments->voice.clone),
                     output_flags(arguments->output)},
          .run = [arguments] { return speak(*arguments); }};
}

}  // namespace myna::cli
