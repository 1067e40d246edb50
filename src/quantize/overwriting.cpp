#include "quantize/overwriting.h"

#include <algorithm>
#include <array>

#include "core/atomic_file.h"
#include "formats/config_folder.h"
#include "formats/folder_weights.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// "model-00002-of-00003.gguf" gives "model-00001-of-00003.gguf". Any other name stays.
fs::path first_part(std::string path) {
  constexpr std::string_view kFirst = "00001", kRest = "-of-00003.gguf";
  const std::size_t at = path.rfind("-of-");
  if (at != std::string::npos && at >= kFirst.size() && path.size() - at == kRest.size())
    path.replace(at - kFirst.size(), kFirst.size(), kFirst);
  return path;
}

bool belongs_to(const fs::path& input, const fs::path& file) {
  static constexpr auto kWritten = std::to_array<std::string_view>({".gguf", ".bin", ".dat", ".html"});
  std::error_code absent;
  if (fs::equivalent(input, file, absent) || fs::equivalent(first_part(input), first_part(file), absent)) return true;
  const fs::path folder = is_folder_weights(input) ? config_folder(input) : input;
  return fs::equivalent(folder, fs::absolute(file).parent_path(), absent) &&
         (is_folder_weights(file) || std::ranges::count(kWritten, file.extension().string()) == 0);
}

}  // namespace

bool would_overwrite(std::span<const fs::path> inputs, const fs::path& output) {
  std::error_code absent;
  return fs::is_regular_file(output, absent) &&
         std::ranges::any_of(inputs, [&](const fs::path& input) { return belongs_to(input, output); });
}

void require_writable(const fs::path& output) {
  std::error_code ignored;
  if (is_other(status(output, ignored))) return;  // Opening a pipe twice would end its reader.
  const AtomicFile trial(output, 1);
}

}  // namespace myna
