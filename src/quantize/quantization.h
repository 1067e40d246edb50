#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "core/thread_pool.h"
#include "core/warning.h"
#include "ops/device.h"
#include "quantize/calibration/workload.h"
#include "quantize/model_writer.h"
#include "text/options/fields.h"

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
  WarningSink on_warning = [](std::string_view) {};
};

std::optional<const Mix*> parse_mix(std::string_view name);

inline constexpr auto kScaleSearchNames = std::to_array<std::string_view>({"plain", "quick", "wide", "exact"});

inline constexpr std::tuple kQuantizeFields{
    field("type", &QuantizeOptions::mix, rule::Custom<const Mix*>{OptionType::text, "TYPE", "a type", parse_mix},
          "As llama.cpp names it, such as Q8_0 or IQ4_XS; the default is Q4_K_M"),
    field("pure", &QuantizeOptions::pure, rule::Switch(), "Give no matrix more bits than the rest"),
    field("importance_matrix", &QuantizeOptions::importance_matrix, rule::Name{"FILE", OptionType::path},
          "Weigh errors by this file of `myna imatrix` or llama.cpp"),
    field("search", &QuantizeOptions::search, rule::Choice<ScaleSearch>{kScaleSearchNames},
          "How hard to search for each block's scale; the default depends on the type"),
    field("threads", &QuantizeOptions::threads, rule::Range{0, ThreadPool::kMaxThreads},
          "The most threads to use; 0 means one for each core")};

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
