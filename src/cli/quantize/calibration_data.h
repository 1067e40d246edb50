#pragma once

#include <filesystem>
#include <span>

#include "quantize/calibration/workload.h"

namespace myna::cli {

// Text files for a model that reads text. For Whisper, recordings and folders of them.
CalibrationData read_calibration_data(std::span<const std::filesystem::path> files, const SourceModel& model);

}  // namespace myna::cli
