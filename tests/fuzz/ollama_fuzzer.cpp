#include <cmath>
#include <filesystem>
#include <string>

#include "core/files.h"
#include "hub/ollama_manifest.h"
#include "server/ollama/duration.h"
#include "target.h"

namespace myna::fuzz {

// The input is tried as a duration, and as the manifest of a store that has one blob.
void try_input(std::string_view input) {
  if (const auto seconds = server::ollama::parse_duration(input)) {
    check(!std::isnan(*seconds) && (*seconds >= 0 || input.starts_with('-')), "a duration has the sign of its text");
  }
  static const std::filesystem::path kBlobs = std::filesystem::temp_directory_path() / "myna-ollama-fuzzer";
  static const std::filesystem::path kBlob = [] {
    std::filesystem::create_directories(kBlobs);
    std::filesystem::path blob = kBlobs / ("sha256-" + std::string(64, '0'));
    write_file_atomically(blob, "text");
    return blob;
  }();
  succeeds([&] { check(read_ollama_manifest(input, kBlobs).weights == kBlob, "the weights are one of the blobs"); });
}

}  // namespace myna::fuzz
