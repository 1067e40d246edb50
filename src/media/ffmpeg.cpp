#include "media/ffmpeg.h"

#include <array>

#include "core/error.h"

namespace myna {

const Ffmpeg& ffmpeg() {
  static const Ffmpeg libraries;
  return libraries;
}

std::string describe_status(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  ffmpeg().av_strerror(status, text.data(), text.size());
  return text.data();
}

int check_status(int status, std::string_view action) {
  if (status < 0) fail("cannot {}: {}", action, describe_status(status));
  return status;
}

}  // namespace myna
