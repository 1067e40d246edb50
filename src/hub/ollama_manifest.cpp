#include "hub/ollama_manifest.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/files.h"
#include "formats/client_json.h"
#include "formats/excerpt.h"

namespace myna {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxLayers = 64;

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
    if (kind == "system") model.system = read_file(blob_of(layer, blobs), kMaxOllamaTextBytes);
    if (kind == "params") model.parameters = read_file(blob_of(layer, blobs), kMaxOllamaTextBytes);
    if (kind == "messages") model.messages = read_file(blob_of(layer, blobs), kMaxOllamaTextBytes);
  }
  require(!model.weights.empty(), "it has no GGUF weights, as is so of the models that run in Ollama's cloud");
  return model;
}

}  // namespace myna
