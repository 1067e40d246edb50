#include "hub/needed_files.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/files.h"

namespace myna {
namespace {

constexpr std::size_t kMaxJsonBytes = 1 << 24;

// A member of the file's outermost object; null if there is none, or if the file is not JSON.
nlohmann::json member_of(const std::filesystem::path& file, const char* key) {
  nlohmann::json root = nlohmann::json::parse(read_file(file, kMaxJsonBytes), nullptr, /*allow_exceptions=*/false);
  return root.contains(key) ? std::move(root[key]) : nlohmann::json();
}

// Empty if the index is malformed.
std::set<std::string> shards_in(const std::filesystem::path& index) {
  std::set<std::string> shards;
  for (const nlohmann::json& entry : member_of(index, "weight_map")) {
    const auto* name = entry.get_ptr<const std::string*>();
    if (name == nullptr || !is_inner_path(*name)) return {};
    shards.insert(*name);
  }
  return shards;
}

class Gatherer {
 public:
  explicit Gatherer(const FileSource& source) : source_(source) {}

  // Each returns the problem, if any.
  std::string_view single_file(const std::string& file) { return has(file) ? "" : "there is no such file"; }

  std::string whisper_folder() {
    if (!has("config.json")) return "it has no config.json; name a single file as OWNER/REPO:FILE";
    if (member_of(files.found.back(), "model_type") != "whisper") {
      return "its config.json is not that of a Whisper model in the transformers format";
    }
    if (!has("generation_config.json")) files.absent_extras.emplace_back("generation_config.json");
    if (!has("vocab.json") && !has("tokenizer.json")) return "it has neither vocab.json nor tokenizer.json";
    return weights();
  }

  NeededFiles files;

 private:
  // A repository with two copies keeps the smaller under these names, and the other as model.fp32.safetensors.
  std::string weights() {
    if (has("model.safetensors")) return "";
    if (!has("model.safetensors.index.json")) return "it has no model.safetensors, whole or in shards";
    const std::set<std::string> shards = shards_in(files.found.back());
    if (shards.empty()) return "its model.safetensors.index.json does not list files of the repository";
    for (const std::string& shard : shards) {
      if (!has(shard)) return fmt::format("its shard {} is missing", shard);
    }
    return "";
  }

  bool has(const std::string& file) {
    const std::optional<std::filesystem::path> path = source_(file);
    if (path) files.found.push_back(*path);
    return path.has_value();
  }

  const FileSource& source_;
};

}  // namespace

NeededFiles gather_needed_files(const Address& address, const FileSource& source) {
  Gatherer gatherer(source);
  gatherer.files.problem = address.file.empty() ? gatherer.whisper_folder() : gatherer.single_file(address.file);
  return std::move(gatherer.files);
}

}  // namespace myna
