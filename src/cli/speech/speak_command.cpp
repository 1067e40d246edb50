#include "cli/commands.h"
#include "cli/speech/audio_output.h"
#include "cli/speech/speech_engine.h"
#include "cli/speech/text_input.h"
#include "cli/terminal.h"

namespace myna::cli {
namespace {

struct Arguments {
  std::optional<std::string> text;
  std::filesystem::path file;
  EngineSettings engine;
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
  require_kept(arguments.output, arguments.voice.voice, "voice");
  TextInput source = open_text(arguments);
  const SpeechEngine engine(arguments.engine);
  Synthesizer synthesizer(*engine.ops, *engine.model);
  const std::unique_ptr<AudioOutput> output = open_output(arguments.output, synthesizer.sample_rate());
  SpeechOptions options = engine.options_for(arguments.voice);
  options.voice.is_live = is_live(arguments.output);
  const std::shared_ptr<Utterance> utterance = synthesizer.open(options);

  std::size_t bytes = 0, samples = 0;
  while (!utterance->done()) {
    const bool is_idle = !synthesizer.step();
    const SpeechOutput made = utterance->take_output();
    if (!made.samples.empty()) output->write(made.samples);
    bytes += made.text.size();
    samples += made.samples.size();
    if (samples > 0) show_reading(bytes, source.size(), samples / synthesizer.sample_rate());
    if (!is_idle) continue;
    const std::optional<std::string> text = source.read();
    text ? utterance->push(*text) : utterance->finish();
  }
  require(samples > 0, "expected text to speak, found nothing that can be pronounced");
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
                        name_into(arguments->file)},
                       {"--eager", "", "Start at the first clause, not the first sentence",
                        turn_on(arguments->voice.speech.eager)}}},
                     speech_model_flags(arguments->engine),
                     voice_flags(arguments->voice),
                     clone_flags(arguments->voice.clone),
                     output_flags(arguments->output)},
          .run = [arguments] { return speak(*arguments); }};
}

}  // namespace myna::cli
