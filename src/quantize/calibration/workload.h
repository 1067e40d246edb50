#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "quantize/source_model.h"

namespace myna {

using Progress = std::function<void(double fraction)>;

// A model and some samples of data to run through it. Calibration watches its products, and knows nothing else of it.
class Workload {
 public:
  virtual ~Workload() = default;

  virtual int samples() const = 0;
  virtual int sample_tokens() const { return 0; }  // If all samples have as many.

  // A sample passes through the stages in order, and may wait between them. After the last it may start again.
  virtual int stages() const { return 1; }
  virtual void run(int sample, int stage) = 0;

  // A few rows of logits, always for the same tokens. A temporary, or empty if the model makes its own input.
  virtual Tensor probe() { return {}; }

  // What GGUF calls the tensor that the model asks for by this name.
  virtual std::string written_name(const std::string& name) const { return name; }
};

struct WorkloadOptions {
  Precision precision = Precision::int8;
  int max_samples = 128;   // From more data, they are taken at even intervals.
  int chunk_tokens = 512;  // Of a language model's sample.
  std::vector<AdapterFile> adapters;
};

struct CalibrationData {
  std::vector<std::string> names;  // Of the files that it came from.
  std::string text;                // For a model that reads text.
  std::vector<float> audio;        // For Whisper.
};

// The one of those below that suits the model, with its adapters. `ops` outlives each.
std::unique_ptr<Workload> make_workload(Ops& ops, const SourceModel& model, const CalibrationData& data,
                                        WorkloadOptions options);

std::unique_ptr<Workload> language_workload(Ops& ops, const std::filesystem::path& model, std::string_view text,
                                            const WorkloadOptions& options = {});

// `audio` is mono, at 16 kHz. A sample is a window of it, with the text that the model hears there.
std::unique_ptr<Workload> whisper_workload(Ops& ops, const SourceModel& model, std::span<const float> audio,
                                           const WorkloadOptions& options = {});

// A sample is a few words of the text, which the model says.
std::unique_ptr<Workload> speech_workload(Ops& ops, const std::filesystem::path& model, std::string_view text,
                                          const WorkloadOptions& options = {});

template <class Sample>
std::vector<Sample> spread_evenly(std::vector<Sample> all, std::size_t most) {
  if (all.size() <= most) return all;
  std::vector<Sample> chosen;
  chosen.reserve(most);
  for (std::size_t i = 0; i < most; ++i) chosen.push_back(std::move(all[(2 * i + 1) * all.size() / (2 * most)]));
  return chosen;
}

}  // namespace myna
