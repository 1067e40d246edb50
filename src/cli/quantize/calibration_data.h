#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "quantize/calibration/workload.h"
#include "quantize/source_model.h"

namespace myna::cli {

// Text files for a model that reads text. For Whisper, recordings and folders of them.
class CalibrationData {
 public:
  CalibrationData(std::span<const std::filesystem::path> files, const SourceModel& model);

  std::unique_ptr<Workload> workload(Ops& ops, const std::filesystem::path& model,
                                     const WorkloadOptions& options) const;

  const std::vector<std::string>& names() const { return names_; }

 private:
  ModelFamily family_;
  std::vector<std::string> names_;
  std::string text_;
  std::vector<float> audio_;
};

Flag chunks_flag(WorkloadOptions& options);

// Calibration is slow, so a file that could not be written after it is an error before it.
void require_writable(const std::filesystem::path& output);

Progress progress_bar(std::string label);

}  // namespace myna::cli
