#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hub/address.h"
#include "hub/cache.h"
#include "hub/checksum.h"
#include "hub/http_client.h"
#include "hub/pinned_files.h"
#include "hub/settings.h"

namespace myna {

// Brings files of one revision into the cache. The first file settles the commit, so that the rest belong with it.
class Downloader {
 public:
  // With `pinned`, the repository has only that file, and the hub is asked nothing.
  Downloader(const HubSettings& settings, const Address& address, std::optional<PinnedFile> pinned = {});

  // Asks the hub whether the repository has this file. The next five functions take only files that it has.
  bool exists(const std::string& file);

  std::int64_t size_of(const std::string& file) const { return blobs_.at(file).size; }
  std::filesystem::path path_of(const std::string& file) const;  // Its place in the snapshot.
  bool is_cached(const std::string& file) const;                 // It may still fail its checksum.

  // Returns a range of the file's bytes, which are neither verified nor kept.
  std::string peek(const std::string& file, std::int64_t first, std::int64_t count);

  // Downloads the file unless the cache has a verified copy, and returns its path.
  std::filesystem::path fetch(const std::string& file);

  // The names of all files in the repository.
  const std::vector<std::string>& list();

  // Points the revision at the new snapshot. Until then, an older one stays in use.
  void finish() const;

  void notify(const std::string& line) const;

  const Address& address() const { return address_; }
  const std::string& commit() const { return commit_; }

 private:
  std::string_view endpoint() const;
  std::string revision_in_url() const;
  std::string url_of(const std::string& file) const;
  std::optional<Blob> look_up(const std::string& file);
  std::string list_page(const std::string& url);
  HttpResponse get_file(const std::string& file, const HttpRange& range, const HttpClient::Receiver& receive);
  void peek_rest(const std::string& file, std::int64_t first, std::int64_t count, std::string& bytes);
  void download(const std::string& file, const Blob& blob);
  void download_rest(const std::string& file, const Blob& blob, const std::filesystem::path& partial);
  [[noreturn]] void fail_with(const HttpResponse& response) const;

  // `attempt` runs again after a passing failure, for as long as `progress` grows every few times.
  void with_retries(const std::function<void()>& attempt, const std::function<std::int64_t()>& progress) const;
  void wait(std::chrono::duration<double> time) const;

  const HubSettings& settings_;
  Address address_;
  std::optional<PinnedFile> pinned_;
  RepositoryCache cache_;
  HttpClient http_;
  std::string commit_;
  std::vector<std::string> listing_;
  std::map<std::string, Blob> blobs_;  // By file name.
};

}  // namespace myna
