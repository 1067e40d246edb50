// Prints what `myna transcribe` would of raw samples, on a machine that cannot build that.

#include <fmt/format.h>

#include "asr/load.h"
#include "asr/vad/silero.h"
#include "ops/device.h"
#include "transcription.h"

int main(int count, char** arguments) try {
  using namespace myna;
  require(count == 4, "usage: transcribe_samples DEVICE MODEL SAMPLES");
  const Device device = choose_device(arguments[1]);
  const auto ops = make_ops(device, 0);
  const auto model = load_recognizer(*ops, arguments[2], default_precision(device));
  const SileroVad vad(*ops, default_vad_file());
  Transcriber transcriber(*ops, *model, &vad);
  for (const Segment& segment : bench::transcribe(transcriber, bench::read_samples(arguments[3]), {}))
    fmt::print("{}\n", segment.text);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
