#pragma once

#include <filesystem>
#include <string_view>

namespace myna::server {

// A temporary file that has no name, so that nothing is left of it however the process ends.
class Upload {
 public:
  Upload();
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload();

  void append(std::string_view bytes);
  std::filesystem::path path() const;  // Opens it, in this process.

 private:
  int descriptor_;
};

}  // namespace myna::server
