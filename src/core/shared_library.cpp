#include "core/shared_library.h"

#include <fmt/format.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>

namespace myna {
namespace {

// The program or library that this code is part of.
std::filesystem::path own_file() {
  Dl_info symbol;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return std::filesystem::canonical(*object->l_name == '\0' ? "/proc/self/exe" : object->l_name);
}

}  // namespace

std::string SharedLibrary::module_path(std::string_view name) {
  const char* chosen = std::getenv("MYNA_MODULES");
  const std::filesystem::path folder = chosen == nullptr ? own_file().parent_path() : std::filesystem::absolute(chosen);
  // Beside the program in a build tree, beside an installed library, and seen from an installed program.
  for (const char* place : {".", "myna", MYNA_MODULES_FROM_PROGRAM}) {
    const std::filesystem::path file = folder / place / fmt::format("libmyna-{}.so", name);
    if (exists(file)) return file.lexically_normal();
  }
  return {};
}

SharedLibrary SharedLibrary::module(std::string_view name) {
  const std::string path = module_path(name);
  require(!path.empty(), "this Myna was built or installed without libmyna-{}.so", name);
  return SharedLibrary(path);
}

}  // namespace myna
