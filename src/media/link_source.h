#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "media/byte_source.h"
#include "media/signatures.h"

namespace myna {

// Shows an input one link at a time. An input may be several whole files in a row, as `cat` makes them and as Ogg radio
// sends them, and Ogg calls each a link of a chain. FFmpeg would stop after the first, or decode the others with the
// first one's settings. Positions and sizes count from the current link's start.
class LinkSource {
 public:
  // Waits for the head, which is the link's first `head_bytes`.
  LinkSource(const std::filesystem::path& path, std::size_t head_bytes);

  // What is read before this call serves to detect the container, and is read again afterwards. `container` is FFmpeg's
  // name for it. An input of a container that cannot be chained is one link.
  void begin(std::string_view container);

  // Moves on to the next link, if there is one.
  bool next_link();

  // These are as in ByteSource, except that `read` stops at the link's end. The size includes the later links.
  std::string_view head() const { return head_; }
  std::optional<std::int64_t> size() const;
  std::int64_t position() const { return bytes_.position() - start_; }
  void seek(std::int64_t position) { bytes_.seek(start_ + position); }
  std::int64_t read(std::span<char> buffer);
  std::int64_t available() const { return bytes_.available(); }
  void spool() { bytes_.spool(); }
  std::optional<std::filesystem::path> path() const { return bytes_.path(); }
  void stop() { bytes_.stop(); }
  bool stopped() const { return bytes_.stopped(); }

  // Whether the link is a WAV whose samples end where `read` does, whatever its header says.
  bool ends_with_wav_samples() const { return wav_.has_value(); }
  bool outlasts_wav_header() const { return outlasts_wav_header_; }

  // Whether a RIFF or Ogg link that has been read to its end lacks bytes that it announced. FFmpeg takes the duration
  // of these two from the bytes present, so they never seem short.
  bool lacks_announced_bytes() const;

 private:
  void start_link();
  void look_past_wav_samples();
  std::size_t find_next_link(std::string_view piece, std::int64_t piece_start);

  ByteSource bytes_;
  std::size_t head_bytes_;
  std::string head_;
  std::optional<std::string> probed_ = "";  // The bytes read before `begin`.
  const FileStart* file_start_ = nullptr;   // Null if the container cannot be chained.
  std::optional<WavSamples> wav_;
  bool outlasts_wav_header_ = false;

  // These three are positions in the whole input.
  std::int64_t start_ = 0;
  std::int64_t header_end_ = 0;      // What looks like the start of a file before this is the link's own header.
  std::optional<std::int64_t> end_;  // As far as is known.

  enum class End : std::uint8_t { next_link, announced_by_wav, confirmed_for_wav };
  End end_kind_ = End::next_link;
};

}  // namespace myna
