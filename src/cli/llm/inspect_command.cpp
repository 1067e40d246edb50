#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "asr/output/fields.h"
#include "cli/commands.h"
#include "cli/llm/reports.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "hub/model_names.h"
#include "llm/models/description.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Arguments {
  std::string model;
  bool json = false;
};

Json to_json(const ModelDescription& model) {
  Json sizes = Json::object(), types = Json::array(), tensors = Json::array();
  for (const auto& [name, value] : model.sizes) sizes[name] = value;
  for (const auto& [type, count, parameters, bytes] : model.types) {
    types.push_back({{"type", type}, {"tensors", count}, {"parameters", parameters}, {"bytes", bytes}});
  }
  for (const auto& [name, type, shape, bytes] : model.tensors) {
    tensors.push_back({{"name", name}, {"type", type}, {"shape", shape}, {"bytes", bytes}});
  }
  Json::object_t metadata;  // Appended to directly, since inserting would search all the keys each time.
  for (const auto& [key, value] : model.metadata) {
    metadata.emplace_back(key, std::visit([](const auto& held) { return Json(held); }, value));
  }
  return {{"format", model.format},          {"architecture", model.architecture},
          {"parameters", model.parameters},  {"bytes", model.bytes},
          {"sizes", std::move(sizes)},       {"types", std::move(types)},
          {"metadata", std::move(metadata)}, {"tensors", std::move(tensors)}};
}

struct Summary {
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const { return fmt::format("{:g}", number); }

  std::string operator()(const std::string& text) const {
    constexpr std::size_t kMaxCharacters = 70;
    const std::u32string characters = code_points(text);
    return characters.size() <= kMaxCharacters ? text : to_utf8(characters.substr(0, kMaxCharacters)) + "...";
  }

  template <class Item>
  std::string operator()(const std::vector<Item>& items) const {
    constexpr std::size_t kMaxItems = 8;
    if (items.size() > kMaxItems) return fmt::format("[{} items]", items.size());
    return (*this)(fmt::format("[{}]", fmt::join(items, ", ")));
  }
};

void print_row(std::string_view name, std::string_view value) {
  print_result(fmt::format("{:<40} {}\n", one_line(name), one_line(value)));
}

void print_summary(const ModelDescription& model) {
  print_row("format", model.format);
  if (!model.architecture.empty()) print_row("architecture", model.architecture);
  print_row("parameters", std::to_string(model.parameters));
  print_row("size", readable_size(model.bytes));
  for (const auto& [name, value] : model.sizes) print_row(name, std::to_string(value));
  if (!model.types.empty()) print_result("\n");
  for (const TypeShare& share : model.types) {
    print_row(share.type, fmt::format("{} tensors, {}", share.tensors, readable_size(share.bytes)));
  }
  print_result("\n");
  for (const auto& [key, value] : model.metadata) print_row(key, std::visit(Summary(), value));
}

int inspect(const Arguments& arguments) {
  const ModelDescription model = describe_model(resolve_any_model(arguments.model, hub_settings()));
  if (arguments.json) {
    print_json(to_json(model));
  } else {
    print_summary(model);
  }
  return kSuccess;
}

}  // namespace

Command inspect_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "inspect",
          .summary = "Describe a model: its architecture, sizes, types and metadata",
          .examples = "Example:\n  myna inspect model.gguf --json",
          .operands = Operands{.name = "MODEL",
                               .help = "A file, folder or Hugging Face name",
                               .required = true,
                               .set = text_into(arguments->model)},
          .groups = {{"Options",
                      {{"--json", "", "Print it as JSON, with every tensor and all metadata in full",
                        turn_on(arguments->json)}}}},
          .run = [arguments] { return inspect(*arguments); }};
}

}  // namespace myna::cli
