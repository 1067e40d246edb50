#include "core/shared_library.h"

#include <fmt/format.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>

namespace myna {
namespace {

// Of the program or library that this code is part of. Empty if it cannot be told.
std::filesystem::path find_own_folder() {
  Dl_info symbol;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_own_folder), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::error_code unknown;
  return std::filesystem::canonical(*object->l_name == '\0' ? "/proc/self/exe" : object->l_name, unknown).parent_path();
}

// Found at once: later the file may have been upgraded, or the working folder changed.
const std::filesystem::path own_folder = find_own_folder();

}  // namespace

std::string SharedLibrary::module_path(std::string_view name) {
  const char* chosen = std::getenv("MYNA_MODULES");
  const std::filesystem::path folder =
      chosen == nullptr || *chosen == '\0' ? own_folder : std::filesystem::absolute(chosen);
  if (folder.empty()) return {};
  // Beside the program in a build tree, beside an installed library, and seen from an installed program.
  for (const char* place : {".", "myna", MYNA_MODULES_FROM_PROGRAM}) {
    const std::filesystem::path file = folder / place / fmt::format("libmyna-{}.so", name);
    if (std::error_code absent; exists(file, absent)) return file.lexically_normal();
  }
  return {};
}

SharedLibrary SharedLibrary::module(std::string_view name) {
  const std::string path = module_path(name);
  require(!path.empty(), "this Myna was built or installed without libmyna-{}.so", name);
  return SharedLibrary(path);
}

}  // namespace myna
