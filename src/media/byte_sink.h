#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "media/ffmpeg.h"

namespace myna {

// Where a muxer writes. Bytes may be taken away as they come, since all that a muxer goes back to is its header.
class ByteSink {
 public:
  explicit ByteSink(bool is_seekable);
  ByteSink(const ByteSink&) = delete;
  ByteSink& operator=(const ByteSink&) = delete;
  ~ByteSink() = default;

  AVIOContext* context() const { return context_.get(); }

  std::string take();
  const std::string& header() const { return header_; }  // The first bytes as they now stand, taken or not.

 private:
  void write(std::string_view bytes);

  std::string header_, untaken_;
  std::size_t taken_ = 0, position_ = 0;
  Owned<AVIOContext> context_;
};

}  // namespace myna
