#pragma once

#include <cstdint>
#include <filesystem>
#include <set>

namespace myna {

// Recent versions of `huggingface_hub` keep a large file once for the whole cache, as `blobs/XX/HASH`, and make each
// repository's blob a link to it. Myna reads through those links, and never makes one.

// The shared blobs that a repository's folder in the cache links to.
std::set<std::filesystem::path> shared_blobs_of(const std::filesystem::path& repository_folder);

// Deletes those of `blobs` to which no repository in `cache` links any more, and returns the bytes freed.
std::uintmax_t remove_unused_shared_blobs(const std::filesystem::path& cache,
                                          const std::set<std::filesystem::path>& blobs);

}  // namespace myna
