#include "core/platform/descriptors.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <string>

namespace myna {

namespace fs = std::filesystem;

fs::path descriptor_path(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

int create_unnamed_file(const fs::path& folder) { return open(folder.c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, 0666); }

bool link_unnamed_file(int descriptor, const fs::path& name) {
  return linkat(AT_FDCWD, descriptor_path(descriptor).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool reserve_disk_space(int descriptor, std::int64_t bytes) {
  return fallocate(descriptor, 0, 0, bytes) == 0 || errno == EOPNOTSUPP;
}

bool has_peer_hung_up(int socket) {
  pollfd watched{.fd = socket, .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

int untaken_bytes(int socket) {
  int bytes = 0;
  ioctl(socket, SIOCOUTQ, &bytes);
  return bytes;
}

}  // namespace myna
