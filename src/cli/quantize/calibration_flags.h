#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cli/flags.h"
#include "quantize/quantization.h"

namespace myna::cli {

// What can become options only once the model is open.
struct CalibrationSettings {
  std::vector<std::filesystem::path> data;
  std::optional<double> bits;
};

Flag chunks_flag(WorkloadOptions& options);
FlagGroup calibration_flags(CalibrationSettings& settings, QuantizeOptions& options);

// `settings` and `model` outlive `options`. Flags that conflict are a usage error.
void apply_calibration(const CalibrationSettings& settings, const SourceModel& model,
                       const std::filesystem::path& output, QuantizeOptions& options);

}  // namespace myna::cli
