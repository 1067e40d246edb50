#include "hub/ollama_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "core/files.h"
#include "hub/address.h"
#include "hub/cache.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUsualHost = "registry.ollama.ai/";
constexpr std::string_view kUsualNamespace = "library/";
constexpr std::string_view kUsualTag = ":latest";

// A name's shortest form, given any of its forms.
std::string shortest(std::string_view name) {
  const auto parts = std::ranges::count(name, '/') + 1;
  if (parts == 3 && name.starts_with(kUsualHost)) return shortest(name.substr(kUsualHost.size()));
  if (parts == 2 && name.starts_with(kUsualNamespace)) name.remove_prefix(kUsualNamespace.size());
  if (name.ends_with(kUsualTag)) name.remove_suffix(kUsualTag.size());
  return std::string(name);
}

// What cannot be read, as another user's store may not be, has nothing in it.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

struct Listed {
  std::string name;
  fs::path store, manifest;
};

// A name is looked up in this list, and never made into a path, so no name leads out of a store.
std::vector<Listed> list_manifests(const HubSettings& settings) {
  constexpr int kPartsOfName = 4;
  std::vector<Listed> all;
  for (const fs::path& store : settings.ollama_stores) {
    std::vector paths{store / "manifests"};
    for (int depth = 0; depth < kPartsOfName; ++depth) {
      for (const fs::path& folder : std::exchange(paths, {})) {
        std::ranges::move(entries_of(folder), std::back_inserter(paths));
      }
    }
    for (const fs::path& path : paths) {
      if (std::error_code ignored; !fs::is_regular_file(path, ignored)) continue;
      const fs::path model = path.parent_path().lexically_relative(store / "manifests");
      all.push_back({shortest(fmt::format("{}:{}", model.string(), path.filename().string())), store, path});
    }
  }
  return all;
}

bool names_another_model(std::string_view name, const HubSettings& settings) {
  const std::optional<Address> address = Address::parse(name);
  std::error_code ignored;
  if (fs::exists(name, ignored)) return true;
  return address && fs::exists(RepositoryCache(settings.cache, address->repository).folder(), ignored);
}

}  // namespace

std::optional<OllamaModel> find_ollama_model(std::string_view name, const HubSettings& settings) {
  const std::string wanted = shortest(lower_case(name));
  for (const auto& [listed, store, manifest] : list_manifests(settings)) {
    if (lower_case(listed) != wanted || names_another_model(name, settings)) continue;
    try {
      return read_ollama_manifest(read_file(manifest, kMaxOllamaTextBytes), store / "blobs");
    } catch (const Error& error) {
      fail("cannot open Ollama's model {}: {}", printable(name), error.what());
    }
  }
  return std::nullopt;
}

std::vector<std::string> ollama_model_names(const HubSettings& settings) {
  std::set<std::string> names;
  for (const Listed& listed : list_manifests(settings)) names.insert(listed.name);
  return {names.begin(), names.end()};
}

}  // namespace myna
