#include "cli/quantize/calibration_flags.h"

#include <algorithm>
#include <array>

#include "cli/loading.h"
#include "cli/quantize/calibration_data.h"
#include "cli/quantize/sizes.h"

namespace myna::cli {
namespace {

std::int64_t bytes_at(double bits, const SourceModel& model) {
  double values = 0;
  for (const SourceTensor& tensor : model.tensors) values += static_cast<double>(tensor.size());
  return static_cast<std::int64_t>(values * bits / 8);
}

}  // namespace

Flag chunks_flag(WorkloadOptions& options) {
  return {"--chunks", "N", "Run at most N chunks of text or 30 s windows of audio, evenly spaced [128]",
          integer_into(options.max_samples, 1)};
}

FlagGroup calibration_flags(CalibrationSettings& settings, QuantizeOptions& options) {
  return {"Calibration",
          {{"--calibrate", "FILE", "Text, or for Whisper audio or a folder, to round for; may be repeated",
            append_to(settings.data)},
           chunks_flag(options.calibration.workload),
           {"--no-feedback", "", "Use only importances, which is faster and loses more",
            turn_off(options.calibration.feedback)},
           {"--target-size", "SIZE", "Choose each tensor's type so that the file is at most this large, as in 4.5GB",
            [&options](const std::string& text) { options.target_bytes = parse_size(text); }},
           {"--bits", "N", "The same, in bits of the file for each weight", number_into(settings.bits, 1, 32)}}};
}

void apply_calibration(const CalibrationSettings& settings, const SourceModel& model,
                       const std::filesystem::path& output, QuantizeOptions& options) {
  require_usage(settings.data.empty() || options.importance_matrix.empty(), "--calibrate and --imatrix conflict");
  require_usage(!options.target_bytes || !settings.bits, "--target-size and --bits conflict");
  if (settings.bits) options.target_bytes = bytes_at(*settings.bits, model);
  require_usage(!options.target_bytes || (!options.pure && container_of(output) == Container::gguf),
                "a target size needs a mix of types, which --pure and .bin files rule out");
  if (settings.data.empty()) return;
  options.calibration.read_data = [&] { return read_calibration_data(settings.data, model); };
}

}  // namespace myna::cli
