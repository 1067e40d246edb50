#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/model_file.h"

namespace myna {

using Metadata = std::map<std::string, ModelFile::Value>;

// A JSON file in the form of GGUF's metadata: nested keys are joined by dots, and null is an empty list.
Metadata read_flat_json(const std::filesystem::path& path);

// A setting's name in each kind of file. Either may be empty.
struct SettingKey {
  std::string_view json;
  std::string_view gguf;
};

// Settings from a JSON file or from GGUF's metadata. A value is checked as it is read, and one that is missing, of
// another type or out of range is an error that names the file and the key.
class ModelSettings {
 public:
  static constexpr int kMaxCount = 1 << 24;

  explicit ModelSettings(const std::filesystem::path& json_file);
  ModelSettings(const ModelFile& gguf, std::string_view prefix);  // The keys that start with `prefix` and a dot.

  const std::string& file() const { return file_; }
  bool is_gguf() const { return is_gguf_; }

  // These give a copy in which the keys under `prefix` replace the outer ones, or in which absent keys have defaults.
  ModelSettings lifting(std::string_view prefix) const;
  ModelSettings assuming(Metadata defaults) const;

  bool has(SettingKey key) const;  // Null and empty lists count as absent.
  bool has_text(SettingKey key) const;
  bool has_list(SettingKey key) const;  // Of whole numbers.
  bool has_any_under(std::string_view prefix) const;

  int count(SettingKey key, std::optional<int> fallback = {}, int most = kMaxCount) const;  // From 1.
  int count_or_zero(SettingKey key, int most = kMaxCount) const;                            // Zero if absent.
  double positive(SettingKey key, std::optional<double> fallback = {}) const;
  double number(SettingKey key, std::optional<double> fallback = {}) const;  // Finite.
  bool flag(SettingKey key, bool fallback = false) const;
  std::string text(SettingKey key, std::optional<std::string> fallback = {}) const;
  std::vector<double> numbers(SettingKey key, int size) const;
  std::vector<std::int64_t> integers(SettingKey key, int most) const;  // From 1 to `most` of them.
  std::vector<std::string> texts(SettingKey key, int size) const;

  // For what would change the result and is not implemented. The key must be absent or have its harmless value.
  void require_default(SettingKey key, std::optional<ModelFile::Value> harmless = {}) const;
  [[noreturn]] void refuse(SettingKey key, std::string_view expected) const;

 private:
  std::string name(SettingKey key) const { return std::string(is_gguf_ ? key.gguf : key.json); }

  template <class Type>
  const Type* find(SettingKey key) const;

  std::string file_;
  bool is_gguf_ = false;
  Metadata values_;
};

}  // namespace myna
