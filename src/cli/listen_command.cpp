#include <unistd.h>

#include <thread>

#include "asr/edits/text_edits.h"
#include "asr/output/fields.h"
#include "asr/output/writers.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/live_audio.h"
#include "cli/signals.h"
#include "cli/speaker_flags.h"
#include "cli/terminal.h"
#include "media/microphone.h"
#include "runtime/jobs/captioning.h"

namespace myna::cli {
namespace {

struct Arguments {
  LiveInputSettings input;
  bool list_microphones = false;
  bool json = false;
  ModelSpec model{.role = ModelRole::transcription};
  TranscribeOptions transcribe;
  LiveOptions live;
  TextEdits edits;
  SpeakerRequest speakers;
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
    const std::string label = label_prefix(speaker_label(segment.speaker, segment.speaker_name));
    print_result(json ? committed_json_line(segment) : label + trimmed_line(segment.text) + '\n');
  }
  if (!update.tentative) return;
  if (json) {
    print_result(tentative_json_line(*update.tentative));
  } else {
    show_status(trimmed_line(*update.tentative));
  }
}

// Audio that comes faster than it is captioned, as a file on standard input does, waits in its source.
void pass_on(const LiveAudio::Source& source, SampleFeed& feed, const Task<LiveUpdate>& task,
             const std::stop_token& abandoned) {
  constexpr std::size_t kMostWaitingChunks = 256;
  for (auto samples = source.read(); !abandoned.stop_requested(); samples = source.read()) {
    for (const std::string& warning : source.take_warnings()) print_warning(warning);
    if (samples.empty()) break;
    feed.push({samples.begin(), samples.end()});
    task.wake();
    while (feed.size() > kMostWaitingChunks && !abandoned.stop_requested())
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

int listen(Arguments& arguments) {
  if (arguments.list_microphones) return list_microphones();
  if (!arguments.json && isatty(STDERR_FILENO) == 0) arguments.live.guess_interval = 0;  // Nobody would see them.

  LiveInput input(arguments.input);
  const auto model = load_recognizer_for(arguments.speakers, arguments.model);
  Scheduler scheduler;
  const auto feed = std::make_shared<SampleFeed>();
  Task<LiveUpdate> task =
      start_captioning(scheduler, model, arguments.transcribe, arguments.live, arguments.speakers, feed);

  // Whether the source ends, fails or is interrupted, the last phrase is finished.
  const LiveAudio::Source source = input.open();
  const InterruptScope stop_on_interrupt(source.stop);
  std::exception_ptr failure;
  const std::jthread reader([&](const std::stop_token& abandoned) {
    const std::stop_callback stop_reading(abandoned, source.stop);
    try {
      pass_on(source, *feed, task, abandoned);
    } catch (...) {
      failure = std::current_exception();
    }
    feed->close();
    task.wake();
  });
  while (auto update = await_result(task, print_warning)) {
    arguments.edits.apply(update->committed);
    show(*update, arguments.json);
  }
  clear_status();
  if (failure) std::rethrow_exception(failure);
  return kSuccess;
}

FlagGroup live_flags(Arguments& arguments) {
  return {"Listening",
          {microphone_flag(arguments.input),
           {"--list-microphones", "", "List them and stop", turn_on(arguments.list_microphones)},
           raw_flag(arguments.input.audio),
           {"--json", "", "Print tentative and committed text as lines of JSON", turn_on(arguments.json)}},
          bind_options(arguments.live, kLiveFields)};
}

}  // namespace

Command listen_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "listen",
      .summary = "Caption the microphone or a stream as it arrives",
      .examples =
          "Examples:\n"
          "  myna listen -m base -l en\n"
          "  arecord -f S16_LE -r 16000 -t raw | myna listen --raw s16le:16000 --json",
      .operands = Operands{.name = "STREAM",
                           .help = "A named pipe, or - [standard input if it is piped, else the microphone]",
                           .set = name_into(arguments->input.stream)},
      .groups = {transcription_model_flags(arguments->model),
                 live_flags(*arguments),
                 {"Text", bind_options(arguments->edits, kTextEditFields).only({"replace"})},
                 speaker_flags(arguments->speakers, arguments->model, kVoiceCountFields),
                 {"Transcription", transcribe_options(arguments->transcribe).without({"carry_prompt", "max_context"})}},
      .run = [arguments] { return listen(*arguments); }};
}

}  // namespace myna::cli
