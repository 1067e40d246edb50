#include "audiobook/journal.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <nlohmann/json.hpp>
#include <system_error>

#include "core/error.h"

namespace myna {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::uint32_t kMaxRecordBytes = 64 << 20;

// A record is this, and then a passage in MessagePack.
struct RecordHeader {
  std::uint32_t bytes = 0;
  std::uint32_t checksum = 0;
};

std::uint32_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string pack(const RecordedPassage& passage) {
  json lines = json::array(), packets = json::array();
  for (const SpokenLine& line : passage.lines) lines.push_back({line.start, line.end, line.text});
  for (const AudioPacket& packet : passage.packets) packets.push_back(json::binary(packet));
  std::string bytes;
  json::to_msgpack({passage.script_end, std::move(lines), std::move(packets)}, bytes);
  return bytes;
}

RecordedPassage unpack(std::string_view bytes) {
  const json record = json::from_msgpack(bytes);
  RecordedPassage passage{.script_end = record.at(0)};
  for (const json& line : record.at(1)) passage.lines.push_back({line.at(0), line.at(1), line.at(2)});
  for (const json& packet : record.at(2)) passage.packets.push_back(packet.get_binary());
  return passage;
}

}  // namespace

Journal::Journal(const fs::path& book, std::string_view fingerprint)
    : path_(fmt::format("{}.{}.part", absolute(book).string(), fingerprint)),
      lock_(path_, [&book] { fail("another process is writing {}", book.string()); }),
      file_(open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW)) {
  if (file_.number < 0) fail_with_errno("open", path_);
  while (const std::optional<RecordedPassage> passage = read_at(size_)) note(*passage);
  if (ftruncate(file_.number, size_) != 0) fail_with_errno("write", path_);
}

Journal::~Journal() {
  if (passages_.empty()) remove();
}

void Journal::append(const RecordedPassage& passage) {
  std::string record = pack(passage);
  const RecordHeader header{static_cast<std::uint32_t>(record.size()), checksum_of(record)};
  record.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
  for (std::int64_t done = 0; done < std::ssize(record);) {
    const ssize_t count = pwrite(file_.number, record.data() + done, record.size() - done, size_ + done);
    if (count < 0 && errno != EINTR) fail_with_errno("write", path_);
    if (count > 0) done += count;
  }
  size_ += std::ssize(record);
  note(passage);
}

void Journal::replay(const std::function<void(const RecordedPassage&)>& take) const {
  for (std::int64_t offset = 0; offset < size_;) {
    const std::optional<RecordedPassage> passage = read_at(offset);
    require(passage.has_value(), "{} was damaged while it was in use; run this again to mend it", path_.string());
    take(*passage);
  }
}

std::vector<fs::path> Journal::others() const {
  const fs::path own_digits = path_.stem().extension();
  std::vector<fs::path> found;
  std::error_code unlisted;
  for (const fs::path& path : fs::directory_iterator(path_.parent_path(), unlisted)) {
    const std::string digits = path.stem().extension();
    const bool has_fingerprint = digits.size() == own_digits.native().size() &&
                                 digits.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
    if (has_fingerprint && digits != own_digits && path.extension() == path_.extension() &&
        path.stem().stem() == path_.stem().stem()) {
      found.push_back(path);
    }
  }
  return found;
}

void Journal::remove() const { unlink(path_.c_str()); }

std::optional<RecordedPassage> Journal::read_at(std::int64_t& offset) const {
  const auto read_exactly = [this](void* bytes, std::int64_t size, std::int64_t from) {
    const ssize_t count = pread(file_.number, bytes, size, from);
    if (count < 0) fail_with_errno("read", path_);
    return count == size;
  };
  RecordHeader header;
  if (!read_exactly(&header, sizeof header, offset)) return std::nullopt;
  if (header.bytes == 0 || header.bytes > kMaxRecordBytes) return std::nullopt;  // A power cut can leave zeros.
  std::string record(header.bytes, '\0');
  const std::int64_t start = offset + std::int64_t{sizeof header};
  if (!read_exactly(record.data(), header.bytes, start) || checksum_of(record) != header.checksum) return std::nullopt;
  offset = start + header.bytes;
  return unpack(record);
}

void Journal::note(const RecordedPassage& passage) {
  passages_.push_back({passage.script_end, std::ssize(passage.packets), passage.lines.size()});
}

}  // namespace myna
