#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "media/audio_reader.h"
#include "server/http/routes.h"

namespace myna::server {

// Decodes a request's upload, whose format is told from its bytes alone. Failures are ApiErrors that name `field`.
class UploadedAudio {
 public:
  UploadedAudio(const Request& request, std::string field, const AudioReaderOptions& options, double max_seconds);

  // About this many seconds of mono samples. Empty only at the end.
  std::vector<float> read(double seconds);

  const std::vector<std::string>& warnings() const { return warnings_; }  // Of damage so far.
  double seconds_read() const { return static_cast<double>(samples_read_) / rate_; }

 private:
  std::string reworded(std::string message) const;

  std::string field_;
  std::string path_;
  int rate_;
  double max_seconds_;
  std::optional<AudioReader> reader_;  // Empty at the end.
  std::int64_t samples_read_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace myna::server
