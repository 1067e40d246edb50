#include "cli/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <system_error>
#include <thread>

#include "cli/flags.h"
#include "core/ascii.h"
#include "core/platform/descriptors.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

// Only for searching folders. A file that is named is opened whatever it is called.
constexpr auto kMediaExtensions = std::to_array<std::string_view>(
    {".3g2", ".3gp", ".aac",  ".ac3", ".aif",  ".aifc", ".aiff", ".amr", ".ape", ".asf", ".au",   ".avi",
     ".caf", ".dts", ".flac", ".flv", ".m2ts", ".m4a",  ".m4b",  ".m4v", ".mka", ".mkv", ".mov",  ".mp2",
     ".mp3", ".mp4", ".mpeg", ".mpg", ".mpga", ".mts",  ".mxf",  ".oga", ".ogg", ".ogv", ".opus", ".sph",
     ".spx", ".ts",  ".vob",  ".w64", ".wav",  ".weba", ".webm", ".wma", ".wmv", ".wv"});

bool is_media(const fs::path& file) {
  return std::ranges::find(kMediaExtensions, lower_case(file.extension().string())) != kMediaExtensions.end();
}

// Links to folders are not followed, so the search ends.
void search_folder(const fs::path& root, const fs::path& below, FoundInputs& found) {
  std::error_code error;
  const fs::directory_iterator listing(root / below, error);
  if (error) found.errors.push_back(fmt::format("cannot read {}: {}", (root / below).string(), error.message()));
  for (const fs::directory_entry& entry : std::set(fs::begin(listing), fs::end(listing))) {
    const fs::path name = below / entry.path().filename();
    if (name.filename().string().starts_with('.')) continue;
    if (entry.is_directory(error)) {
      if (!entry.is_symlink(error)) search_folder(root, name, found);
    } else if (is_media(name) && !entry.is_other(error)) {
      found.inputs.push_back({.path = entry.path(), .name = name});
    }
  }
}

void add_input(const fs::path& path, FoundInputs& found) {
  std::error_code error;
  if (path == "-") {
    found.inputs.push_back({.path = path, .name = "stdin"});
  } else if (fs::is_directory(path, error)) {
    const std::size_t before = found.inputs.size() + found.errors.size();
    search_folder(path, {}, found);
    const bool empty = found.inputs.size() + found.errors.size() == before;
    if (empty) found.errors.push_back(fmt::format("{} holds no audio or video files", path.string()));
  } else if (error) {
    found.errors.push_back(fmt::format("cannot open {}: {}", path.string(), error.message()));
  } else {
    found.inputs.push_back({.path = path, .name = path.filename()});
  }
}

}  // namespace

FoundInputs find_inputs(std::span<const fs::path> paths) {
  FoundInputs found;
  for (const fs::path& path : paths) add_input(path, found);
  std::set<fs::path> seen;
  std::erase_if(found.inputs, [&](const Input& input) {
    const fs::path folder = fs::weakly_canonical(fs::absolute(input.path).parent_path());
    return !seen.insert(input.path == "-" ? input.path : folder / input.path.filename()).second;
  });
  return found;
}

std::vector<fs::path> read_path_list(const fs::path& list) {
  constexpr std::size_t kMaxBytes = 256 << 20;
  std::vector<fs::path> paths;
  for (const std::string& line : split(read_text_file(path_or_standard_input(list), kMaxBytes), '\n')) {
    if (!trim(line).empty()) paths.emplace_back(line);
  }
  return paths;
}

std::string display_name(const fs::path& input) { return input == "-" ? "standard input" : input.string(); }

AudioReader open_audio(const fs::path& input, const AudioReaderOptions& options) {
  require(input != "-" || isatty(STDIN_FILENO) == 0, "expected audio on standard input, found a terminal");
  return AudioReader(input, options);
}

std::future<AudioReader> open_audio_early(const fs::path& input, const AudioReaderOptions& options) {
  std::packaged_task task([input, options] { return open_audio(input, options); });
  std::future<AudioReader> reader = task.get_future();
  std::thread(std::move(task)).detach();
  return reader;
}

}  // namespace myna::cli
