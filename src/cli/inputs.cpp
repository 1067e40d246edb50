#include "cli/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <system_error>

#include "cli/flags.h"
#include "core/ascii.h"
#include "core/platform/descriptors.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

bool is_of_kind(const fs::path& file, const InputKind& kind) {
  return std::ranges::find(kind.extensions, lower_case(file.extension().string())) != kind.extensions.end();
}

// Links to folders are not followed, so the search ends.
void search_folder(const fs::path& root, const fs::path& below, const InputKind& kind, FoundInputs& found) {
  std::error_code error;
  const fs::directory_iterator listing(root / below, error);
  if (error) found.errors.push_back(fmt::format("cannot read {}: {}", (root / below).string(), error.message()));
  for (const fs::directory_entry& entry : std::set(fs::begin(listing), fs::end(listing))) {
    const fs::path name = below / entry.path().filename();
    if (name.filename().string().starts_with('.')) continue;
    if (entry.is_directory(error)) {
      if (!entry.is_symlink(error)) search_folder(root, name, kind, found);
    } else if (is_of_kind(name, kind) && !entry.is_other(error)) {
      found.inputs.push_back({.path = entry.path(), .name = name});
    }
  }
}

void add_input(const fs::path& path, const InputKind& kind, FoundInputs& found) {
  std::error_code error;
  if (path == "-") {
    found.inputs.push_back({.path = path, .name = "stdin"});
  } else if (fs::is_directory(path, error)) {
    const std::size_t before = found.inputs.size() + found.errors.size();
    search_folder(path, {}, kind, found);
    const bool empty = found.inputs.size() + found.errors.size() == before;
    if (empty) found.errors.push_back(fmt::format("{} holds no {} files", path.string(), kind.description));
  } else if (error) {
    found.errors.push_back(fmt::format("cannot open {}: {}", path.string(), error.message()));
  } else {
    found.inputs.push_back({.path = path, .name = path.filename()});
  }
}

fs::path not_a_terminal(const fs::path& input) {
  require(input != "-" || isatty(STDIN_FILENO) == 0, "expected audio on standard input, found a terminal");
  return input;
}

RawPcm parse_raw(const std::string& text) {
  const std::vector<std::string> parts = split(text, ':');
  require_usage(!parts.empty() && parts.size() <= 3, "expected a layout such as s16le:16000:1, found \"{}\"", text);
  RawPcm raw{.format = parts[0]};
  if (parts.size() > 1) raw.rate = parse_value(rule::Range{1000, 768000}, parts[1]);
  if (parts.size() > 2) raw.channels = parse_value(rule::Range{1, 64}, parts[2]);
  return raw;
}

// A list that was written by hand or by Windows' "Copy as path" has spaces or quotes that are no part of a name.
fs::path listed_path(const std::string& line) {
  std::string_view name = trim(line);
  if (name.size() > 2 && name.front() == name.back() && (name.front() == '"' || name.front() == '\'')) {
    name = name.substr(1, name.size() - 2);
  }
  std::error_code absent;
  return fs::exists(line, absent) ? line : name;
}

}  // namespace

FoundInputs find_inputs(std::span<const fs::path> paths, const InputKind& kind) {
  FoundInputs found;
  for (const fs::path& path : paths) add_input(path, kind, found);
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
    if (!trim(line).empty()) paths.push_back(listed_path(line));
  }
  return paths;
}

std::string display_name(const fs::path& input) { return input == "-" ? "standard input" : input.string(); }

AudioReader open_audio(const fs::path& input, const AudioReaderOptions& options) {
  return AudioReader(not_a_terminal(input), options);
}

AudioInput open_recording(const fs::path& input, const AudioReaderOptions& options) {
  return AudioInput::from_file(not_a_terminal(input), options, display_name(input));
}

Flag raw_flag(AudioReaderOptions& options) {
  return {"--raw", "TYPE[:RATE[:CHANNELS]]", "The input is samples with no header, such as s16le:16000:1",
          [&options](const std::string& text) { options.raw = parse_raw(text); }};
}

FlagGroup audio_flags(AudioReaderOptions& options) {
  return {"Audio", {raw_flag(options)}, bind_options(options, kAudioReaderFields)};
}

}  // namespace myna::cli
