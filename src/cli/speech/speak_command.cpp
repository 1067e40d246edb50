#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "audiobook/subtitles.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/speech/audio_output.h"
#include "cli/speech/audiobook_output.h"
#include "cli/speech/print_text.h"
#include "cli/speech/speaking_progress.h"
#include "cli/speech/text_input.h"
#include "cli/speech/voice_choice.h"
#include "cli/terminal.h"
#include "core/ascii.h"
#include "runtime/jobs/speech.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::optional<std::string> text;
  fs::path file;
  DocumentOptions reading;
  ModelSpec model{.role = ModelRole::speech};
  VoiceSettings voice;
  OutputSettings output;
  BookSettings book;
  SubtitleOptions subtitles;
  bool prints_text = false;
};

// The file is not read instead, since a script that says what others send it must not give files away.
void refuse_file_name(const std::string& text) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".txt", ".md", ".markdown", ".html", ".htm", ".xhtml", ".epub", ".ssml", ".pdf", ".docx"});
  const fs::path path = text;
  std::error_code absent;
  const bool is_file = (path.has_extension() || path.has_parent_path()) && is_regular_file(path, absent);
  const bool is_like_one = text.find_first_of(" \n:") == std::string::npos &&
                           std::ranges::count(kExtensions, lower_case(path.extension().string())) > 0;
  require_usage(!is_file && !is_like_one, R"("{0}" names a file; read it with -f "{0}")", text);
}

TextInput open_text(const Arguments& arguments) {
  require_usage(arguments.text.has_value() == arguments.file.empty(), "expected either TEXT or -f FILE");
  if (!arguments.text || arguments.text == "-") {
    return TextInput::open(arguments.text ? "-" : arguments.file, arguments.reading);
  }
  refuse_file_name(*arguments.text);
  require_usage(arguments.reading.encoding.empty(), "--encoding needs -f FILE");
  return TextInput::from_argument(*arguments.text, arguments.reading);
}

void check_outputs(const Arguments& arguments) {
  check_output(arguments.output);
  require_usage(arguments.book.is_empty() || is_audiobook(arguments.output),
                "--title, --author and --cover need -o FILE.m4b");
  const fs::path& subtitles = arguments.subtitles.path;
  for (const OutputSettings& output : {arguments.output, OutputSettings{.path = subtitles}}) {
    require_kept(output, arguments.text == "-" ? "-" : arguments.file, "text");
    require_kept(output, arguments.voice.speech.voice.preset, "voice");
    require_kept(output, arguments.book.cover, "cover");
  }
  if (subtitles.empty() || arguments.output.path.empty()) return;
  require_usage(weakly_canonical(absolute(subtitles)) != weakly_canonical(absolute(arguments.output.path)),
                "--subtitles and -o name one file");
}

// Says the text as it arrives, and passes the sound on as it is made.
void stream_speech(const Arguments& arguments, TextInput& source) {
  std::optional<SubtitleFile> subtitles;
  if (!arguments.subtitles.path.empty()) subtitles.emplace(arguments.subtitles);
  const auto model = load_as<LoadedSpeechModel>(arguments.model, load_context());
  const int rate = model->model->abilities().sample_rate;
  const std::unique_ptr<AudioOutput> output = open_output(arguments.output, rate);
  SpeechOptions options = choose_voice(model, arguments.voice);
  options.voice.is_live = is_live(arguments.output);
  options.markup &= source.is_raw();

  Scheduler scheduler;
  const auto feed = std::make_shared<TextChannel>();
  Task<SpeechUpdate> task = start_speech(scheduler, model, options, feed);
  const SpeakingProgress progress;
  LineTimer timer(rate);
  double bytes = 0, seconds = 0;
  const auto warn = [](std::string_view line) {
    require(line != kNothingToPronounce, "expected text to speak, found nothing that can be pronounced");
    print_warning(line);
  };
  while (const auto made = await_result(task, warn)) {
    if (!made->samples.empty()) output->write(made->samples);
    if (subtitles) {
      timer.add(*made);
      subtitles->add(timer.take_finished());
    }
    bytes += static_cast<double>(made->text.size());
    seconds += static_cast<double>(made->samples.size()) / rate;
    // A pipe gets no bar, since someone may be typing.
    if (seconds > 0 && source.size()) progress.show(bytes / static_cast<double>(*source.size()), seconds);
    if (!made->wants_text) continue;
    const std::optional<std::string> text = source.read();
    text ? feed->push(*text) : feed->close();
    task.wake();
  }
  output->finish();
  if (!subtitles) return;
  subtitles->add(timer.take_all());
  subtitles->finish(seconds);
}

int speak(const Arguments& arguments) {
  check_outputs(arguments);
  TextInput source = open_text(arguments);
  if (arguments.prints_text) {
    print_text(source, arguments.model, arguments.voice);
  } else if (is_audiobook(arguments.output)) {
    Document book = source.take_document();
    apply_book_settings(arguments.book, arguments.output, book.details);
    auto model = load_as<LoadedSpeechModel>(arguments.model, load_context());
    const SpeechOptions speech = choose_voice(model, arguments.voice);
    speak_audiobook(book, std::move(model), speech, arguments.output, arguments.subtitles);
  } else {
    stream_speech(arguments, source);
  }
  clear_status();
  return kSuccess;
}

FlagGroup subtitle_flags(SubtitleOptions& subtitles) {
  return {
      "Subtitles",
      {{"--subtitles", "FILE", "Also write the text, timed to the speech: .srt, .vtt, .lrc, .ass, .ttml, .tsv or .csv",
        name_into(subtitles.path)}},
      bind_options(subtitles.layout, kCueFields).without({"bind_articles"})};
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
              "  myna speak -f book.epub -o book.m4b --subtitles book.srt\n"
              "  myna speak \"Hello there.\" -m qwen3-tts-0.6b-base --voice me.wav -o hello.wav",
          .operands = Operands{.name = "TEXT", .help = "What to say", .many = true, .set = add_words},
          .groups = {{"Text",
                      {{"-f,--file", "FILE", "Text, Markdown, HTML or EPUB; or - for standard input as it arrives",
                        name_into(arguments->file)},
                       {"--print-text", "", "Print the words that would be said, and make no sound",
                        turn_on(arguments->prints_text)}},
                      bind_options(arguments->reading, kDocumentFields)},
                     speech_model_flags(arguments->model),
                     voice_flags(arguments->voice),
                     clone_flags(arguments->voice.clone),
                     output_flags(arguments->output),
                     book_flags(arguments->book),
                     subtitle_flags(arguments->subtitles)},
          .run = [arguments] { return speak(*arguments); }};
}

}  // namespace myna::cli
