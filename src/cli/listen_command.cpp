#include <unistd.h>

#include "asr/live_captioner.h"
#include "asr/output/fields.h"
#include "asr/output/writers.h"
#include "cli/commands.h"
#include "cli/live_audio.h"
#include "cli/signals.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"
#include "media/microphone.h"

namespace myna::cli {
namespace {

struct Arguments {
  LiveInputSettings input;
  bool list_microphones = false;
  bool json = false;
  EngineSettings engine;
  TranscribeOptions transcribe;
  LiveOptions live;
};

int list_microphones() {
  const std::vector<SoundDevice> devices = input_devices();
  require(!devices.empty(), "no microphone was found");
  for (const SoundDevice& device : devices) {
    print_result(fmt::format("{}\t{}{}\n", device.index, one_line(device.name), device.is_default ? " (default)" : ""));
  }
  return kSuccess;
}

void show(const LiveUpdate& update, bool json) {
  for (const Segment& segment : update.committed) {
    print_result(json ? committed_json_line(segment) : trimmed_line(segment.text) + '\n');
  }
  if (!update.tentative) return;
  if (json) {
    print_result(tentative_json_line(*update.tentative));
  } else {
    show_status(trimmed_line(*update.tentative));
  }
}

// Until the source ends or is interrupted. Either way the last phrase is finished.
void caption(LiveCaptioner& captioner, const LiveAudio::Source& source, bool json) {
  LiveAudio audio(source);
  const InterruptScope stop_on_interrupt(source.stop);
  LiveAudio::Arrival last;
  std::size_t backlog = 0;  // Samples pushed since the captioner was last idle.
  while (true) {
    if (!last.ended && backlog < LiveAudio::kMaxWaiting) {
      last = audio.take();
      for (const std::string& warning : last.warnings) print_warning(warning);
      captioner.push(last.samples);
      backlog += last.samples.size();
      if (last.ended) captioner.finish();
    }
    const bool worked = captioner.step();
    show(captioner.take_update(), json);
    for (const std::string& warning : captioner.take_warnings()) print_warning(warning);
    if (worked) continue;
    if (last.ended) break;
    backlog = 0;
    audio.wait();
  }
  clear_status();
  if (last.error) std::rethrow_exception(last.error);
}

int listen(Arguments& arguments) {
  if (arguments.list_microphones) return list_microphones();
  if (!arguments.json && isatty(STDERR_FILENO) == 0) arguments.live.tentative_interval = 0;  // Nobody would see them.

  LiveInput input(arguments.input);
  const Engine engine(arguments.engine, true);
  LiveCaptioner captioner(*engine.ops, engine.whisper, *engine.vad, arguments.transcribe, arguments.live);
  caption(captioner, input.open(), arguments.json);
  return kSuccess;
}

FlagGroup live_flags(Arguments& arguments) {
  LiveOptions& live = arguments.live;
  return {"Listening",
          {{"--microphone", "NAME", "Its number, or a part of its name [the default one]",
            text_into(arguments.input.microphone)},
           {"--list-microphones", "", "List them and stop", turn_on(arguments.list_microphones)},
           raw_flag(arguments.input.audio),
           {"--json", "", "Print tentative and committed text as lines of JSON", turn_on(arguments.json)},
           {"--word-timestamps", "", "Time each committed word, in JSON", turn_on(arguments.transcribe.word_times)},
           {"--pause", "SECONDS", fmt::format("Silence that ends a phrase [{}]", live.phrase_pause),
            number_into(live.phrase_pause, 0.1, 10)},
           {"--vad-threshold", "P",
            fmt::format("Speech starts at this probability [{}]", arguments.transcribe.vad->threshold),
            number_into(arguments.transcribe.vad->threshold, 0, 1)},
           {"--vad-model", "MODEL", "A Silero file or Hugging Face name [built in]",
            name_into(arguments.engine.vad_model)}}};
}

}  // namespace

Command listen_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "listen",
          .summary = "Caption the microphone or a stream as it arrives",
          .examples =
              "Examples:\n"
              "  myna listen -m base -l en\n"
              "  arecord -f S16_LE -r 16000 -t raw | myna listen --raw s16le:16000 --json",
          .operands = Operands{.name = "STREAM",
                               .help = "A named pipe, or - [standard input if it is piped, else the microphone]",
                               .set = name_into(arguments->input.stream)},
          .groups = {model_flags(arguments->engine), live_flags(*arguments), steering_flags(arguments->transcribe),
                     search_flags(arguments->transcribe.search)},
          .run = [arguments] { return listen(*arguments); }};
}

}  // namespace myna::cli
