// GGUF files, and importance matrices in both their formats.

#include <sys/mman.h>
#include <unistd.h>

#include "formats/gguf_metadata.h"
#include "formats/importance_matrix.h"
#include "model_checks.h"
#include "target.h"

namespace myna::fuzz {
namespace {

// For the readers that take a path. The file lives in memory, and holds `contents` until the next call.
std::string path_of(std::string_view contents) {
  static const int descriptor = memfd_create("input", 0);
  const bool written = ftruncate(descriptor, std::ssize(contents)) == 0 &&
                       pwrite(descriptor, contents.data(), contents.size(), 0) == std::ssize(contents);
  check(written, "the input fits in memory");
  return fmt::format("/proc/self/fd/{}", descriptor);
}

}  // namespace

void try_input(std::string_view input) {
  if (!input.starts_with("GGUF")) {
    succeeds([&] { read_importance_matrix(path_of(input)); });
    return;
  }
  const std::optional<ModelFile> file = checked_model_file(input);
  if (!file) return;
  const std::string path = path_of(input);
  succeeds([&] { read_importance_matrix(path); });
  check_round_trip(*file, [&](std::span<const TensorHeader> tensors) {
    return gguf_layout(read_gguf_metadata(open_model_file(path)), tensors);
  });
}

}  // namespace myna::fuzz
