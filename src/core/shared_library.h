#pragma once

#include <dlfcn.h>

#include <string>

#include "core/error.h"

namespace myna {

// A library loaded at run time: one that is slow to load, or may be absent. It stays until the process ends.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) fail("cannot load a library: {}", dlerror());
  }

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
