#include "core/shared_library.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "core/platform/libraries.h"

namespace myna {
namespace {

// It is found at start-up, because later the file may have been upgraded or the working folder changed.
const std::filesystem::path own_folder = find_own_folder();

std::string module_file_name(std::string_view name) { return library_file_name(fmt::format("myna-{}", name)); }

}  // namespace

std::string SharedLibrary::module_path(std::string_view name) {
  const char* chosen = std::getenv("MYNA_MODULES");
  const std::filesystem::path folder =
      chosen == nullptr || *chosen == '\0' ? own_folder : std::filesystem::absolute(chosen);
  if (folder.empty()) return {};
  // Modules lie beside the program in a build tree, below an installed library, or apart from an installed program.
  for (const char* place : {".", "myna", MYNA_MODULES_FROM_PROGRAM}) {
    const std::filesystem::path file = folder / place / module_file_name(name);
    if (std::error_code absent; exists(file, absent)) return file.lexically_normal();
  }
  return {};
}

SharedLibrary SharedLibrary::module(std::string_view name) {
  const std::string path = module_path(name);
  require(!path.empty(), "this Myna was built or installed without {}", module_file_name(name));
  return SharedLibrary(path);
}

}  // namespace myna
