#include "hub/ollama_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "core/files.h"
#include "formats/client_json.h"
#include "formats/excerpt.h"
#include "hub/address.h"
#include "hub/cache.h"

namespace myna {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxTextBytes = 1 << 20;  // Of a manifest, or of a layer that is text.
constexpr std::size_t kMaxLayers = 64;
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

std::string text_at(const Json& layer, const char* key) {
  require(layer.is_object() && layer.contains(key) && layer[key].is_string(), "expected a {} for each layer", key);
  return layer[key].get<std::string>();
}

fs::path blob_of(const Json& layer, const fs::path& blobs) {
  constexpr std::string_view kAlgorithm = "sha256:";
  constexpr std::size_t kDigits = 64;
  const std::string digest = text_at(layer, "digest");
  const bool is_digest = digest.starts_with(kAlgorithm) && digest.size() == kAlgorithm.size() + kDigits &&
                         digest.find_first_not_of("0123456789abcdefABCDEF", kAlgorithm.size()) == std::string::npos;
  require(is_digest, "expected a digest of SHA-256, found {}", excerpt(digest));
  fs::path path = blobs / ("sha256-" + digest.substr(kAlgorithm.size()));
  std::error_code ignored;
  require(fs::is_regular_file(path, ignored), "its layer {} is missing; pull it again with Ollama", path.string());
  return path;
}

bool names_another_model(std::string_view name, const HubSettings& settings) {
  const std::optional<Address> address = Address::parse(name);
  std::error_code ignored;
  if (fs::exists(name, ignored)) return true;
  return address && fs::exists(RepositoryCache(settings.cache, address->repository).folder(), ignored);
}

}  // namespace

OllamaModel read_ollama_manifest(std::string_view manifest, const fs::path& blobs) {
  constexpr std::string_view kMediaType = "application/vnd.ollama.image.";
  const Json json = parse_client_json(manifest);
  const Json layers = json.is_object() ? json.value("layers", Json()) : Json();
  require(layers.empty() || (layers.is_array() && layers.size() <= kMaxLayers),
          "expected a list of at most {} layers in its manifest", kMaxLayers);
  OllamaModel model;
  for (const Json& layer : layers) {
    const std::string type = text_at(layer, "mediaType");
    const std::string kind = type.starts_with(kMediaType) ? type.substr(kMediaType.size()) : "";
    if (kind == "model") model.weights = blob_of(layer, blobs);
    if (kind == "adapter") model.adapters.push_back(blob_of(layer, blobs));
    if (kind == "system") model.system = read_file(blob_of(layer, blobs), kMaxTextBytes);
    if (kind == "params") model.parameters = read_file(blob_of(layer, blobs), kMaxTextBytes);
    if (kind == "messages") model.messages = read_file(blob_of(layer, blobs), kMaxTextBytes);
  }
  require(!model.weights.empty(), "it has no GGUF weights, as is so of the models that run in Ollama's cloud");
  return model;
}

std::optional<OllamaModel> find_ollama_model(std::string_view name, const HubSettings& settings) {
  const std::string wanted = shortest(lower_case(name));
  for (const auto& [listed, store, manifest] : list_manifests(settings)) {
    if (lower_case(listed) != wanted || names_another_model(name, settings)) continue;
    try {
      OllamaModel model = read_ollama_manifest(read_file(manifest, kMaxTextBytes), store / "blobs");
      model.manifest = manifest;
      return model;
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
