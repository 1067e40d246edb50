#pragma once

#include <filesystem>
#include <string>

#include "cli/flags.h"
#include "cli/loading.h"
#include "quantize/quantization.h"

namespace myna::cli {

struct ReportSettings {
  std::filesystem::path page;  // Empty if none is wanted.
  std::filesystem::path text_file;
  std::string text;
};

FlagGroup report_flags(ReportSettings& settings);

// Refuses, before the long work, a report that could not be made after it.
void check_report(const ReportSettings& settings, const SourceModel& model, const std::filesystem::path& output);

void write_report(const ReportSettings& settings, const ModelSpec& spec, const SourceModel& model,
                  const std::filesystem::path& output, const Quantized& quantized);

}  // namespace myna::cli
