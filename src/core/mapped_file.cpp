#include "core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <functional>
#include <optional>

#include "core/descriptor.h"
#include "core/out_of_memory.h"
#include "core/platform/mapping_guard.h"
#include "core/platform/virtual_memory.h"

namespace myna {

struct MappedFile::Mapping {
  // Opening a pipe must not wait for a writer.
  explicit Mapping(const std::filesystem::path& path)
      : path(path), file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (file.number < 0 || fstat(file.number, &opened) != 0) fail_with_errno("open", path);
  }

  std::filesystem::path path;
  Descriptor file;  // It stays open, because the path may come to name another file.
  struct stat opened{};
  std::optional<MappingGuard> guard;  // An empty file is not mapped, and has none.
};

MappedFile::MappedFile(const std::filesystem::path& path) : mapping_(std::make_unique<Mapping>(path)) {
  require(S_ISREG(mapping_->opened.st_mode), "cannot open {}: not a regular file", path.string());
  const auto size = static_cast<std::size_t>(mapping_->opened.st_size);
  if (size == 0) return;
  const void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, mapping_->file.number, 0);
  if (address == MAP_FAILED && errno == ENOMEM) throw OutOfMemory("could not map " + path.string());
  if (address == MAP_FAILED) fail_with_errno("map", path);
  bytes_ = {static_cast<const std::byte*>(address), size};
  mapping_->guard.emplace(bytes_);
}

MappedFile::~MappedFile() {
  mapping_->guard.reset();  // It must go first, because another mapping may take these addresses.
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> part) const {
  if (std::less()(part.data(), bytes_.data()) || !std::less()(part.data(), bytes_.data() + bytes_.size())) return;
  evict_file_pages(part);
}

// The time of the last status change would not serve: renaming or deleting the file moves it too.
void MappedFile::require_unchanged() const {
  const struct stat& opened = mapping_->opened;
  struct stat now{};
  if (fstat(mapping_->file.number, &now) != 0) fail_with_errno("read", mapping_->path);
  require(now.st_size == opened.st_size && now.st_mtim.tv_sec == opened.st_mtim.tv_sec &&
              now.st_mtim.tv_nsec == opened.st_mtim.tv_nsec,
          "{} was overwritten while it was in use; load it again once it is complete", mapping_->path.string());
  require(!mapping_->guard || !mapping_->guard->has_faulted(),
          "cannot read {}: it was cut short while it was in use, or its disk failed", mapping_->path.string());
}

void require_unchanged(const MappedFiles& files) {
  for (const auto& file : files) file->require_unchanged();
}

}  // namespace myna
