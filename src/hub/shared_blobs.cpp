#include "hub/shared_blobs.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "hub/cache.h"
#include "hub/file_lock.h"

namespace myna {

namespace fs = std::filesystem;

std::set<fs::path> shared_blobs_of(const fs::path& repository_folder) {
  const fs::path store = fs::weakly_canonical(repository_folder.parent_path() / "blobs");
  std::set<fs::path> blobs;
  for (const fs::path& blob : files_under(repository_folder / "blobs")) {
    const fs::path target = fs::canonical(blob);
    if (target.parent_path().parent_path() == store) blobs.insert(target);
  }
  return blobs;
}

std::uintmax_t remove_unused_shared_blobs(const fs::path& cache, const std::set<fs::path>& blobs) {
  std::uintmax_t freed = 0;
  for (const fs::path& blob : blobs) {
    // `huggingface_hub` holds this lock while it adds a link, and lists the links in the `.refs` file.
    const FileLock lock(blob.string() + ".lock", [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
    const auto links_to_it = [&](const fs::directory_entry& folder) { return shared_blobs_of(folder).contains(blob); };
    if (!fs::exists(blob) || std::ranges::any_of(fs::directory_iterator(cache), links_to_it)) continue;
    freed += fs::file_size(blob);
    fs::remove(blob);
    fs::remove(blob.string() + ".refs");
  }
  return freed;
}

}  // namespace myna
