#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audiobook/subtitles.h"
#include "core/descriptor.h"
#include "hub/file_lock.h"
#include "media/audiobook_file.h"

namespace myna {

struct RecordedPassage {
  std::size_t script_end = 0;     // The index of the script's entry after it.
  std::vector<SpokenLine> lines;  // Timed from its first sample.
  std::vector<AudioPacket> packets;
};

// The passages of a book that have been recorded so far, in a file beside it: BOOK.FINGERPRINT.part. It is only ever
// appended to. Each record has its length and a checksum, so whatever a crash or a full disk has cut short is dropped.
class Journal {
 public:
  // Takes over the whole records of an earlier run with this fingerprint. Throws if another process has the file.
  Journal(const std::filesystem::path& book, std::string_view fingerprint);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();  // Removes the file if it has no record.

  struct Summary {
    std::size_t script_end = 0;
    std::int64_t packets = 0;
    std::size_t lines = 0;
  };

  const std::vector<Summary>& passages() const { return passages_; }
  std::size_t script_end() const { return passages_.empty() ? 0 : passages_.back().script_end; }

  void append(const RecordedPassage& passage);
  void replay(const std::function<void(const RecordedPassage&)>& take) const;

  std::vector<std::filesystem::path> others() const;  // The journals of this book with other fingerprints.
  void remove() const;

 private:
  std::optional<RecordedPassage> read_at(std::int64_t& offset) const;  // Moves `offset` past a whole record.
  void note(const RecordedPassage& passage);

  std::filesystem::path path_;
  FileLock lock_;
  Descriptor file_;
  std::int64_t size_ = 0;
  std::vector<Summary> passages_;
};

}  // namespace myna
