#include "media/byte_source.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "core/error.h"

namespace myna {
namespace {

constexpr int kStopCheckMilliseconds = 100;

std::string cause(std::int64_t error_number) { return std::generic_category().message(static_cast<int>(error_number)); }

}  // namespace

ByteSource::ByteSource(const std::filesystem::path& path, std::size_t head_bytes) {
  if (path != "-") {
    file_.reset(std::fopen(path.c_str(), "rbe"));
    if (!file_) fail("{}", cause(errno));
    descriptor_ = fileno(file_.get());
  }
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail("{}", cause(errno));
  require(!S_ISDIR(status.st_mode), "expected an audio or video file, found a folder");
  require(isatty(descriptor_) == 0, "expected audio from a file or a pipe, found a terminal");
  if (S_ISREG(status.st_mode)) {
    origin_ = lseek(descriptor_, 0, SEEK_CUR);
    size_ = status.st_size - origin_;
  }

  for (std::string piece(head_bytes, '\0'); head_.size() < head_bytes;) {
    const std::int64_t count = read(std::span(piece).subspan(head_.size()));
    if (count < 0) fail("{}", cause(-count));
    if (count == 0) break;
    head_ = piece.substr(0, position_);
  }
  require(!head_.empty(), "expected audio or video, but it is empty");
  position_ = 0;
}

std::int64_t ByteSource::read(std::span<char> buffer) {
  if (stopped_) return 0;
  std::int64_t count = 0;
  if (position_ < std::ssize(head_)) {
    count = static_cast<std::int64_t>(head_.copy(buffer.data(), buffer.size(), position_));
  } else {
    count = size_ ? pread(descriptor_, buffer.data(), buffer.size(), origin_ + position_) : read_pipe(buffer);
  }
  if (count < 0) return -errno;
  position_ += count;
  return count;
}

std::int64_t ByteSource::read_pipe(std::span<char> buffer) const {
  while (!stopped_) {
    pollfd request{.fd = descriptor_, .events = POLLIN};
    if (poll(&request, 1, kStopCheckMilliseconds) <= 0) continue;
    const std::int64_t count = ::read(descriptor_, buffer.data(), buffer.size());
    if (count >= 0 || (errno != EINTR && errno != EAGAIN)) return count;
  }
  return 0;
}

std::int64_t ByteSource::available() const {
  if (size_) return *size_ - position_;
  int queued = 0;
  ioctl(descriptor_, FIONREAD, &queued);
  return queued + std::max<std::int64_t>(std::ssize(head_) - position_, 0);
}

std::string ByteSource::tail(std::int64_t count) const {
  const std::int64_t end = size_.value_or(0);
  std::string bytes(std::min(count, end), '\0');
  const ssize_t found = pread(descriptor_, bytes.data(), bytes.size(), origin_ + end - std::ssize(bytes));
  bytes.resize(std::max<ssize_t>(found, 0));
  return bytes;
}

void ByteSource::spool() {
  ScratchFile& copy = copy_.emplace();
  std::array<char, 1 << 16> buffer{};
  while (const std::int64_t count = read(buffer)) {
    if (count < 0) fail("{}", cause(-count));
    copy.append({buffer.data(), static_cast<std::size_t>(count)});
  }
  descriptor_ = copy.descriptor();
  size_ = position_;
  position_ = 0;
}

}  // namespace myna
