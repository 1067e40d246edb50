#include "runtime/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "core/ascii.h"
#include "formats/excerpt.h"

namespace myna {
namespace {

using namespace std::string_view_literals;

bool means_default(std::string_view name) {
  constexpr std::array kHostedFamilies = {"gpt-"sv,   "chatgpt-"sv, "whisper-1"sv, "tts-1"sv,    "o1"sv,
                                          "o3"sv,     "o4"sv,       "davinci-"sv,  "babbage-"sv, "text-embedding-"sv,
                                          "claude-"sv};
  return name.empty() || name == "default" ||
         std::ranges::any_of(kHostedFamilies, [name](std::string_view family) { return name.starts_with(family); });
}

// To Ollama's clients, a name means the same with this tag and without.
constexpr std::string_view kUsualTag = ":latest";

// Ollama also ignores case, and its own registry's name.
std::string plain_name(std::string_view name) {
  for (const std::string_view prefix : {"registry.ollama.ai/", "library/"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name.ends_with(kUsualTag)) name.remove_suffix(kUsualTag.size());
  return lower_case(name);
}

}  // namespace

std::string usual_name(const std::string& source) {
  std::error_code ignored;
  if (!std::filesystem::exists(source, ignored)) return source;
  const std::filesystem::path path = std::filesystem::absolute(source).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

Catalog::Catalog(std::vector<ModelSpec> models, bool takes_any_name) : takes_any_name_(takes_any_name) {
  for (ModelSpec& model : models) {
    if (model.alias.empty()) model.alias = usual_name(name_or_default(model));
    require(find(model.role, model.alias) == nullptr, "two {} models are named \"{}\"", role_name(model.role),
            model.alias);
    models_.push_back(std::move(model));
  }
}

const ModelSpec& Catalog::choose(ModelRole role, std::string_view name) const {
  if (const ModelSpec* named = find(role, name)) return *named;
  if (const ModelSpec* tagged = find(role, fmt::format("{}{}", name, kUsualTag))) return *tagged;
  if (name.ends_with(kUsualTag)) name.remove_suffix(kUsualTag.size());
  if (const ModelSpec* untagged = find(role, name)) return *untagged;
  const std::string wanted = plain_name(name);
  const auto is_alike = [&](const ModelSpec& model) {
    const std::string served = plain_name(model.alias);
    return model.role == role && (served == wanted || served.ends_with('/' + wanted));
  };
  if (std::ranges::count_if(models_, is_alike) == 1) return *std::ranges::find_if(models_, is_alike);

  std::vector<std::string_view> served;
  for (const ModelSpec& model : models_) {
    if (model.role != role) continue;
    if (takes_any_name_ || means_default(name)) return model;
    served.push_back(model.alias);
  }
  if (served.empty()) throw UnknownName("model", fmt::format("no {} model is served", role_name(role)));
  throw UnknownName("model", fmt::format("expected a {} model among {}, found {}", role_name(role),
                                         fmt::join(served, ", "), excerpt(name)));
}

const ModelSpec* Catalog::find(ModelRole role, std::string_view name) const {
  const auto found = std::ranges::find_if(
      models_, [&](const ModelSpec& model) { return model.role == role && model.is_called(name); });
  return found == models_.end() ? nullptr : &*found;
}

}  // namespace myna
