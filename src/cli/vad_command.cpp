#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "runtime/jobs/detection.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

struct Arguments {
  std::filesystem::path input;
  bool json = false;
  ModelSpec model{.role = ModelRole::vad};
  AudioReaderOptions audio;
  VadOptions vad;
};

int detect_speech(const Arguments& arguments) {
  std::future<AudioInput> opening = open_early(open_recording, arguments.input, arguments.audio);
  const auto vad = load_as<LoadedVad>(arguments.model, load_context());
  Scheduler scheduler;
  AudioTask<DetectionUpdate> detection = start_detection(scheduler, vad, opening.get(), arguments.vad);
  while (const auto update = await_result(detection, print_warning)) {
    for (const auto [start, end] : update->spans) {
      print_result(arguments.json ? fmt::format("{{\"start\":{:.3f},\"end\":{:.3f}}}\n", start, end)
                                  : fmt::format("{:.3f}\t{:.3f}\n", start, end));
    }
  }
  return kSuccess;
}

}  // namespace

Command vad_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "vad",
          .summary = "Print where the speech is: a start and an end in seconds on each line",
          .examples = "Example:\n  myna vad talk.mp3 --min-silence 0.5",
          .operands = Operands{.name = "FILE",
                               .help = "Audio or video, or - for standard input",
                               .required = true,
                               .set = text_into(arguments->input)},
          .groups = {{"Options",
                      {{"--json", "", "Print each span as a line of JSON", turn_on(arguments->json)},
                       model_flag(arguments->model, "A Silero file or Hugging Face name")},
                      device_options(arguments->model).only({"threads"})},
                     audio_flags(arguments->audio),
                     {"Speech detection", bind_options(arguments->vad, kVadFields)}},
          .run = [arguments] { return detect_speech(*arguments); }};
}

}  // namespace myna::cli
