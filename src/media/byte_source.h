#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/scratch_file.h"

namespace myna {

// The bytes of a file or a pipe, with a look at the first ones and a way to interrupt a wait.
class ByteSource {
 public:
  // "-" is standard input. Waits for the head, and refuses an input that has no bytes.
  ByteSource(const std::filesystem::path& path, std::size_t head_bytes);

  std::string_view head() const { return head_; }  // Shorter than asked only if the input is.

  // Only a file has a size, and only a file can seek.
  std::optional<std::int64_t> size() const { return size_; }
  std::int64_t position() const { return position_; }
  void seek(std::int64_t position) { position_ = position; }

  // The count of bytes read: 0 at the end or after `stop`, and a negated errno on failure.
  std::int64_t read(std::span<char> buffer);

  // How many bytes can be read without waiting.
  std::int64_t available() const;

  // Up to `count` bytes from the end of a file.
  std::string tail(std::int64_t count) const;

  // Turns a pipe that has not been read from into a nameless temporary file.
  void spool();

  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  using File = std::unique_ptr<std::FILE, Closer>;

  std::int64_t read_pipe(std::span<char> buffer) const;

  File file_;                        // Empty for standard input.
  std::optional<ScratchFile> copy_;  // Of a pipe, once it is spooled.
  int descriptor_ = 0;
  std::int64_t origin_ = 0;  // Standard input may be a file of which a part has been read.
  std::optional<std::int64_t> size_;
  std::int64_t position_ = 0;
  std::string head_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace myna
