#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "media/audio_reader.h"
#include "media/decoder.h"
#include "media/demuxer.h"
#include "media/resampler.h"

namespace myna {

// Reads a range of a demuxer's track, at the options' rate. Its errors and warnings do not name the file.
class TrackReader {
 public:
  TrackReader(std::unique_ptr<Demuxer> demuxer, const AudioReaderOptions& options);
  ~TrackReader();

  Demuxer& demuxer() const { return *demuxer_; }
  std::optional<double> expected_duration() const;

  // Decodes until `pending` holds about a second, or for a live input all that has arrived, or the range has ended.
  void fill();
  Planes& pending() { return pending_; }  // The caller removes what it has used.
  bool has_ended() const { return !converter_ || position_ >= end_; }

  double seconds_decoded() const { return decoder_.position(); }
  std::vector<std::string> take_warnings();

 private:
  class Converter;

  bool has_enough() const;
  void step();
  void take_silence();
  void keep(const Planes& planes);
  void finish();
  void report_damage();

  AudioReaderOptions options_;
  std::int64_t begin_, end_, position_ = 0;  // Output samples from the recording's start.
  std::unique_ptr<Demuxer> demuxer_;
  Decoder decoder_;
  DecodedFrame frame_;                    // Decoded, but not yet converted.
  std::unique_ptr<Converter> converter_;  // Null once the audio has ended.
  Planes pending_;
  std::vector<std::string> warnings_;
  int reported_places_ = 0;  // Of damage.
};

}  // namespace myna
