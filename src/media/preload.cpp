#include "media/preload.h"

#include "media/ffmpeg.h"

namespace myna {

std::future<void> preload_ffmpeg() {
  return std::async(std::launch::async, [] { ffmpeg(); });
}

}  // namespace myna
