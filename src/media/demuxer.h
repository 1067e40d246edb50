#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "media/audio_reader.h"
#include "media/ffmpeg.h"
#include "media/link_source.h"
#include "media/stream_successors.h"

namespace myna {

// Takes the packets of one audio track out of a container. Times are seconds on the file's own clock.
//
// A track comes in one or more parts, each of which needs a decoder of its own. A new part begins with each link of a
// chain, and where a broadcast moves the track to another stream or codec.
class Demuxer {
 public:
  Demuxer(const std::filesystem::path& path, const AudioReaderOptions& options);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;

  std::optional<std::filesystem::path> path() const { return source_.path(); }  // As in ByteSource.
  std::vector<AudioTrack> tracks() const;
  int track() const { return track_; }  // The track being read. At first it is the one that a player would choose.
  void choose(int track);               // This comes before the first packet.

  const AVStream& stream() const { return *link_.stream; }
  std::optional<double> seconds(std::int64_t timestamp) const;
  std::optional<double> start() const;  // Of the recording, whose picture may begin before its sound.
  std::optional<double> duration() const { return duration_; }
  double lead_in() const { return link_.lead_in; }  // How long other streams were seen to run before the first packet.
  bool clock_may_jump() const { return (container_->flags & AVFMT_TS_DISCONT) != 0; }
  bool is_bare_stream() const {
    return is_bare_stream_;
  }  // It is only frames in a row, as in MP3, and FFmpeg makes up the timestamps.

  // The part's next packet, which is valid until the next call. It is null at the part's end.
  AVPacket* next();

  enum class Part : std::uint8_t { none, same_clock, new_clock };
  Part next_part();

  bool next_has_arrived() const;

  // The bytes between the last two packets, where packets may have been lost. A file with an index loses none.
  std::int64_t bytes_passed_over() const { return link_.bytes_passed_over; }

  // Why the latest link's packets ended before they should have. It is empty if they did not.
  const std::string& early_end() const { return early_end_; }
  int broken_links() const { return broken_links_; }  // The earlier ones that ended so, or did not open.

  void stop() { source_.stop(); }
  bool stopped() const { return source_.stopped(); }

 private:
  void attach_source();
  const AVInputFormat* detect_format(const std::filesystem::path& path);
  void open_link();
  void read_header();
  std::vector<AVStream*> audio_streams() const;
  void wait_for_audio_stream();
  AVStream* main_stream() const;
  void use(AVStream* stream);
  void discard_unneeded_streams();
  bool read_packet();
  bool read_own_packet();
  bool find_successor(bool input_has_ended);
  std::optional<double> find_duration() const;
  bool duration_is_stated() const;
  std::string explain_end(int status) const;

  // All that starts anew with each link.
  struct Link {
    Owned<AVFormatContext> format;
    AVStream* stream = nullptr;
    AVCodecID codec = AV_CODEC_ID_NONE;  // The stream's at the start of the part.
    AVStream* successor = nullptr;       // It is set between two parts of the link.
    StreamSuccessors successors;
    StreamSuccessors::Packets held_back;  // They come before the packets that have not been read yet.
    bool has_given_packet = false;
    bool has_ended = true;                              // A link that fails to open stays so.
    std::optional<std::pair<int, double>> first_stamp;  // The stream and the time of the first packet that has one.
    double lead_in = 0;
    double reached = 0;            // The end of the latest packet of any stream.
    std::int64_t packet_end = -1;  // The position after the last packet, if that is known.
    std::int64_t bytes_passed_over = 0;
  };

  AudioReaderOptions options_;
  LinkSource source_;
  const AVInputFormat* container_ = nullptr;
  bool is_bare_stream_ = false;
  bool head_only_ = false;  // While set, FFmpeg is told that the input ends with its head.
  Owned<AVIOContext> bytes_;
  Owned<AVPacket> packet_;
  Link link_;
  int track_ = 1;
  std::optional<int> chosen_track_;
  std::optional<double> duration_;
  int broken_links_ = 0;
  std::string early_end_;
};

}  // namespace myna
