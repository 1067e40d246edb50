#pragma once

#include <dlfcn.h>

#include <string>
#include <string_view>

#include "core/error.h"

namespace myna {

// A library loaded at run time: one that is slow to load, or may be absent. It stays until the process ends.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail("cannot load a library: {}", dlerror());
  }

  // One of Myna's optional parts, such as "cuda" for libmyna-cuda.so. `module_path` is empty if it is not installed.
  static SharedLibrary module(std::string_view name);
  static std::string module_path(std::string_view name);

  template <class Function>
  Function* function(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) fail("cannot load a library: {}", dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_;
};

}  // namespace myna

// Declares a pointer to the library's function, with the name and the type that its header gives it.
#define MYNA_IMPORT(library, name) decltype(::name)* const name = (library).function<decltype(::name)>(#name)
