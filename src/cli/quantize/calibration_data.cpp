#include "cli/quantize/calibration_data.h"

#include "cli/inputs.h"
#include "cli/terminal.h"
#include "cli/text_files.h"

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

CalibrationData read_calibration_data(std::span<const std::filesystem::path> files, const SourceModel& model) {
  CalibrationData data;
  for (const std::filesystem::path& file : files) data.names.push_back(file.filename().string());
  if (model.role == ModelRole::transcription) {
    data.audio = read_recordings(files);
  } else {
    for (const std::filesystem::path& file : files) data.text += (data.text.empty() ? "" : "\n\n") + read_text(file);
  }
  return data;
}

}  // namespace myna::cli
