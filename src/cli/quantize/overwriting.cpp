#include "cli/quantize/overwriting.h"

#include <algorithm>
#include <array>

#include "cli/flags.h"

namespace myna::cli {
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
  return fs::equivalent(input, fs::absolute(file).parent_path(), absent) &&
         std::ranges::count(kWritten, file.extension().string()) == 0;
}

}  // namespace

void refuse_to_overwrite(std::span<const fs::path> inputs, std::string_view flag, const fs::path& output) {
  std::error_code absent;
  if (!fs::is_regular_file(output, absent)) return;
  for (const fs::path& input : inputs)
    require_usage(!belongs_to(input, output), "{} names the input {}, expected a new file", flag, output.string());
}

}  // namespace myna::cli
