#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "asr/output/writer.h"
#include "cli/inputs.h"

namespace myna::cli {

// A different relative path for each input, to which a format's extension is added. As a rule it is the input's name
// without its own extension. Inputs that would share one keep their folders or extensions.
std::vector<std::filesystem::path> output_stems(std::span<const Input> inputs);

// Throws if two outputs are one file, or if one is an input or cannot be written, so that no work is wasted.
// "-" is a standard stream in both lists.
void check_destinations(std::span<const std::filesystem::path> inputs, std::span<const std::filesystem::path> outputs);

// A format on its way to a file, which appears whole or not at all, or to standard output ("-"), as it comes.
class Output {
 public:
  Output(std::unique_ptr<TranscriptWriter> writer, std::filesystem::path path)
      : writer_(std::move(writer)), path_(std::move(path)) {}

  void add(const Segment& segment);
  void finish(const RecordingSummary& summary);

 private:
  std::unique_ptr<TranscriptWriter> writer_;
  std::filesystem::path path_;
};

}  // namespace myna::cli
