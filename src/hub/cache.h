#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace myna {

// One repository's part of the Hugging Face cache:
//   .locks/models--OWNER--REPO/ID.lock
//   models--OWNER--REPO/blobs/ID                 a file's contents, named by their hash
//                       snapshots/COMMIT/FILE    a link to a blob
//                       refs/REVISION            the commit of a branch or tag
//                       .no_exist/COMMIT/FILE    marks a file that the commit lacks
//                       listings/COMMIT          the names of all its files, one a line; only Myna writes this
// Every name given here has passed the checks of address.h.
class RepositoryCache {
 public:
  RepositoryCache(const std::filesystem::path& cache, const std::string& repository);

  static std::vector<std::string> repositories_in(const std::filesystem::path& cache);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path blob(const std::string& id) const { return folder_ / "blobs" / id; }
  std::filesystem::path lock(const std::string& id) const { return locks_ / (id + ".lock"); }
  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

  std::vector<std::string> commits() const;         // Newest first.
  std::map<std::string, std::string> refs() const;  // From revision to commit.
  std::optional<std::string> commit_of(const std::string& revision) const;
  bool is_marked_absent(const std::string& commit, const std::string& file) const;
  std::vector<std::string> files_of(const std::string& commit) const;    // Those in the snapshot.
  std::vector<std::string> listing_of(const std::string& commit) const;  // Those on the hub; empty if not known.

  void set_listing(const std::string& commit, const std::vector<std::string>& files) const;
  void set_ref(const std::string& revision, const std::string& commit) const;
  void mark_absent(const std::string& commit, const std::string& file) const;
  void link(const std::string& commit, const std::string& file, const std::string& id) const;

  // Each also deletes the blobs that only it used, and returns whether it found anything.
  bool remove_all() const;
  bool remove_commit(const std::string& commit) const;
  bool remove_file(const std::string& commit, const std::string& file) const;

  std::uintmax_t bytes() const;

 private:
  bool remove_with_blobs(const std::filesystem::path& target) const;

  std::filesystem::path folder_, locks_;
};

// The files and links to files at or under `path`, sorted. Empty if it does not exist.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& path);

}  // namespace myna
