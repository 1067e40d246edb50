#include "media/signatures.h"

#include <cstdint>
#include <string>

namespace myna {
namespace {

bool has_at(std::string_view bytes, std::size_t offset, std::string_view text) {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(text);
}

std::int64_t byte_at(std::string_view bytes, std::size_t offset) { return static_cast<unsigned char>(bytes[offset]); }

// The count of bytes after the first eight.
std::int64_t riff_length(std::string_view head) {
  return byte_at(head, 4) | byte_at(head, 5) << 8 | byte_at(head, 6) << 16 | byte_at(head, 7) << 24;
}

// An Ogg page is 27 bytes, of which the last counts the segments, then each segment's length, then the segments.
bool ends_inside_ogg_page(const ByteSource& source) {
  constexpr std::size_t kHeaderBytes = 27;
  const std::string tail = source.tail(kHeaderBytes + 255 + 255 * 255);
  const std::size_t start = tail.rfind(std::string_view("OggS\0", 5));
  if (start == std::string::npos) return false;
  const std::string_view page = std::string_view(tail).substr(start);
  if (page.size() < kHeaderBytes) return true;
  const std::int64_t segments = byte_at(page, kHeaderBytes - 1);
  std::size_t length = kHeaderBytes + segments;
  for (const unsigned char segment_length : page.substr(kHeaderBytes, segments)) length += segment_length;
  return page.size() < length;
}

}  // namespace

bool is_riff(std::string_view head) { return head.starts_with("RIFF") && head.size() >= 12; }
bool is_wav(std::string_view head) { return is_riff(head) && has_at(head, 8, "WAVE"); }

bool is_riff_of_unknown_length(std::string_view head) {
  if (!is_riff(head)) return false;
  const std::int64_t length = riff_length(head);
  const auto is_near = [&](std::int64_t limit) { return std::abs(length - limit) <= 1 << 16; };
  return length == 0 || is_near(INT32_MAX) || is_near(UINT32_MAX);
}

bool is_mp4(std::string_view head) { return has_at(head, 4, "ftyp"); }

bool lacks_announced_bytes(const ByteSource& source) {
  const std::string_view head = source.head();
  if (head.starts_with("OggS")) return ends_inside_ogg_page(source);
  // The first eight bytes are not added, because some writers count them in.
  return is_riff(head) && !is_riff_of_unknown_length(head) &&
         source.size().value_or(source.position()) < riff_length(head);
}

}  // namespace myna
