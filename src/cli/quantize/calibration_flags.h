#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "cli/flags.h"
#include "quantize/calibration/workload.h"
#include "quantize/model_writer.h"

namespace myna::cli {

struct CalibrationSettings {
  bool has_target() const { return target_bytes || bits; }

  std::vector<std::filesystem::path> data;
  WorkloadOptions workload;
  bool feedback = true;
  std::optional<ScaleSearch> search;
  std::optional<std::int64_t> target_bytes;
  std::optional<double> bits;
};

FlagGroup calibration_flags(CalibrationSettings& settings);

struct CalibrationSubject {
  std::filesystem::path path;
  std::vector<AdapterFile> adapters;
  const SourceModel& model;  // Made of those two.
  int threads = 1;
  bool has_fixed_types = false;
};

// Does what the flags ask. `types` starts as the mix's, and `rounding` with the importances of --imatrix, if any.
void calibrate(const CalibrationSettings& settings, const CalibrationSubject& subject, TensorTypes& types,
               Rounding& rounding);

}  // namespace myna::cli
