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

ByteSource::ByteSource(const std::filesystem::path& path) : path_(path) {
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

  std::array<char, 1> first{};
  const std::int64_t count = read(first);
  if (count < 0) fail("{}", cause(-count));
  require(count > 0, "expected audio or video, but it is empty");
  unread({first.data(), first.size()});
}

std::int64_t ByteSource::read(std::span<char> buffer) {
  if (stopped_) return 0;
  std::int64_t count = 0;
  if (!put_back_.empty()) {
    count = static_cast<std::int64_t>(put_back_.copy(buffer.data(), buffer.size()));
    put_back_.erase(0, count);
  } else {
    count = size_ ? pread(descriptor_, buffer.data(), buffer.size(), origin_ + position_) : read_pipe(buffer);
  }
  if (count < 0) return -errno;
  position_ += count;
  return count;
}

void ByteSource::unread(std::string_view bytes) {
  position_ -= std::ssize(bytes);
  if (!size_) put_back_.insert(0, bytes);
}

std::string ByteSource::peek(std::size_t count) {
  std::string bytes(count, '\0');
  std::size_t filled = 0;
  while (filled < count) {
    const std::int64_t more = read(std::span(bytes).subspan(filled));
    if (more <= 0) break;
    filled += more;
  }
  bytes.resize(filled);
  unread(bytes);
  return bytes;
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
  return queued + std::ssize(put_back_);
}

std::string ByteSource::tail(std::int64_t count) const {
  const std::int64_t end = size_.value_or(0);
  std::string bytes(std::min(count, end), '\0');
  const ssize_t found = pread(descriptor_, bytes.data(), bytes.size(), origin_ + end - std::ssize(bytes));
  bytes.resize(std::max<ssize_t>(found, 0));
  return bytes;
}

std::optional<std::filesystem::path> ByteSource::path() const {
  if (!size_) return std::nullopt;
  return copy_ ? copy_->path() : path_;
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
