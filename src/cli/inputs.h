#pragma once

#include <filesystem>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "media/audio_reader.h"

namespace myna::cli {

struct Input {
  std::filesystem::path path;  // "-" is standard input.
  std::filesystem::path name;  // Its file name, or its path below the folder that it was found in.
};

struct FoundInputs {
  std::vector<Input> inputs;  // In order, each once.
  std::vector<std::string> errors;
};

// A folder stands for the audio and video files at any depth below it, except hidden ones.
FoundInputs find_inputs(std::span<const std::filesystem::path> paths);

// The lines of a file or of standard input, except blank ones.
std::vector<std::filesystem::path> read_path_list(const std::filesystem::path& list);

std::string display_name(const std::filesystem::path& input);

AudioReader open_audio(const std::filesystem::path& input, const AudioReaderOptions& options);

// The same on another thread, while the caller loads a model. Dropping the future does not wait for a silent pipe.
std::future<AudioReader> open_audio_early(const std::filesystem::path& input, const AudioReaderOptions& options);

}  // namespace myna::cli
