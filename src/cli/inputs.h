#pragma once

#include <filesystem>
#include <future>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "cli/flags.h"
#include "media/extensions.h"
#include "runtime/audio_input.h"

namespace myna::cli {

struct Input {
  std::filesystem::path path;  // "-" is standard input.
  std::filesystem::path name;  // Its file name, or its path below the folder that it was found in.
};

struct FoundInputs {
  std::vector<Input> inputs;  // In order, each once.
  std::vector<std::string> errors;
};

// The files that a command reads.
struct InputKind {
  std::span<const char* const> extensions = kMediaExtensions;
  const char* description = "audio or video";
};

// A folder stands for the files of that kind at any depth below it, except hidden ones.
FoundInputs find_inputs(std::span<const std::filesystem::path> paths, const InputKind& kind = {});

// The lines of a file or of standard input, except blank ones.
std::vector<std::filesystem::path> read_path_list(const std::filesystem::path& list);

std::string display_name(const std::filesystem::path& input);

// "-" is standard input, which must not be a terminal.
AudioReader open_audio(const std::filesystem::path& input, const AudioReaderOptions& options);
AudioInput open_recording(const std::filesystem::path& input, const AudioReaderOptions& options);

// Calls one of those on another thread, while the caller loads a model. Dropping the future does not wait for a silent
// pipe.
template <class Open>
auto open_early(Open* open, const std::filesystem::path& input, const AudioReaderOptions& options) {
  std::packaged_task task([open, input, options] { return open(input, options); });
  auto opened = task.get_future();
  std::thread(std::move(task)).detach();
  return opened;
}

Flag raw_flag(AudioReaderOptions& options);
FlagGroup audio_flags(AudioReaderOptions& options);

}  // namespace myna::cli
