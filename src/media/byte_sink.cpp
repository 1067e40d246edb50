#include "media/byte_sink.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <utility>

namespace myna {
namespace {

constexpr int kBufferBytes = 1 << 14;
constexpr std::size_t kHeaderBytes = 4096;  // The longest is MP3's: a tag, and a frame of at most 1,441 bytes.

}  // namespace

ByteSink::ByteSink(bool is_seekable) {
  // The bytes are const from FFmpeg 7 on.
  const auto on_write = [](void* self, auto* bytes, int size) {
    static_cast<ByteSink*>(self)->write({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)});
    return size;
  };
  const auto on_seek = [](void* self, std::int64_t offset, int whence) -> std::int64_t {
    if (whence != SEEK_SET) return AVERROR(ENOSYS);
    static_cast<ByteSink*>(self)->position_ = offset;
    return offset;
  };
  auto* buffer = static_cast<unsigned char*>(ffmpeg().av_malloc(kBufferBytes));
  if (buffer == nullptr) throw std::bad_alloc();
  context_ = own(ffmpeg().avio_alloc_context(buffer, kBufferBytes, /*write_flag=*/1, this, nullptr, on_write,
                                             is_seekable ? +on_seek : nullptr));
}

std::string ByteSink::take() {
  ffmpeg().avio_flush(context_.get());
  taken_ += untaken_.size();
  return std::exchange(untaken_, {});
}

void ByteSink::write(std::string_view bytes) {
  if (position_ < kHeaderBytes) {
    const std::string_view part = bytes.substr(0, kHeaderBytes - position_);
    header_.replace(position_, part.size(), part);
  }
  if (position_ + bytes.size() > taken_) {
    const std::size_t start = std::max(position_, taken_);
    const std::string_view part = bytes.substr(start - position_);
    untaken_.replace(start - taken_, part.size(), part);
  }
  position_ += bytes.size();
}

}  // namespace myna
