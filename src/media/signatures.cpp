#include "media/signatures.h"

#include <algorithm>
#include <array>
#include <string>

namespace myna {
namespace {

using namespace std::string_view_literals;

bool has_at(std::string_view bytes, std::size_t offset, std::string_view text) {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(text);
}

std::int64_t byte_at(std::string_view bytes, std::size_t offset) { return static_cast<unsigned char>(bytes[offset]); }

bool is_stand_in(std::int64_t length) {
  const auto is_near = [&](std::int64_t limit) { return std::abs(length - limit) <= 1 << 16; };
  return is_near(INT32_MAX) || is_near(UINT32_MAX);
}

constexpr auto kFileStarts = std::to_array<FileStart>({
    {"flac", "fLaC", [](std::string_view start) { return (start[4] & 0x7F) == 0 && has_at(start, 5, "\0\0\x22"sv); }},
    {"mp3", "ID3", [](std::string_view start) { return id3_tag_length(start) > 0; }},
    {"ogg", "OggS", [](std::string_view start) { return has_at(start, 4, "\0\x02"sv); }},  // A stream's first page.
    {"wav", "RIFF", is_wav},
});

}  // namespace

bool is_riff(std::string_view head) { return head.starts_with("RIFF") && head.size() >= 12; }
bool is_wav(std::string_view head) { return is_riff(head) && has_at(head, 8, "WAVE"); }

// Each chunk of a RIFF file starts as the file does, with a name and a length of four bytes each.
std::int64_t riff_length(std::string_view head) {
  return byte_at(head, 4) | byte_at(head, 5) << 8 | byte_at(head, 6) << 16 | byte_at(head, 7) << 24;
}

bool is_riff_of_unknown_length(std::string_view head) {
  return is_riff(head) && (riff_length(head) == 0 || is_stand_in(riff_length(head)));
}

bool is_mp4(std::string_view head) { return has_at(head, 4, "ftyp"); }

// The header is "ID3", a version from 2 to 4, a zero, four bits of flags, and a length in four bytes of seven bits.
std::int64_t id3_tag_length(std::string_view bytes) {
  constexpr std::size_t kHeaderBytes = 10;
  if (bytes.size() < kHeaderBytes || !bytes.starts_with("ID3")) return 0;
  if (bytes[3] < 2 || bytes[3] > 4 || bytes[4] != 0 || (bytes[5] & 0x0F) != 0) return 0;
  std::int64_t length = 0;
  for (const unsigned char digit : bytes.substr(6, 4)) {
    if (digit >= 0x80) return 0;
    length = length << 7 | digit;
  }
  return length + static_cast<std::int64_t>(kHeaderBytes);
}

bool has_closing_tag(std::string_view bytes) {
  return bytes.starts_with("TAG") || bytes.find("APETAGEX") != std::string_view::npos ||
         bytes.find("LYRICSBEGIN") != std::string_view::npos;
}

const FileStart* file_start_of(std::string_view container) {
  const auto* found = std::ranges::find(kFileStarts, container, &FileStart::container);
  return found != kFileStarts.end() ? found : nullptr;
}

std::optional<WavSamples> find_wav_samples(ByteSource& source) {
  constexpr std::int64_t kMostHeaderBytes = 1 << 20;
  std::string header = source.peek(12);
  if (!is_wav(header)) return std::nullopt;
  for (std::int64_t offset = 12, chunks = 0; offset < kMostHeaderBytes && chunks < 64; ++chunks) {
    header = source.peek(offset + 8);
    if (std::ssize(header) < offset + 8) break;
    const std::string_view chunk = std::string_view(header).substr(offset);
    const std::int64_t length = riff_length(chunk);
    if (chunk.starts_with("data")) return {{offset + 8, is_stand_in(length) ? std::nullopt : std::optional(length)}};
    offset += 8 + length + length % 2;
  }
  return std::nullopt;
}

bool follows_wav_samples(std::string_view rest, std::string_view head, const WavSamples& samples) {
  const std::int64_t length = samples.length.value_or(0);
  const auto starts_other_part = [&](std::string_view bytes) {
    if (bytes.size() < 8 || is_wav(bytes) || id3_tag_length(bytes) > 0 || bytes.starts_with("APETAGEX")) return true;
    if (bytes.starts_with("LIST") || bytes.starts_with("id3 ") || bytes.starts_with("ID3 ")) return true;
    // Samples may look like a chunk's name, so any other chunk must also fit into the file's announced length.
    const bool has_name = std::ranges::all_of(bytes.substr(0, 4), [](char c) { return c >= ' ' && c <= '~'; });
    return has_name && !bytes.starts_with("data") && !is_riff_of_unknown_length(head) &&
           samples.offset + length + riff_length(bytes) <= riff_length(head);
  };
  // An odd length should be followed by a byte of padding, which some writers leave out.
  return starts_other_part(rest) || (length % 2 == 1 && starts_other_part(rest.substr(1)));
}

// An Ogg page is 27 bytes, of which the last counts the segments, then each segment's length, then the segments.
bool lacks_ogg_ending(const ByteSource& source) {
  constexpr std::size_t kHeaderBytes = 27;
  constexpr std::size_t kMostTagBytes = 1024;
  const std::string tail = source.tail(kHeaderBytes + 255 + 255 * 255 + kMostTagBytes);
  const std::size_t start = tail.rfind("OggS\0"sv);
  if (start == std::string::npos) return !tail.empty();
  const std::string_view page = std::string_view(tail).substr(start);
  if (page.size() < kHeaderBytes) return true;
  const std::int64_t segments = byte_at(page, kHeaderBytes - 1);
  std::size_t length = kHeaderBytes + segments;
  for (const unsigned char segment_length : page.substr(kHeaderBytes, segments)) length += segment_length;
  const bool is_last_page = (page[5] & 4) != 0;
  return page.size() < length || (!is_last_page && page.size() > length + kMostTagBytes);
}

}  // namespace myna
