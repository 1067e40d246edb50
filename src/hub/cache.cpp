#include "hub/cache.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <random>
#include <set>

#include "core/files.h"
#include "hub/address.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "models--";

std::string folder_name(std::string_view repository) {
  const std::size_t slash = repository.find('/');
  return fmt::format("{}{}--{}", kPrefix, repository.substr(0, slash), repository.substr(slash + 1));
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

std::set<std::string> blobs_linked_from(const fs::path& path) {
  std::set<std::string> ids;
  for (const fs::path& file : files_under(path)) {
    if (fs::is_symlink(file)) ids.insert(fs::read_symlink(file).filename());
  }
  return ids;
}

}  // namespace

std::vector<fs::path> files_under(const fs::path& path) {
  if (fs::is_regular_file(path)) return {path};
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied, absent)) {
    if (entry.is_regular_file(absent)) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

RepositoryCache::RepositoryCache(const fs::path& cache, const std::string& repository)
    : folder_(cache / folder_name(repository)), locks_(cache / ".locks" / folder_name(repository)) {}

std::vector<std::string> RepositoryCache::repositories_in(const fs::path& cache) {
  std::vector<std::string> repositories;
  for (const std::string& name : names_in(cache)) {
    const std::size_t separator = name.find("--", kPrefix.size());
    if (!name.starts_with(kPrefix) || separator == std::string::npos) continue;
    const std::string owner = name.substr(kPrefix.size(), separator - kPrefix.size());
    const std::string repository = fmt::format("{}/{}", owner, name.substr(separator + 2));
    if (is_repository(repository)) repositories.push_back(repository);
  }
  return repositories;
}

std::vector<std::string> RepositoryCache::commits() const {
  std::vector<std::string> commits = names_in(folder_ / "snapshots");
  std::erase_if(commits, std::not_fn(is_sha1));
  std::ranges::sort(commits, std::greater(), [&](const auto& commit) { return fs::last_write_time(snapshot(commit)); });
  return commits;
}

std::map<std::string, std::string> RepositoryCache::refs() const {
  std::map<std::string, std::string> refs;
  for (const fs::path& file : files_under(folder_ / "refs")) {
    const std::string revision = file.lexically_relative(folder_ / "refs");
    if (const auto commit = commit_of(revision)) refs[revision] = *commit;
  }
  return refs;
}

std::optional<std::string> RepositoryCache::commit_of(const std::string& revision) const {
  if (is_sha1(revision)) return revision;
  std::string commit;
  std::ifstream(folder_ / "refs" / revision) >> commit;
  return is_sha1(commit) ? std::optional(commit) : std::nullopt;
}

bool RepositoryCache::is_marked_absent(const std::string& commit, const std::string& file) const {
  return fs::exists(folder_ / ".no_exist" / commit / file);
}

std::vector<std::string> RepositoryCache::files_of(const std::string& commit) const {
  std::vector<std::string> files;
  for (const fs::path& path : files_under(snapshot(commit))) files.push_back(path.lexically_relative(snapshot(commit)));
  return files;
}

std::vector<std::string> RepositoryCache::listing_of(const std::string& commit) const {
  std::vector<std::string> files;
  std::ifstream listing(folder_ / "listings" / commit);
  for (std::string file; std::getline(listing, file);) {
    if (is_inner_path(file)) files.push_back(file);
  }
  return files;
}

void RepositoryCache::set_listing(const std::string& commit, const std::vector<std::string>& files) const {
  fs::create_directories(folder_ / "listings");
  write_file_atomically(folder_ / "listings" / commit, fmt::to_string(fmt::join(files, "\n")));
}

void RepositoryCache::set_ref(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) == commit) return;
  const fs::path path = folder_ / "refs" / revision;
  fs::create_directories(path.parent_path());
  write_file_atomically(path, commit);
}

void RepositoryCache::mark_absent(const std::string& commit, const std::string& file) const {
  const fs::path path = folder_ / ".no_exist" / commit / file;
  fs::create_directories(path.parent_path());
  write_file_atomically(path, "");
}

void RepositoryCache::link(const std::string& commit, const std::string& file, const std::string& id) const {
  const fs::path path = snapshot(commit) / file;
  fs::create_directories(path.parent_path());
  const fs::path temporary = blob(fmt::format("{}.{:08x}.incomplete", id, std::random_device()()));
  std::error_code no_links;
  fs::create_symlink(blob(id).lexically_relative(path.parent_path()), temporary, no_links);
  fs::rename(no_links ? blob(id) : temporary, path);  // Without links, the file itself goes in the snapshot.
}

bool RepositoryCache::remove_all() const { return fs::remove_all(folder_) > 0; }

bool RepositoryCache::remove_commit(const std::string& commit) const {
  for (const auto& [revision, target] : refs()) {
    if (target == commit) fs::remove(folder_ / "refs" / revision);
  }
  fs::remove_all(folder_ / ".no_exist" / commit);
  fs::remove(folder_ / "listings" / commit);
  return remove_with_blobs(snapshot(commit));
}

bool RepositoryCache::remove_file(const std::string& commit, const std::string& file) const {
  return fs::is_regular_file(snapshot(commit) / file) && remove_with_blobs(snapshot(commit) / file);
}

bool RepositoryCache::remove_with_blobs(const fs::path& target) const {
  const std::set<std::string> used_here = blobs_linked_from(target);
  if (fs::remove_all(target) == 0) return false;
  const std::set<std::string> still_used = blobs_linked_from(folder_ / "snapshots");
  for (const std::string& id : used_here) {
    if (!still_used.contains(id)) fs::remove(blob(id));
  }
  return true;
}

std::uintmax_t RepositoryCache::bytes() const {
  std::uintmax_t total = 0;
  for (const char* part : {"blobs", "snapshots"}) {
    for (const fs::path& file : files_under(folder_ / part)) total += fs::is_symlink(file) ? 0 : fs::file_size(file);
  }
  return total;
}

}  // namespace myna
