#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "media/audio_encoder.h"

// An M4B file whose passages are encoded apart, and so can be kept until all are there.
namespace myna {

// Every packet of AAC holds this many samples, at the file's rate.
inline constexpr int kPacketSamples = 1024;

using AudioPacket = std::vector<std::uint8_t>;

// The packets of one passage depend on no other's, so they may follow any passage that ends in silence. The first one
// only primes the decoder, which delays the sound by its length.
std::vector<AudioPacket> encode_passage(std::span<const float> samples, const AudioEncoderOptions& options);

// The duration of a packet. Throws if the options cannot be met.
double packet_seconds(const AudioEncoderOptions& options);

bool is_cover_picture(std::string_view bytes);  // Players know only JPEG and PNG.

struct ChapterMark {
  std::string title;
  std::int64_t first_packet = 0;
};

struct AudiobookIndex {
  std::string title, author;
  std::string_view cover;  // May be empty.
  std::vector<ChapterMark> chapters;
  std::int64_t packets = 0;  // In the whole book.
};

// The file appears only at `finish`. Until then FFmpeg keeps 64 bytes for each packet, which is 5 MB an hour.
class AudiobookFile {
 public:
  AudiobookFile(const std::filesystem::path& path, const AudioEncoderOptions& options, const AudiobookIndex& index);
  ~AudiobookFile();

  void write(std::span<const AudioPacket> packets);
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace myna
