#include "server/routes/uploaded_audio.h"

#include <utility>

#include "core/scratch_file.h"
#include "server/api_error.h"

namespace myna::server {
namespace {

ApiError too_long(const std::string& field, double max_seconds) {
  return {413, fmt::format("the audio is longer than the limit of {} s", max_seconds), "audio_too_long", field};
}

}  // namespace

UploadedAudio::UploadedAudio(const Request& request, std::string field, const AudioReaderOptions& options,
                             double max_seconds)
    : field_(std::move(field)), rate_(options.rate), max_seconds_(max_seconds) {
  if (!request.upload) {
    throw ApiError(400, fmt::format("expected a recording as the form's part {}", field_), "missing_required_parameter",
                   field_);
  }
  path_ = request.upload->path();
  try {
    reader_.emplace(path_, options);
  } catch (const Error& error) {
    throw ApiError(400, reworded(error.what()), "invalid_audio", field_);
  }
  // A header can lie either way, so `read` counts too.
  if (reader_->expected_duration().value_or(0) > max_seconds_ + 1) throw too_long(field_, max_seconds_);
}

std::vector<float> UploadedAudio::read(double seconds) {
  std::vector<float> samples;
  try {
    while (reader_ && static_cast<double>(samples.size()) < seconds * rate_) {
      const AudioChunk chunk = reader_->read();
      samples.insert(samples.end(), chunk.samples.begin(), chunk.samples.end());
      for (const std::string& warning : reader_->take_warnings()) warnings_.push_back(reworded(warning));
      if (chunk.empty()) reader_.reset();
    }
  } catch (const Error& error) {
    throw ApiError(400, reworded(error.what()), "invalid_audio", field_);
  }
  samples_read_ += std::ssize(samples);
  if (seconds_read() > max_seconds_) throw too_long(field_, max_seconds_);
  return samples;
}

// The reader's messages start with a path, which means nothing to a client.
std::string UploadedAudio::reworded(std::string message) const {
  if (message.starts_with(path_)) message.replace(0, path_.size(), field_);
  return message;
}

}  // namespace myna::server
