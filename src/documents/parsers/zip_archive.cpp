#include "documents/parsers/zip_archive.h"

#include <array>

#include "core/error.h"
#include "formats/excerpt.h"

namespace myna {

ZipArchive::ZipArchive(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), /*freep=*/0, &error);
  if (source != nullptr) zip_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (zip_) return;
  zip_source_free(source);
  fail("is not a whole zip archive, as an EPUB must be: {}", cause);
}

// A book that was made on Windows or macOS may spell a name in another case than its links do.
zip_int64_t ZipArchive::index_of(const std::string& path) const {
  const zip_int64_t exact = zip_name_locate(zip_.get(), path.c_str(), 0);
  return exact >= 0 ? exact : zip_name_locate(zip_.get(), path.c_str(), ZIP_FL_NOCASE);
}

std::string ZipArchive::path_named(const std::string& file_name) const {
  const zip_int64_t index = zip_name_locate(zip_.get(), file_name.c_str(), ZIP_FL_NODIR);
  const char* path = index < 0 ? nullptr : zip_get_name(zip_.get(), index, 0);
  return path == nullptr ? "" : path;
}

std::string ZipArchive::read(const std::string& path) {
  const zip_int64_t index = index_of(path);
  require(index >= 0, "lacks its file {}", excerpt(path));
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip_.get(), index, 0), zip_fclose);
  if (!file) fail("has a file, {}, that cannot be unpacked: {}", excerpt(path), zip_strerror(zip_.get()));
  std::string contents;
  std::array<char, 1 << 14> chunk{};
  while (const zip_int64_t count = zip_fread(file.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail("has a damaged file, {}: {}", excerpt(path), zip_file_strerror(file.get()));
    contents.append(chunk.data(), count);
    unpacked_ += count;
    require(contents.size() <= kMaxEntryBytes, "has a file, {}, that unpacks to more than the limit of {} MiB",
            excerpt(path), kMaxEntryBytes >> 20);
    require(unpacked_ <= kMaxUnpackedBytes, "unpacks to more than the limit of {} MiB", kMaxUnpackedBytes >> 20);
  }
  return contents;
}

}  // namespace myna
