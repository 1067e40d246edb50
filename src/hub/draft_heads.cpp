#include "hub/draft_heads.h"

#include <algorithm>

#include "hub/cache.h"
#include "hub/downloader.h"
#include "hub/gguf_names.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// The repository, the commit and the file, if the cache holds the model.
std::optional<Address> address_in_cache(const fs::path& model, const HubSettings& settings) {
  if (!model.string().starts_with(settings.cache.string())) return std::nullopt;
  for (const std::string& repository : RepositoryCache::repositories_in(settings.cache)) {
    const RepositoryCache cache(settings.cache, repository);
    if (!model.string().starts_with((cache.folder() / "").string())) continue;
    for (const std::string& commit : cache.commits()) {
      const std::string snapshot = (cache.snapshot(commit) / "").string();
      if (model.string().starts_with(snapshot))
        return Address{.repository = repository, .revision = commit, .file = model.string().substr(snapshot.size())};
    }
  }
  return std::nullopt;
}

std::optional<fs::path> head_in_folder(const fs::path& model) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(model).parent_path(), unreadable)) {
    if (std::string name = entry.path().filename().string(); is_named_after(name, model.string()))
      names.push_back(std::move(name));
  }
  const std::string head = choose_mtp_head(names, model.string());
  return head.empty() ? std::nullopt : std::optional(model.parent_path() / head);
}

std::optional<fs::path> find_head(const fs::path& model, const HubSettings& settings, bool may_list) {
  if (model.extension() != ".gguf" || is_mtp_head(model.filename().string())) return std::nullopt;
  const std::optional<Address> address = address_in_cache(model, settings);
  if (!address) return head_in_folder(model);

  const RepositoryCache cache(settings.cache, address->repository);
  const std::string& commit = address->revision;
  const std::string cached = choose_mtp_head(cache.files_of(commit), address->file);
  if (!cached.empty() && (settings.offline || is_named_after(cached, address->file)))
    return cache.snapshot(commit) / cached;
  if (settings.offline) return std::nullopt;

  HubSettings impatient =
      settings;  // The model is complete, so its load should not wait for a hub that is out of reach.
  impatient.most_failures_in_a_row = 1;
  Downloader downloader(impatient, *address);
  std::vector<std::string> names = cache.listing_of(commit);
  if (names.empty() && may_list) {
    names = downloader.list();
    cache.set_listing(commit, names);
  }
  const std::string head = choose_mtp_head(names, address->file);
  if (!head.empty() && head == cached) return cache.snapshot(commit) / cached;
  return !head.empty() && downloader.exists(head) ? std::optional(downloader.fetch(head)) : std::nullopt;
}

}  // namespace

std::optional<fs::path> find_head_beside(const fs::path& model, const HubSettings& settings) {
  return find_head(model, settings, /*may_list=*/true);
}

std::optional<fs::path> find_listed_head(const fs::path& model, const HubSettings& settings) {
  return find_head(model, settings, /*may_list=*/false);
}

}  // namespace myna
