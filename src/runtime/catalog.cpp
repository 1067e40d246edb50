#include "runtime/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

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
  // To Ollama's clients, a name means the same with this tag and without.
  constexpr std::string_view kUsualTag = ":latest";
  if (const ModelSpec* tagged = find(role, fmt::format("{}{}", name, kUsualTag))) return *tagged;
  if (name.ends_with(kUsualTag)) name.remove_suffix(kUsualTag.size());
  if (const ModelSpec* untagged = find(role, name)) return *untagged;
  const auto lacks_only_owner = [&](const ModelSpec& model) {
    return model.role == role && model.alias.ends_with(fmt::format("/{}", name));
  };
  if (std::ranges::count_if(models_, lacks_only_owner) == 1) return *std::ranges::find_if(models_, lacks_only_owner);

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
