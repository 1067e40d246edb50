#include "core/platform/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

namespace myna {

std::string library_file_name(std::string_view name) { return fmt::format("lib{}.so", name); }

std::string library_file_name(std::string_view name, int major_version) {
  return fmt::format("{}.{}", library_file_name(name), major_version);
}

std::filesystem::path find_own_folder() {
  Dl_info symbol;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_own_folder), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::error_code unknown;
  return std::filesystem::canonical(*object->l_name == '\0' ? "/proc/self/exe" : object->l_name, unknown).parent_path();
}

}  // namespace myna
