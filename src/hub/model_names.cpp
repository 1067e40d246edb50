#include "hub/model_names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

#include "core/error.h"
#include "hub/address.h"
#include "hub/cache.h"
#include "hub/diarization_names.h"
#include "hub/downloader.h"
#include "hub/draft_heads.h"
#include "hub/gguf_names.h"
#include "hub/needed_files.h"
#include "hub/ollama_store.h"
#include "hub/pinned_files.h"
#include "hub/preflight.h"
#include "hub/shared_blobs.h"
#include "hub/speech_names.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// Where two stand for the same model, a listing shows the first.
constexpr auto kShortNames = std::to_array<ShortName>({
    {"tiny", ModelRole::transcription, "openai/whisper-tiny"},
    {"tiny.en", ModelRole::transcription, "openai/whisper-tiny.en"},
    {"base", ModelRole::transcription, "openai/whisper-base"},
    {"base.en", ModelRole::transcription, "openai/whisper-base.en"},
    {"small", ModelRole::transcription, "openai/whisper-small"},
    {"small.en", ModelRole::transcription, "openai/whisper-small.en"},
    {"medium", ModelRole::transcription, "openai/whisper-medium"},
    {"medium.en", ModelRole::transcription, "openai/whisper-medium.en"},
    {"large-v1", ModelRole::transcription, "openai/whisper-large"},
    {"large-v2", ModelRole::transcription, "openai/whisper-large-v2"},
    {"large-v3", ModelRole::transcription, "openai/whisper-large-v3"},
    {"large", ModelRole::transcription, "openai/whisper-large-v3"},
    {"turbo", ModelRole::transcription, "openai/whisper-large-v3-turbo"},
    {"large-v3-turbo", ModelRole::transcription, "openai/whisper-large-v3-turbo"},
    {"distil-small.en", ModelRole::transcription, "distil-whisper/distil-small.en"},
    {"distil-medium.en", ModelRole::transcription, "distil-whisper/distil-medium.en"},
    {"distil-large-v2", ModelRole::transcription, "distil-whisper/distil-large-v2"},
    {"distil-large-v3", ModelRole::transcription, "distil-whisper/distil-large-v3"},
    {"distil-large-v3.5", ModelRole::transcription, "distil-whisper/distil-large-v3.5"},
    {"small.en-tdrz", ModelRole::transcription, "akashmjn/tinydiarize-whisper.cpp:ggml-small.en-tdrz.bin"},
    {"parakeet", ModelRole::transcription, "nvidia/parakeet-tdt-0.6b-v3"},
    {"silero-v5.1.2", ModelRole::vad, "ggml-org/whisper-vad:ggml-silero-v5.1.2.bin"},
    {"silero-v6.2.0", ModelRole::vad, "ggml-org/whisper-vad:ggml-silero-v6.2.0.bin"},
    {"pyannote-segmentation-3.0", ModelRole::diarization, "onnx-community/pyannote-segmentation-3.0:onnx/model.onnx"},
    {"campplus", ModelRole::diarization, kCampPlusAddress},
    {"kokoro", ModelRole::speech, kKokoroRepository},
    {"qwen3-tts-0.6b", ModelRole::speech, "Qwen/Qwen3-TTS-12Hz-0.6B-CustomVoice"},
    {"qwen3-tts-0.6b-base", ModelRole::speech, "Qwen/Qwen3-TTS-12Hz-0.6B-Base"},
    {"qwen3-tts-1.7b", ModelRole::speech, "Qwen/Qwen3-TTS-12Hz-1.7B-CustomVoice"},
    {"qwen3-tts-1.7b-base", ModelRole::speech, "Qwen/Qwen3-TTS-12Hz-1.7B-Base"},
    {"qwen3-tts-1.7b-design", ModelRole::speech, "Qwen/Qwen3-TTS-12Hz-1.7B-VoiceDesign"},
    {"qwen3-tts-codec", ModelRole::codec, "Qwen/Qwen3-TTS-Tokenizer-12Hz"},
});

// Without a kind, any will do. Qwen3-TTS holds its codec.
bool suits(const ShortName& entry, std::optional<ModelRole> kind) {
  return entry.kind == kind.value_or(entry.kind) || (entry.name.starts_with("qwen3-tts") && kind == ModelRole::codec);
}

std::vector<std::string_view> short_names_of(std::optional<ModelRole> kind) {
  std::vector<std::string_view> names;
  for (const ShortName& entry : kShortNames) {
    if (suits(entry, kind)) names.push_back(entry.name);
  }
  return names;
}

const ShortName* find_short_name(std::string_view name, std::optional<ModelRole> kind) {
  const auto* entry = std::ranges::find(kShortNames, name, &ShortName::name);
  return entry != kShortNames.end() && suits(*entry, kind) ? entry : nullptr;
}

Address address_of(std::string_view name, std::optional<ModelRole> kind) {
  const ShortName* short_name = find_short_name(name, kind);
  const std::optional<Address> address = Address::parse(short_name != nullptr ? short_name->stands_for : name);
  if (address) return *address;
  const bool may_be_piper = kind.value_or(ModelRole::speech) == ModelRole::speech;
  if (const std::optional<Address> voice = piper_address(name); voice && may_be_piper) return *voice;
  require(!kind || !is_text_role(*kind),
          "unknown model \"{}\": expected a path or OWNER/REPO[@REVISION][:QUANTIZATION], or a model that Ollama has "
          "downloaded",
          printable(name));
  fail("unknown model \"{}\": expected OWNER/REPO[@REVISION][:FILE]{} or one of {}", printable(name),
       may_be_piper ? ", a Piper voice such as en_US-ljspeech-medium," : "", fmt::join(short_names_of(kind), ", "));
}

// A mistyped path such as models/ggml-base.bin has the form of a hub name, but is not sent to the hub.
bool is_meant_as_path(std::string_view name) {
  if (name.starts_with('/') || name.starts_with('.') || name.starts_with('~') || name.ends_with('/')) return true;
  const fs::path path(name);
  const std::optional<Address> address = Address::parse(name);
  std::error_code absent;
  // Only owner/repo/file is in doubt. Before a colon, the parent is just the owner, whose name a folder may well have.
  if (address && !address->file.empty())
    return name.find(':') == std::string_view::npos && fs::is_directory(path.parent_path(), absent);
  // A repository for Portuguese may well end so.
  if (address && path.extension() == ".pt") return fs::is_directory(path.parent_path(), absent);
  return path.extension() == ".gguf" || is_checkpoint_file(name);
}

// A model that is asked for. Without a kind, any will do.
struct Wanted {
  std::optional<ModelRole> kind;
  Address address;
};

fs::path path_in(const RepositoryCache& cache, const std::string& commit, const NeededFiles& files) {
  return files.main_file.empty() ? cache.snapshot(commit) : cache.snapshot(commit) / files.main_file;
}

// A GGUF file is chosen among `names`.
NeededFiles cached_files(const RepositoryCache& cache, const std::string& commit, const Wanted& wanted,
                         const std::vector<std::string>& names) {
  const auto local_copy = [&](const std::string& file) {
    const fs::path path = cache.snapshot(commit) / file;
    return fs::is_regular_file(path) ? std::optional(path) : std::nullopt;
  };
  return gather_needed_files(wanted.kind, wanted.address, {.local_copy = local_copy, .names = [&] { return names; }});
}

// The copy that a download would give, as far as the cache knows.
std::optional<fs::path> current_copy(const RepositoryCache& cache, const Wanted& wanted) {
  const std::optional<std::string> commit = cache.commit_of(wanted.address.revision_or_main());
  if (!commit) return std::nullopt;
  // Only the hub's list tells which quantization is the default, but one asked for by name is known at sight.
  std::vector<std::string> names = cache.listing_of(*commit);
  if (names.empty() && !wanted.address.file.empty()) names = cache.files_of(*commit);
  const NeededFiles files = cached_files(cache, *commit, wanted, names);
  const auto is_known_absent = [&](const std::string& file) { return cache.is_marked_absent(*commit, file); };
  if (!files.problem.empty() || !std::ranges::all_of(files.absent_extras, is_known_absent)) return std::nullopt;
  return path_in(cache, *commit, files);
}

// A copy to make do with when the hub is out of reach. It may lack extras or, if no revision or quantization was asked
// for, have another.
std::optional<fs::path> usable_copy(const RepositoryCache& cache, const Wanted& wanted) {
  const Address& address = wanted.address;
  std::vector<std::string> commits;
  if (address.revision.empty()) commits = cache.commits();
  for (const auto& [revision, commit] : cache.refs()) std::erase(commits, commit);  // Other branches are other models.
  if (const auto commit = cache.commit_of(address.revision_or_main())) commits.insert(commits.begin(), *commit);
  for (const std::string& commit : commits) {
    const NeededFiles files = cached_files(cache, commit, wanted, cache.files_of(commit));
    if (files.problem.empty()) return path_in(cache, commit, files);
  }
  return std::nullopt;
}

// Settings, tokenizers and templates, as opposed to weights.
bool is_small_file(std::string_view file) {
  return file.ends_with(".json") || file.ends_with(".txt") || file.ends_with(".jinja");
}

fs::path download(const Wanted& wanted, const HubSettings& settings) {
  const Address& address = wanted.address;
  if (settings.offline) {
    throw NetworkError(
        fmt::format("cannot download {} into {}: HF_HUB_OFFLINE is set", address.text(), settings.cache.string()),
        /*worth_retrying=*/false);
  }
  const std::optional<PinnedFile> pinned = pinned_file_of(address);
  Downloader downloader(settings, address, pinned);
  // Weights are only looked up at first, so that none are downloaded for a model that is incomplete or cannot run.
  std::vector<std::string> weights;
  const auto local_copy = [&](const std::string& file) -> std::optional<fs::path> {
    if (!downloader.exists(file)) return std::nullopt;
    if (is_small_file(file)) return downloader.fetch(file);
    weights.push_back(file);
    return downloader.path_of(file);
  };
  const NeededFiles files =
      gather_needed_files(wanted.kind, address, {.local_copy = local_copy, .names = [&] { return downloader.list(); }});
  require(files.problem.empty(), "cannot download {}: {}", address.text(), files.problem);
  // Some may belong to a layout that was tried first and given up.
  std::erase_if(
      weights, [&](const std::string& file) { return std::ranges::count(files.found, downloader.path_of(file)) == 0; });
  if (!pinned) check_before_download(downloader, weights, wanted.kind, files.kind);
  for (const std::string& file : weights) downloader.fetch(file);

  const RepositoryCache cache(settings.cache, address.repository);
  for (const std::string& file : files.absent_extras) cache.mark_absent(downloader.commit(), file);
  downloader.finish();
  return path_in(cache, downloader.commit(), files);
}

fs::path find_or_download(const Wanted& wanted, const HubSettings& settings) {
  const RepositoryCache cache(settings.cache, wanted.address.repository);
  if (const auto path = current_copy(cache, wanted)) return *path;
  try {
    return download(wanted, settings);
  } catch (const NetworkError&) {
    if (const auto path = usable_copy(cache, wanted)) return *path;
    throw;
  }
}

bool is_whisper_cpp_file(const fs::path& path) {
  std::string magic(4, '\0');
  std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  return magic == "lmgg";
}

// `revision` is the address of the snapshot of `commit`.
void list_snapshot(const RepositoryCache& cache, const std::string& commit, const Address& revision,
                   std::vector<CachedModel>& models) {
  const std::vector<std::string> names = cache.files_of(commit);
  std::vector<Address> candidates;
  if (!is_diarization_name(revision)) candidates.push_back(revision);  // Those models are listed by their files.
  for (const std::string& file : gguf_models_among(names)) candidates.emplace_back(revision).file = file;
  for (const std::string& file : names) {
    if (file.ends_with(".onnx") || (is_diarization_name(revision) && is_checkpoint_file(file)) ||
        is_whisper_cpp_file(cache.snapshot(commit) / file))
      candidates.emplace_back(revision).file = file;
  }
  const std::vector<std::string> no_names;  // So that a repository is not listed again under its default file.
  for (const Address& address : candidates) {
    const NeededFiles files =
        cached_files(cache, commit, {.address = address}, address.file.empty() ? no_names : names);
    if (!files.problem.empty()) continue;
    CachedModel model{.name = address.text(),
                      .short_name = piper_name(address),
                      .kind = files.kind,
                      .path = path_in(cache, commit, files)};
    if (std::ranges::count(models, model.path, &CachedModel::path) > 0) continue;  // As Kokoro's repository.
    const auto* entry = std::ranges::find(kShortNames, model.name, &ShortName::stands_for);
    if (entry != kShortNames.end()) model.short_name = entry->name;
    for (const fs::path& file : files.found) model.bytes += fs::file_size(file);
    models.push_back(std::move(model));
  }
}

void list_repository(const fs::path& root, const std::string& repository, std::vector<CachedModel>& models) {
  const RepositoryCache cache(root, repository);
  std::map<std::string, std::string> revisions;  // The best name of each commit: none for main, a ref, or itself.
  for (const std::string& commit : cache.commits()) revisions[commit] = commit;
  for (const auto& [revision, commit] : cache.refs()) revisions[commit] = revision;
  if (const auto main = cache.commit_of("main")) revisions[*main] = "";
  for (const auto& [commit, revision] : revisions) {
    list_snapshot(cache, commit, {.repository = repository, .revision = revision}, models);
  }
}

// `file` may be a quantization, or one part of several.
bool remove_file(const RepositoryCache& cache, const std::string& commit, const std::string& file) {
  std::vector<std::string> names = cache.files_of(commit);
  std::erase_if(names, is_codec_gguf);  // Other talkers may use it.
  const std::string chosen = is_quantization_tag(file) ? choose_gguf(names, file) : file;
  bool found = chosen.ends_with(".onnx") && cache.remove_file(commit, chosen + ".json");
  for (const std::string& part : parts_of(chosen)) found |= cache.remove_file(commit, part);
  return found;
}

bool remove_from(const RepositoryCache& cache, const Address& address) {
  if (!address.revision.empty()) {
    const std::optional<std::string> commit = cache.commit_of(address.revision);
    return commit && (address.file.empty() ? cache.remove_commit(*commit) : remove_file(cache, *commit, address.file));
  }
  if (address.file.empty()) return cache.remove_all();
  bool found = false;
  for (const std::string& commit : cache.commits()) found |= remove_file(cache, commit, address.file);
  return found;
}

template <class Action>
auto explaining_file_errors(const Action& action) {
  try {
    return action();
  } catch (const fs::filesystem_error& error) {
    fail("cannot use the model cache (HF_HOME): {}: {}", error.path1().string(), error.code().message());
  }
}

// Nothing if `name` is for the hub.
std::optional<fs::path> as_path(std::optional<ModelRole> kind, std::string_view name, const HubSettings& settings) {
  fs::path path(name);
  std::error_code cause;
  // A folder of recordings may well be called "small".
  const bool is_namesake = (find_short_name(name, kind) != nullptr || piper_address(name)) &&
                           fs::is_directory(path, cause) && !fs::exists(path / "config.json", cause);
  if (fs::exists(fs::status(path, cause)) && !is_namesake) return path;
  if (kind ? is_text_role(*kind) : find_short_name(name, kind) == nullptr) {
    if (const auto model = find_ollama_model(name, settings)) return model->weights;
  }
  require(!is_meant_as_path(name), "cannot open the model {}: {}", printable(name), cause.message());
  return std::nullopt;
}

Wanted wanted_from_hub(ModelRole kind, std::string_view name) {
  const Address address = address_of(name, kind);
  require(kind != ModelRole::vad || !address.file.empty(), "expected a VAD model as OWNER/REPO:FILE, found {}", name);
  return {kind, address};
}

}  // namespace

std::span<const ShortName> short_names() { return kShortNames; }

fs::path resolve_model(ModelRole kind, std::string_view name, const HubSettings& settings) {
  if (const auto path = as_path(kind, name, settings)) return *path;
  return explaining_file_errors([&] { return find_or_download(wanted_from_hub(kind, name), settings); });
}

fs::path resolve_any_model(std::string_view name, const HubSettings& settings) {
  if (const auto path = as_path(std::nullopt, name, settings)) return *path;
  return explaining_file_errors(
      [&] { return find_or_download({.address = address_of(name, std::nullopt)}, settings); });
}

fs::path pull_model(std::string_view name, const HubSettings& settings) {
  return explaining_file_errors([&] {
    fs::path model = download({.address = address_of(name, std::nullopt)}, settings);
    find_listed_head(model, settings);
    return model;
  });
}

std::vector<CachedModel> cached_models(const HubSettings& settings) {
  std::vector<CachedModel> models;
  for (const std::string& repository : RepositoryCache::repositories_in(settings.cache)) {
    try {
      list_repository(settings.cache, repository, models);
    } catch (const std::runtime_error&) {
      continue;  // One that is unreadable, perhaps another user's, does not hide the rest.
    }
  }
  std::ranges::sort(models, {}, &CachedModel::name);
  return models;
}

std::uintmax_t remove_model(std::string_view name, const HubSettings& settings) {
  const Address address = address_of(name, std::nullopt);
  const RepositoryCache cache(settings.cache, address.repository);
  return explaining_file_errors([&] {
    const std::uintmax_t before = cache.bytes();
    const auto shared = shared_blobs_of(cache.folder());
    require(remove_from(cache, address), "{} is not in the cache {}", address.text(), settings.cache.string());
    return before - std::min(before, cache.bytes()) + remove_unused_shared_blobs(settings.cache, shared);
  });
}

}  // namespace myna
