#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "ops/device.h"
#include "quantize/calibration/workload.h"
#include "quantize/model_writer.h"

namespace myna {

enum class QuantizeStage : std::uint8_t { calibrating, measuring_sensitivity, rounding, writing_codec, writing };

// Each stage runs from 0 to 1. An exception cancels the work, and the file at hand keeps what it held.
using QuantizeProgress = std::function<void(QuantizeStage stage, double fraction, std::string_view detail)>;

struct CalibrationOptions {
  std::function<CalibrationData()> read_data;  // Empty for no calibration. Called once all else has been checked.
  WorkloadOptions workload;
  bool feedback = true;
  Device device;  // Runs the model. Blocks are always rounded on the CPU.
};

struct QuantizeOptions {
  const Mix* mix = &find_mix("Q4_K_M");
  bool pure = false;
  std::optional<std::int64_t> target_bytes;  // Types are then chosen to fit, so neither `pure` nor a .bin file will do.
  std::filesystem::path importance_matrix;   // Calibration measures its own instead.
  CalibrationOptions calibration;
  std::optional<ScaleSearch> search;
  bool measures_errors = false;
  int threads = 0;  // 0: one a core.
  QuantizeProgress on_progress = [](QuantizeStage, double, std::string_view) {};
  std::function<void(std::string_view line)> on_warning = [](std::string_view) {};
};

struct Quantized {
  WrittenModel model;
  ImportanceMatrix importance;        // That it was rounded by.
  std::filesystem::path codec_path;   // Beside a speech model, which runs only with it there.
  std::optional<WrittenModel> codec;  // Unless that file was there already.
};

// GGUF, unless the name ends in .bin.
Container container_of(const std::filesystem::path& output);

// All of `myna quantize` but its report: chooses the types, calibrates and writes.
Quantized quantize_model(const SourceModel& model, const std::filesystem::path& output, const QuantizeOptions& options);

}  // namespace myna
