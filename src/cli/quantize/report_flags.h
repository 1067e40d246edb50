#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "quantize/model_writer.h"

namespace myna::cli {

struct ReportSettings {
  std::filesystem::path page;  // Empty if none is wanted.
  std::filesystem::path text_file;
  std::string text;
};

FlagGroup report_flags(ReportSettings& settings);

// Refuses, before the long work, a report that could not be made after it.
void check_report(const ReportSettings& settings, const SourceModel& model, const std::filesystem::path& source,
                  const std::filesystem::path& output);

struct ReportSubject {
  const SourceModel& model;
  std::filesystem::path source;
  std::vector<AdapterFile> adapters;
  std::filesystem::path output;
  const ImportanceMatrix& importance;
  int threads = 1;
};

void write_report(const ReportSettings& settings, const ReportSubject& subject, WrittenModel written);

}  // namespace myna::cli
