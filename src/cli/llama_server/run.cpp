#include "cli/llama_server/run.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "cli/commands.h"
#include "cli/llama_server/arguments.h"
#include "cli/llama_server/settings.h"
#include "cli/plain_flags.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "core/environment.h"
#include "hub/checksum.h"
#include "runtime/model_folder.h"

namespace myna::cli {
namespace llama_server {
namespace {

Arguments parse(const Words& words) {
  Arguments arguments;
  arguments.model.spec.sampling = {{"penalize_prompt", "true"}, {"dry_window", "64"}};  // As llama.cpp has them.
  HubSettings& hub = arguments.serving.runtime.loading.hub;
  hub.cache = path_variable({"LLAMA_CACHE"}, hub.cache);
  apply_words(all_flags(arguments), words,
              [](const std::string& word) { throw UsageError(fmt::format("unknown argument: {}", word)); });
  return arguments;
}

bool names_model(const ModelArguments& model) { return !model.spec.name.empty() || !model.repository.empty(); }

int context_of_a_text(const ModelArguments& model) {
  const int share = model.shares_context.value_or(!model.slots) ? model.context : model.context / model.spec.parallel;
  require_usage(share >= 2 || model.context == 0, "--ctx-size: expected at least 2 tokens for each slot");
  if (share == 0 || model.context_per_slot == 0) return std::max(share, model.context_per_slot);
  return std::min(share, model.context_per_slot);
}

// Adds the model to those that are served, as `alias` if that is not empty.
void add_model(ModelArguments model, const std::string& alias, Arguments& server) {
  ModelSpec& spec = model.spec;
  if (!model.repository.empty()) {
    spec.name = model.repository_file.empty()
                    ? model.repository
                    : model.repository.substr(0, model.repository.find(':')) + ':' + model.repository_file;
  }
  spec.alias = !alias.empty()                 ? alias
               : model.extras.aliases.empty() ? usual_name(spec.name)
                                              : *model.extras.aliases.begin();
  spec.other_aliases.assign(model.extras.aliases.begin(), model.extras.aliases.end());
  if (model.embeds || model.reranks) spec.role = model.reranks ? ModelRole::reranking : ModelRole::embedding;
  spec.parallel = model.slots.value_or(spec.parallel);
  spec.context = context_of_a_text(model);
  if (spec.gpu_layers == 0) spec.device = "cpu";
  if (!model.applies_adapters) model.extras.defaults.generation.adapter_scales.resize(spec.adapters.size());
  if (spec.role != ModelRole::language) {
    spec.sampling.clear();
    spec.chat_template.clear();
    spec.recipe.normalize = false;  // The routes do that, as each request asks.
  }
  RuntimeOptions& runtime = server.serving.runtime;
  runtime.scheduler.parallel =
      runtime.models.empty() ? spec.parallel : std::max(runtime.scheduler.parallel, spec.parallel);
  server.options.models[spec.alias] = std::move(model.extras);
  runtime.models.push_back(std::move(spec));
}

// Without a model of its own, the server has those of a folder, of its presets, or else of the cache. The command line
// goes before a model's preset, and that before the section [*].
void add_listed_models(const Words& words, Arguments& server) {
  const HubSettings& hub = server.serving.runtime.loading.hub;
  const std::vector<ModelSpec> found =
      server.models_folder.empty() ? models_in_cache(hub) : models_in_folder(server.models_folder, hub);
  std::map<std::string, Preset> presets;
  if (!server.presets.empty()) {
    const std::string ini = read_text(server.presets);
    presets = blaming(server.presets, [&] { return parse_presets(preset_flags(server.model), ini); });
  }
  const Words common = presets["*"].words;
  presets.erase("*");
  for (const ModelSpec& model : found) {
    if (server.presets.empty() || !server.models_folder.empty()) presets.try_emplace(model.alias);
  }
  for (const auto& [name, preset] : presets) {
    Words all = common;
    all.insert(all.end(), preset.words.begin(), preset.words.end());
    all.insert(all.end(), words.begin(), words.end());
    ModelArguments model = parse(all).model;
    if (!names_model(model)) {
      const auto file = std::ranges::find(found, name, &ModelSpec::alias);
      require_usage(file != found.end(), "the preset [{}] names no model", name);
      model.spec.name = file->name;
      model.spec.role = file->role;
    }
    add_model(std::move(model), name, server);
    if (preset.loads_on_startup) server.serving.preloaded.insert(name);
  }
}

// llama-server lets in every page and answers to every name. Without a key, any web site could then use the machine.
void complete_access(server::HttpOptions& http) {
  server::AccessPolicy& access = http.access;
  if (access.origins.empty()) access.origins = {access.keys.empty() ? "localhost" : "*"};
  if (!access.keys.empty()) access.hosts = {"*"};
  http.answers_every_preflight = true;
}

// Each API key has a folder of its own, whose name does not depend on the order of the keys.
std::vector<std::filesystem::path> state_folders(const std::filesystem::path& folder,
                                                 std::span<const std::string> keys) {
  if (folder.empty()) return {};
  std::error_code unknown;
  require_usage(is_directory(folder, unknown), "--slot-save-path: {} is not a folder", folder.string());
  std::vector folders{folder};
  for (const std::string& key : keys) folders.push_back(folder / ("key-" + sha256("myna state " + key).substr(0, 16)));
  return folders;
}

int run(const Words& given) {
  Arguments unused;
  const std::vector<FlagGroup> flags = all_flags(unused);
  const Words words = with_environment(flags, given);
  Arguments arguments = parse(words);
  if (arguments.help || arguments.version) {
    print_result(arguments.help
                     ? "Myna, with llama-server's command line.\n\nusage: llama-server [options]\n" + list_flags(flags)
                     : "myna " MYNA_VERSION "\n");
    return kSuccess;
  }

  Serving& serving = arguments.serving;
  const bool is_alone = names_model(arguments.model);
  is_alone ? add_model(arguments.model, "", arguments) : add_listed_models(words, arguments);
  arguments.options.state_folders = state_folders(arguments.state_folder, serving.server.http.access.keys);
  arguments.options.is_router = !is_alone;
  serving.preload = serving.runtime.takes_any_name = is_alone;
  serving.runtime.loads_on_demand |= is_alone;
  serving.runtime.scheduler.max_bulk_jobs = serving.server.http.max_connections;  // llama-server turns none away.
  serving.server.api.llama_server = std::make_shared<server::llama::Options>(arguments.options);
  complete_access(serving.server.http);
  return run_server(serving, is_alone ? serving.runtime.models : std::vector<ModelSpec>());
}

}  // namespace
}  // namespace llama_server

int run_llama_server(const std::vector<std::string>& arguments) { return llama_server::run(arguments); }

}  // namespace myna::cli
