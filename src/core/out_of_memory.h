#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace myna {

// The host's memory ran out. It is caught wherever a failed `new` is, but says what the memory was for.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& reason) : message_("out of memory: " + reason) {}

  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Unlike a string, it is copied without throwing.
};

}  // namespace myna
