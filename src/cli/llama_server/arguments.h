#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/serving.h"
#include "server/llama/options.h"

namespace myna::cli::llama_server {

// What the flags say of a model.
struct ModelArguments {
  ModelSpec spec;
  server::llama::ModelExtras extras;
  std::string repository, repository_file;
  int context = 0, context_per_slot = 0;  // The first is of all the slots together, unless they share it.
  std::optional<int> slots;
  std::optional<bool> shares_context;
  bool embeds = false, reranks = false;
  bool applies_adapters = true;
};

struct Arguments {
  ModelArguments model;
  Serving serving{.runtime = {.loading = load_context(), .cache = {.max_models = 4}}};
  server::llama::Options options;
  std::filesystem::path models_folder, presets;
  std::string state_folder;
  bool help = false, version = false;
};

std::vector<FlagGroup> all_flags(Arguments& arguments);
std::vector<FlagGroup> preset_flags(ModelArguments& model);  // Without those of the whole server, such as its keys.

// The Jinja of a template that llama.cpp has built in, such as "chatml". Throws if Myna lacks it.
std::string named_template(const std::string& name);

}  // namespace myna::cli::llama_server
