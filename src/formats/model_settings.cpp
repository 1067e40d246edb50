#include "formats/model_settings.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/json_file.h"

namespace myna {
namespace {

using nlohmann::json;

void flatten(const json& value, const std::string& key, Metadata& flat) {
  constexpr std::size_t kMaxKeyBytes = 256;  // No setting has a longer name, and every nested key would repeat it.
  if (key.size() > kMaxKeyBytes) return;
  const auto is_list_of = [&](auto is_kind) { return value.is_array() && std::ranges::all_of(value, is_kind); };
  if (value.is_null() || is_list_of(&json::is_string)) {
    flat[key] = value.is_null() ? std::vector<std::string>() : value.get<std::vector<std::string>>();
  } else if (is_list_of(&json::is_number_integer)) {
    flat[key] = value.get<std::vector<std::int64_t>>();
  } else if (is_list_of(&json::is_number)) {
    flat[key] = value.get<std::vector<double>>();
  } else if (value.is_structured()) {
    for (const auto& item : value.items()) flatten(item.value(), key + (key.empty() ? "" : ".") + item.key(), flat);
  } else if (value.is_string()) {
    flat[key] = value.get<std::string>();
  } else if (value.is_number_float()) {
    flat[key] = value.get<double>();
  } else {
    flat[key] = value.is_boolean() ? std::int64_t{value.get<bool>()} : value.get<std::int64_t>();
  }
}

void copy_from_under(std::string_view prefix, const Metadata& from, Metadata& to) {
  const std::string start = std::string(prefix) + ".";
  for (auto item = from.lower_bound(start); item != from.end() && item->first.starts_with(start); ++item) {
    to[item->first.substr(start.size())] = item->second;
  }
}

std::string spell(std::int64_t value) { return fmt::to_string(value); }
std::string spell(double value) { return fmt::to_string(value); }
std::string spell(const std::string& value) { return excerpt(value); }

template <class Item>
std::string spell(const std::vector<Item>& items) {
  return items.empty() ? "empty" : fmt::format("a list of {} that starts with {}", items.size(), spell(items.front()));
}

std::string spell_value(const ModelFile::Value& value) {
  return std::visit([](const auto& held) { return spell(held); }, value);
}

}  // namespace

Metadata read_flat_json(const std::filesystem::path& path) {
  Metadata flat;
  flatten(read_json_file(path), "", flat);
  return flat;
}

ModelSettings::ModelSettings(const std::filesystem::path& json_file)
    : file_(json_file.string()), values_(read_flat_json(json_file)) {}

ModelSettings::ModelSettings(const ModelFile& gguf, std::string_view prefix) : file_(gguf.name), is_gguf_(true) {
  copy_from_under(prefix, gguf.metadata, values_);
}

ModelSettings ModelSettings::lifting(std::string_view prefix) const {
  ModelSettings lifted = *this;
  copy_from_under(prefix, values_, lifted.values_);
  return lifted;
}

ModelSettings ModelSettings::assuming(Metadata defaults) const {
  ModelSettings completed = *this;
  completed.values_.merge(defaults);
  return completed;
}

template <class Type>
const Type* ModelSettings::find(SettingKey key) const {
  return has(key) ? std::get_if<Type>(&values_.at(name(key))) : nullptr;
}

bool ModelSettings::has(SettingKey key) const {
  const auto found = values_.find(name(key));
  return found != values_.end() && !found->first.empty() &&
         found->second != ModelFile::Value(std::vector<std::string>());
}

bool ModelSettings::has_text(SettingKey key) const { return find<std::string>(key); }

bool ModelSettings::has_list(SettingKey key) const { return find<std::vector<std::int64_t>>(key); }

bool ModelSettings::has_any_under(std::string_view prefix) const {
  Metadata inner;
  copy_from_under(prefix, values_, inner);
  return !inner.empty();
}

int ModelSettings::count(SettingKey key, std::optional<int> fallback, int most) const {
  if (fallback && !has(key)) return *fallback;
  const auto* value = find<std::int64_t>(key);
  if (!value || *value < 1 || *value > most) refuse(key, fmt::format("a whole number from 1 to {}", most));
  return static_cast<int>(*value);
}

int ModelSettings::count_or_zero(SettingKey key, int most) const {
  return number(key, 0) == 0 ? 0 : count(key, {}, most);
}

double ModelSettings::positive(SettingKey key, std::optional<double> fallback) const {
  const double value = number(key, fallback);
  if (has(key) && value < std::numeric_limits<float>::min()) refuse(key, "a positive number");
  return value;
}

double ModelSettings::number(SettingKey key, std::optional<double> fallback) const {
  if (fallback && !has(key)) return *fallback;
  if (const auto* whole = find<std::int64_t>(key)) return static_cast<double>(*whole);
  const auto* value = find<double>(key);
  if (!value || std::isnan(*value) || std::abs(*value) > std::numeric_limits<float>::max()) refuse(key, "a number");
  return *value;
}

bool ModelSettings::flag(SettingKey key, bool fallback) const {
  if (!has(key)) return fallback;
  if (!find<std::int64_t>(key)) refuse(key, "true or false");
  return *find<std::int64_t>(key) != 0;
}

std::string ModelSettings::text(SettingKey key, std::optional<std::string> fallback) const {
  if (fallback && !has(key)) return *std::move(fallback);
  if (!find<std::string>(key)) refuse(key, "a string");
  return *find<std::string>(key);
}

std::vector<double> ModelSettings::numbers(SettingKey key, int size) const {
  std::vector<double> values;
  if (const auto* whole = find<std::vector<std::int64_t>>(key)) values.assign(whole->begin(), whole->end());
  if (const auto* real = find<std::vector<double>>(key)) values = *real;
  if (std::ssize(values) != size) refuse(key, fmt::format("a list of {} numbers", size));
  return values;
}

std::vector<std::int64_t> ModelSettings::integers(SettingKey key, int most) const {
  const auto* values = find<std::vector<std::int64_t>>(key);
  if (!values || values->empty() || std::ssize(*values) > most)
    refuse(key, fmt::format("a list of 1 to {} whole numbers", most));
  return *values;
}

std::vector<std::string> ModelSettings::texts(SettingKey key, int size) const {
  const auto* values = find<std::vector<std::string>>(key);
  if (!values || std::ssize(*values) != size) refuse(key, fmt::format("a list of {} strings", size));
  return *values;
}

void ModelSettings::require_default(SettingKey key, std::optional<ModelFile::Value> harmless) const {
  if (!has(key)) return;
  // Compared as text, in which 1 and 1.0 are alike.
  const std::string found = spell_value(values_.at(name(key)));
  require(harmless && spell_value(*harmless) == found, "{}: {} is {}, which Myna does not support", file_, name(key),
          found);
}

void ModelSettings::refuse(SettingKey key, std::string_view expected) const {
  fail("{}: {} is {}, expected {}", file_, name(key), has(key) ? spell_value(values_.at(name(key))) : "missing",
       expected);
}

}  // namespace myna
