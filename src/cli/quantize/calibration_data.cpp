#include "cli/quantize/calibration_data.h"

#include "cli/inputs.h"
#include "cli/llm/text_files.h"
#include "cli/terminal.h"
#include "core/atomic_file.h"

namespace myna::cli {
namespace {

// The recordings end to end. Two hours are more than calibration takes by default, and the rest is not read.
std::vector<float> read_recordings(std::span<const std::filesystem::path> paths) {
  constexpr std::size_t kMaxSamples = std::size_t{2} * 3600 * 16000;
  const FoundInputs found = find_inputs(paths);
  if (!found.errors.empty()) fail("{}", found.errors.front());
  std::vector<float> audio;
  for (const Input& input : found.inputs) {
    if (audio.size() >= kMaxSamples) break;
    AudioReader reader = open_audio(input.path, {});
    for (AudioChunk chunk = reader.read(); !chunk.empty() && audio.size() < kMaxSamples; chunk = reader.read())
      audio.insert(audio.end(), chunk.samples.begin(), chunk.samples.end());
    for (const std::string& warning : reader.take_warnings()) print_warning(warning);
  }
  return audio;
}

}  // namespace

CalibrationData::CalibrationData(std::span<const std::filesystem::path> files, const SourceModel& model)
    : family_(model.family) {
  require(family_ != ModelFamily::codec, "{} is a codec, which has no matrices to calibrate", model.name);
  for (const std::filesystem::path& file : files) names_.push_back(file.filename().string());
  if (family_ == ModelFamily::whisper) {
    audio_ = read_recordings(files);
    return;
  }
  for (const std::filesystem::path& file : files) {
    const std::string text = read_text(file);
    require(text.find('\0') == std::string::npos, "{} is not text, which {} needs", file.string(), model.name);
    text_ += (text_.empty() ? "" : "\n\n") + text;
  }
}

std::unique_ptr<Workload> CalibrationData::workload(Ops& ops, const std::filesystem::path& model,
                                                    const WorkloadOptions& options) const {
  if (family_ == ModelFamily::whisper) return whisper_workload(ops, model, audio_, options);
  if (family_ == ModelFamily::speech) return speech_workload(ops, model, text_, options);
  return language_workload(ops, model, text_, options);
}

Flag chunks_flag(WorkloadOptions& options) {
  return {"--chunks", "N", "Run at most N chunks of text or 30 s windows of audio, evenly spaced [128]",
          integer_into(options.max_samples, 1, kMaxCount)};
}

void require_writable(const std::filesystem::path& output) {
  std::error_code ignored;
  if (is_other(status(output, ignored))) return;  // Opening a pipe twice would end its reader.
  const AtomicFile trial(output, 1);
}

Progress progress_bar(std::string label) {
  return [label = std::move(label)](double fraction) { show_progress(label, fraction, ""); };
}

}  // namespace myna::cli
