#include "cli/text_files.h"

#include "cli/inputs.h"
#include "core/files.h"
#include "core/platform/descriptors.h"
#include "documents/reader.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxBytes = 64 << 20;

}  // namespace

std::string read_bytes(const fs::path& file) { return read_file(path_or_standard_input(file), kMaxBytes); }

std::string read_text(const fs::path& file) {
  const std::string bytes = read_bytes(file);
  try {
    return text_from(bytes, /*encoding=*/"");
  } catch (const EncodingError& error) {
    fail("{} {}; save it as UTF-8", display_name(file), error.what());
  }
}

std::string TextSource::read(std::string (*read_file)(const fs::path&)) const {
  require_usage(text.has_value() != file.has_value(), "expected either -p TEXT or -f FILE");
  return text ? *text : read_file(*file);
}

FlagGroup TextSource::flags() {
  return {"Input",
          {{"-p,--prompt", "TEXT", "The text", text_into(text)},
           {"-f,--file", "FILE", "A file that holds it, or - for standard input", text_into(file)}}};
}

}  // namespace myna::cli
