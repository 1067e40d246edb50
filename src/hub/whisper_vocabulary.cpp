#include "hub/whisper_vocabulary.h"

#include <optional>
#include <string>

#include "hub/cache.h"
#include "hub/model_names.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// All sizes share their text tokens. Only the English-only models have others.
std::optional<fs::path> cached_vocabulary(bool multilingual, const fs::path& root) {
  for (const ShortName& entry : short_names()) {
    if (!entry.stands_for.starts_with("openai/whisper-") || entry.stands_for.ends_with(".en") == multilingual) continue;
    const RepositoryCache cache(root, std::string(entry.stands_for));
    const std::optional<std::string> commit = cache.commit_of("main");
    std::error_code absent;
    if (commit && fs::exists(cache.snapshot(*commit) / "vocab.json", absent)) return cache.snapshot(*commit);
  }
  return std::nullopt;
}

}  // namespace

VocabularySource whisper_vocabularies(const HubSettings& settings) {
  return [settings](bool multilingual) {
    if (const auto folder = cached_vocabulary(multilingual, settings.cache)) return *folder;
    const char* file = multilingual ? "openai/whisper-tiny:vocab.json" : "openai/whisper-tiny.en:vocab.json";
    return resolve_model(ModelRole::transcription, file, settings).parent_path();
  };
}

}  // namespace myna
