#include <algorithm>
#include <exception>

#include "asr/output/fields.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "hub/model_names.h"

namespace myna::cli {
namespace {

int list_models() {
  const HubSettings hub = hub_settings();
  const std::vector<CachedModel> models = cached_models(hub);
  std::size_t width = 0;
  for (const CachedModel& model : models) width = std::max(width, model.name.size());
  for (const CachedModel& model : models) {
    print_result(fmt::format("{:<{}}  {:>7}{}\n", one_line(model.name), width, readable_size(model.bytes),
                             model.short_name.empty() ? "" : "  " + model.short_name));
  }
  if (models.empty()) {
    print_note(fmt::format("No models are in {}. Try `myna models pull small`.\n", one_line(hub.cache.string())));
  }
  return kSuccess;
}

void pull(const std::string& name) { print_result(pull_model(name, hub_settings()).string() + '\n'); }

void remove(const std::string& name) {
  print_result(fmt::format("Removed {} ({})\n", name, readable_size(remove_model(name, hub_settings()))));
}

std::string short_name_help() {
  constexpr std::size_t kWidth = 22;
  std::string help =
      "A MODEL is owner/repo, owner/repo@revision, owner/repo:file, a Piper voice such as\nen_US-ljspeech-medium, or "
      "one of these:";
  for (const ShortName& entry : short_names())
    help += fmt::format("\n  {:<{}} {}", entry.name, kWidth, entry.stands_for);
  return help;
}

// A name that fails is reported, and the rest go on.
Command for_each_model(std::string name, std::string summary, void (*action)(const std::string&)) {
  const auto models = std::make_shared<std::vector<std::string>>();
  const auto run = [models, action] {
    int status = kSuccess;
    for (const std::string& model : *models) {
      try {
        action(model);
      } catch (const std::exception& error) {
        print_error(error.what());
        status = kFailure;
      }
    }
    return status;
  };
  return {.name = std::move(name),
          .summary = std::move(summary),
          .examples = short_name_help(),
          .operands = Operands{.name = "MODEL",
                               .help = "A short name or a Hugging Face name",
                               .required = true,
                               .many = true,
                               .set = append_to(*models)},
          .run = run};
}

}  // namespace

Command models_command() {
  return {.name = "models",
          .summary = "List, download and remove models",
          .examples = short_name_help(),
          .run = list_models,
          .subcommands = {{.name = "list", .summary = "List the models in the cache", .run = list_models},
                          for_each_model("pull", "Download or update models, and print where they are", pull),
                          for_each_model("remove", "Delete models from the cache", remove)}};
}

}  // namespace myna::cli
