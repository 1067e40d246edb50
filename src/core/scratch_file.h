#pragma once

#include <filesystem>
#include <string_view>

namespace myna {

// A temporary file that has no name, so that nothing is left of it however the process ends. Its failures are the
// machine's and no input's, so they are std::system_errors.
class ScratchFile {
 public:
  ScratchFile();  // In $TMPDIR, or else /tmp.
  explicit ScratchFile(std::filesystem::path folder);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  void append(std::string_view bytes);

  int descriptor() const { return descriptor_; }
  std::filesystem::path path() const;  // Opens it, in this process.

 private:
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path folder_;
  int descriptor_ = -1;
};

}  // namespace myna
