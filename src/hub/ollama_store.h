#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hub/ollama_manifest.h"
#include "hub/settings.h"

// The models that Ollama has downloaded. Its store has a manifest at manifests/HOST/NAMESPACE/MODEL/TAG for each, which
// lists the model's layers by the digests under which they lie in blobs/. Myna never writes there.
namespace myna {

// `name` is [[HOST/]NAMESPACE/]MODEL[:TAG], in either case. Nothing if no store has it, or if the name also spells a
// path, or a repository in the hub's cache. Throws if its manifest is bad, or a layer is missing.
std::optional<OllamaModel> find_ollama_model(std::string_view name, const HubSettings& settings);

// Sorted, and as short as they can be: "llama3.2" for the tag "latest", and otherwise such as "llama3.2:1b".
std::vector<std::string> ollama_model_names(const HubSettings& settings);

}  // namespace myna
