#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

namespace myna::test {

// While it lives, the process can map only this many more megabytes.
class AddressLimit {
 public:
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  static constexpr bool kIsUsable = false;
#else
  static constexpr bool kIsUsable = true;
#endif
  static constexpr const char* kWhyUnusable = "a sanitizer's allocator cannot work within a limit on addresses";

  explicit AddressLimit(rlim_t megabytes) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit tight{pages * getpagesize() + (megabytes << 20), usual_.rlim_max};
    setrlimit(RLIMIT_AS, &tight);
  }
  AddressLimit(const AddressLimit&) = delete;
  AddressLimit& operator=(const AddressLimit&) = delete;
  ~AddressLimit() { setrlimit(RLIMIT_AS, &usual_); }

  bool holds() const { return current().rlim_cur != usual_.rlim_cur; }

 private:
  static rlimit current() {
    rlimit limit{};
    getrlimit(RLIMIT_AS, &limit);
    return limit;
  }

  rlimit usual_ = current();
};

}  // namespace myna::test
