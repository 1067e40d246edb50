// A zip archive ends with a directory of its members, and then with a record that says where the directory starts.
// Zip64 puts the numbers that outgrow their fields into further records.

#include "formats/pytorch/zip_directory.h"

#include <algorithm>
#include <limits>

#include "formats/byte_reader.h"
#include "formats/excerpt.h"
#include "formats/readers.h"

namespace myna {
namespace {

constexpr std::string_view kMemberMark = "PK\x03\x04", kEntryMark = "PK\x01\x02", kEndMark = "PK\x05\x06",
                           kZip64EndMark = "PK\x06\x06", kZip64LocatorMark = "PK\x06\x07";

// Reads from just after the mark that must be at `offset`.
ByteReader record_at(std::span<const std::byte> bytes, std::uint64_t offset, std::string_view mark,
                     std::string_view file_name) {
  ByteReader reader(bytes, file_name);
  reader.bytes(offset, "the way to a zip record");
  require(reader.text(mark.size(), "a zip record") == mark, "{} is damaged: a zip record is not in its place",
          file_name);
  return reader;
}

struct DirectoryPlace {
  std::uint64_t entries, offset;
};

DirectoryPlace find_directory(std::span<const std::byte> archive, std::string_view file_name) {
  constexpr std::size_t kEndBytes = 22, kMaxCommentBytes = 0xFFFF, kLocatorBytes = 20;
  constexpr std::string_view kWhat = "the end of the zip directory";
  const std::string_view text = as_text(archive);
  const std::size_t tail = text.size() - std::min(text.size(), kEndBytes + kMaxCommentBytes);
  const std::size_t found = text.substr(tail).rfind(kEndMark);
  require(found != std::string_view::npos, "{} is cut off: it is a zip archive that lacks its directory", file_name);
  const std::size_t end = tail + found;

  if (end >= kLocatorBytes && text.substr(end - kLocatorBytes).starts_with(kZip64LocatorMark)) {
    ByteReader locator = record_at(archive, end - kLocatorBytes, kZip64LocatorMark, file_name);
    locator.bytes(4, kWhat);  // The disk's number.
    ByteReader record = record_at(archive, locator.number<std::uint64_t>(kWhat), kZip64EndMark, file_name);
    record.bytes(28, kWhat);  // The record's size, versions and disks.
    const auto entries = record.number<std::uint64_t>(kWhat);
    record.bytes(8, kWhat);  // The directory's size.
    return {entries, record.number<std::uint64_t>(kWhat)};
  }
  ByteReader record = record_at(archive, end, kEndMark, file_name);
  record.bytes(6, kWhat);  // Disks.
  const auto entries = record.number<std::uint16_t>(kWhat);
  record.bytes(4, kWhat);  // The directory's size.
  return {entries, record.number<std::uint32_t>(kWhat)};
}

// The contents of the zip64 field among an entry's extra fields, or nothing.
std::span<const std::byte> zip64_field(ByteReader fields) {
  constexpr std::uint16_t kZip64 = 1;
  constexpr std::string_view kWhat = "an extra field of the zip directory";
  while (fields.rest().size() >= 2 * sizeof(std::uint16_t)) {
    const auto kind = fields.number<std::uint16_t>(kWhat);
    const std::span<const std::byte> contents = fields.bytes(fields.number<std::uint16_t>(kWhat), kWhat);
    if (kind == kZip64) return contents;
  }
  return {};
}

}  // namespace

ZipDirectory::ZipDirectory(std::span<const std::byte> archive, std::string_view file_name)
    : archive_(archive), file_name_(file_name) {
  constexpr std::string_view kWhat = "an entry of the zip directory";
  constexpr std::uint16_t kEncrypted = 1, kStored = 0;
  const auto [entries, offset] = find_directory(archive, file_name);
  require(entries <= kMaxTensors, "{} has more than the limit of {} members", file_name, kMaxTensors);

  ByteReader reader(archive, file_name);
  reader.bytes(offset, "the way to the zip directory");
  for (std::uint64_t index = 0; index < entries; ++index) {
    reader = record_at(reader.rest(), 0, kEntryMark, file_name);
    reader.bytes(4, kWhat);  // Versions.
    const auto flags = reader.number<std::uint16_t>(kWhat);
    const auto method = reader.number<std::uint16_t>(kWhat);
    reader.bytes(8, kWhat);  // The time and the checksum.
    const auto packed_size = reader.number<std::uint32_t>(kWhat);
    const auto size = reader.number<std::uint32_t>(kWhat);
    const auto name_length = reader.number<std::uint16_t>(kWhat);
    const auto extra_length = reader.number<std::uint16_t>(kWhat);
    const auto comment_length = reader.number<std::uint16_t>(kWhat);
    reader.bytes(8, kWhat);  // The disk and the attributes.
    const auto header_offset = reader.number<std::uint32_t>(kWhat);
    const std::string_view name = reader.text(name_length, kWhat);
    ByteReader zip64(zip64_field({reader.bytes(extra_length, kWhat), file_name}), file_name);
    reader.bytes(comment_length, kWhat);

    // The zip64 field holds only the numbers that did not fit, in this order.
    const auto widened = [&](std::uint32_t narrow) -> std::uint64_t {
      return narrow == std::numeric_limits<std::uint32_t>::max() ? zip64.number<std::uint64_t>(kWhat) : narrow;
    };
    Member member{.is_stored_plainly = method == kStored && (flags & kEncrypted) == 0, .size = widened(size)};
    widened(packed_size);
    member.header_offset = widened(header_offset);
    if (!members_.emplace(name, member).second) fail("{} is damaged: {} appears twice", file_name, excerpt(name));
    if (index == 0) top_folder_ = name.substr(0, name.find('/') + 1);
  }
}

std::span<const std::byte> ZipDirectory::bytes_of(std::string_view member) const {
  constexpr std::string_view kWhat = "a member of the zip archive";
  const auto found = members_.find(member);
  if (found == members_.end()) fail("{} is damaged: it lacks its member {}", file_name_, excerpt(member));
  require(found->second.is_stored_plainly,
          "{} was compressed or encrypted by a zip program; unpack it, and pack it again with `zip -0 -r`", file_name_);

  ByteReader reader = record_at(archive_, found->second.header_offset, kMemberMark, file_name_);
  reader.bytes(22, kWhat);  // These fields repeat the directory's.
  const auto name_length = reader.number<std::uint16_t>(kWhat);
  const auto extra_length = reader.number<std::uint16_t>(kWhat);
  reader.bytes(name_length + extra_length, kWhat);
  return reader.bytes(found->second.size, kWhat);
}

}  // namespace myna
