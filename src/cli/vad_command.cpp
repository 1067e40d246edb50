#include "asr/vad/speech_detector.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"

namespace myna::cli {
namespace {

struct Arguments {
  std::filesystem::path input;
  bool json = false;
  EngineSettings engine{.device = "cpu"};
  AudioReaderOptions audio;
  VadOptions vad;
};

void print_spans(const std::vector<SampleSpan>& spans, const Arguments& arguments) {
  for (const SampleSpan& span : spans) {
    const double start = arguments.audio.offset + static_cast<double>(span.begin) / kSpeechRate;
    const double end = arguments.audio.offset + static_cast<double>(span.end) / kSpeechRate;
    print_result(arguments.json ? fmt::format("{{\"start\":{:.3f},\"end\":{:.3f}}}\n", start, end)
                                : fmt::format("{:.3f}\t{:.3f}\n", start, end));
  }
}

int detect_speech(const Arguments& arguments) {
  std::future<AudioReader> opening = open_audio_early(arguments.input, arguments.audio);
  const std::unique_ptr<Ops> ops = make_ops(arguments.engine);
  const std::unique_ptr<SileroVad> vad = load_vad(*ops, arguments.engine);
  SpeechDetector detector(*ops, *vad, arguments.vad);

  AudioReader reader = opening.get();
  for (AudioChunk chunk = reader.read(); !chunk.empty(); chunk = reader.read()) {
    detector.push(chunk.channel(0));
    print_spans(detector.take_spans(), arguments);
  }
  detector.finish();
  print_spans(detector.take_spans(), arguments);
  for (const std::string& warning : reader.take_warnings()) print_warning(warning);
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
                       threads_flag(arguments->engine)}},
                     range_flags(arguments->audio),
                     vad_flags(arguments->vad, arguments->engine, "--")},
          .run = [arguments] { return detect_speech(*arguments); }};
}

}  // namespace myna::cli
