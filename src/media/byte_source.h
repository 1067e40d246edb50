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

// The bytes of a file or a pipe, with a way to look ahead and a way to interrupt a wait.
class ByteSource {
 public:
  // "-" is standard input. Waits for the first byte, and refuses an input that has none.
  explicit ByteSource(const std::filesystem::path& path);

  // Only a file has a size, and only a file can seek.
  std::optional<std::int64_t> size() const { return size_; }
  std::int64_t position() const { return position_; }
  void seek(std::int64_t position) { position_ = position; }

  // The count of bytes read: 0 at the end or after `stop`, and a negated errno on failure.
  std::int64_t read(std::span<char> buffer);

  // Puts back the last bytes that were read.
  void unread(std::string_view bytes);

  // Waits for the next `count` bytes without consuming them. There are fewer only if the input ends or fails first.
  std::string peek(std::size_t count);

  // How many bytes can be read without waiting.
  std::int64_t available() const;

  // Up to `count` bytes from the end of a file.
  std::string tail(std::int64_t count) const;

  // Turns a pipe that has not been read from into a nameless temporary file.
  void spool();

  // A path by which the same bytes can be opened again while this object exists. A pipe has none unless it is spooled.
  std::optional<std::filesystem::path> path() const;

  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  using File = std::unique_ptr<std::FILE, Closer>;

  std::int64_t read_pipe(std::span<char> buffer) const;

  std::filesystem::path path_;
  File file_;                        // Empty for standard input.
  std::optional<ScratchFile> copy_;  // Of a pipe, once it is spooled.
  int descriptor_ = 0;
  std::int64_t origin_ = 0;  // Standard input may be a file of which a part has been read.
  std::optional<std::int64_t> size_;
  std::int64_t position_ = 0;
  std::string put_back_;  // A pipe's bytes from `position_` on that have left the pipe already.
  std::atomic<bool> stopped_ = false;
};

}  // namespace myna
