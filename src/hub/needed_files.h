#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hub/address.h"
#include "hub/model_names.h"

namespace myna {

// Whether models of this role are laid out as language models are: a tokenizer and weights, or a GGUF file.
constexpr bool is_text_role(ModelRole role) {
  return role == ModelRole::language || role == ModelRole::embedding || role == ModelRole::reranking;
}

std::string describe(ModelRole role);  // Such as "a speech model".

// A repository's files. It may look in the cache, or download.
struct FileSource {
  std::function<std::optional<std::filesystem::path>(const std::string& file)> local_copy;  // If there is such a file.
  std::function<std::vector<std::string>()> names;
};

struct NeededFiles {
  ModelRole kind = ModelRole::language;
  std::string main_file;  // The one to open; empty if the model is the whole folder.
  std::vector<std::filesystem::path> found;
  std::vector<std::string> absent_extras;  // Used if they exist, but not required.
  std::string problem;                     // Why this is not a whole model; empty if it is.
};

// Asks `source` for just the files that the model at `address` needs, the small ones first. Without a kind, the files
// tell it.
NeededFiles gather_needed_files(std::optional<ModelRole> kind, const Address& address, const FileSource& source);

}  // namespace myna
