#include "cli/destinations.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>
#include <system_error>

#include "cli/signals.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/files.h"
#include "core/platform/descriptors.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

// The indices of each name that occurs more than once.
std::vector<std::vector<std::size_t>> clashes(const std::vector<fs::path>& names) {
  std::map<fs::path, std::vector<std::size_t>> by_name;
  for (std::size_t i = 0; i < names.size(); ++i) by_name[names[i]].push_back(i);
  std::vector<std::vector<std::size_t>> groups;
  for (auto& [name, indices] : by_name) {
    if (indices.size() > 1) groups.push_back(std::move(indices));
  }
  return groups;
}

fs::path common_folder(const fs::path& a, const fs::path& b) {
  fs::path common;
  const auto end = std::ranges::mismatch(a, b).in1;
  for (auto part = a.begin(); part != end; ++part) common /= *part;
  return common;
}

fs::path full_path(const Input& input) { return fs::absolute(input.path).lexically_normal(); }

// The same for all names of one file, whether or not it exists yet.
fs::path identity(const fs::path& path) {
  std::error_code error;  // A pipe's name under /dev/fd leads nowhere.
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : resolved;
}

void require_writable(const fs::path& output) {
  require(!fs::is_directory(output), "cannot write {}: it is a folder", output.string());
  fs::path nearest = fs::absolute(output);
  while (!fs::exists(nearest)) nearest = nearest.parent_path();
  require(nearest == fs::absolute(output) || fs::is_directory(nearest), "cannot write {}: {} is not a folder",
          output.string(), nearest.string());
  if (access(nearest.c_str(), W_OK) != 0) {
    fail("cannot write {}: {}", output.string(), std::generic_category().message(errno));
  }
}

}  // namespace

std::vector<fs::path> output_stems(std::span<const Input> inputs) {
  std::vector<fs::path> names;
  for (const Input& input : inputs) names.push_back(input.name);
  for (const auto& group : clashes(names)) {
    fs::path folder = full_path(inputs[group.front()]).parent_path();
    for (const std::size_t i : group) folder = common_folder(folder, full_path(inputs[i]).parent_path());
    for (const std::size_t i : group) names[i] = full_path(inputs[i]).lexically_relative(folder);
  }

  std::vector<fs::path> stems = names;
  for (fs::path& stem : stems) stem.replace_extension();
  for (const auto& group : clashes(stems)) {
    for (const std::size_t i : group) stems[i] = names[i];
  }
  return stems;
}

void check_destinations(std::span<const fs::path> inputs, std::span<const fs::path> outputs) {
  std::set<fs::path> read;
  for (const fs::path& input : inputs) read.insert(identity(path_or_standard_input(input)));
  std::set<fs::path> written;
  for (const fs::path& output : outputs) {
    if (output == "-") continue;
    require_writable(output);
    if (fs::is_other(output)) continue;  // A device or pipe holds nothing to lose.
    require(!read.contains(identity(output)), "{} is an input, and would be overwritten", output.string());
    require(written.insert(identity(output)).second, "two transcripts would be written to {}", output.string());
  }
}

void Output::add(const Segment& segment) {
  writer_->add(segment);
  if (path_ == "-") print_result(writer_->take());
}

void Output::finish(const RecordingSummary& summary) {
  writer_->finish(summary);
  if (path_ == "-") return print_result(writer_->take());
  if (path_.has_parent_path()) fs::create_directories(path_.parent_path());
  without_interruption([&] { write_file_atomically(path_, writer_->take()); });
}

}  // namespace myna::cli
