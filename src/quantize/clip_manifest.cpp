#include "quantize/clip_manifest.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <span>

#include "core/ascii.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr std::size_t kMaxManifestBytes = 256 << 20;

// What Hugging Face, NeMo and Common Voice call each field.
constexpr auto kAudioNames = std::to_array<std::string_view>({"file", "path", "audio", "audio_filepath", "file_name"});
constexpr auto kTranscriptNames = std::to_array<std::string_view>({"transcript", "text", "sentence", "transcription"});
constexpr auto kLanguageNames = std::to_array<std::string_view>({"language", "lang", "locale"});

using Fields = std::map<std::string, std::string, std::less<>>;

std::vector<std::string_view> cut_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::optional<std::string> field(const Fields& fields, std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = fields.find(name); found != fields.end()) return found->second;
  }
  return std::nullopt;
}

Fields json_fields(std::string_view line) {
  const auto object = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  Fields fields;
  for (const auto& [name, value] : object.items()) {
    if (value.is_string()) fields[name] = value.get<std::string>();
  }
  return fields;
}

Fields tabbed_fields(std::string_view line, std::span<const std::string> columns) {
  const std::vector<std::string_view> values = cut_at('\t', line);
  Fields fields;
  for (std::size_t i = 0; i < std::min(values.size(), columns.size()); ++i) fields[columns[i]] = trim(values[i]);
  return fields;
}

// Nothing if the line is not a header.
std::vector<std::string> column_names(std::string_view line) {
  std::vector<std::string> names;
  for (const std::string_view name : cut_at('\t', line)) names.push_back(lower_case(trim(name)));
  const bool is_header = std::ranges::find_first_of(names, kAudioNames) != names.end() &&
                         std::ranges::find_first_of(names, kTranscriptNames) != names.end();
  return is_header ? names : std::vector<std::string>();
}

}  // namespace

std::vector<Clip> read_clip_manifest(const std::filesystem::path& path) {
  const std::string text = read_text_file(path, kMaxManifestBytes);
  const bool is_json = trim(text).starts_with('{');
  std::vector<std::string> columns;
  std::vector<Clip> clips;
  int number = 0;
  for (const std::string_view line : cut_at('\n', text)) {
    ++number;
    if (trim(line).empty()) continue;
    if (columns.empty()) {
      columns = column_names(line);
      if (!columns.empty()) continue;
      columns = {"file", "transcript"};
    }
    const Fields fields = is_json ? json_fields(line) : tabbed_fields(line, columns);
    const auto audio = field(fields, kAudioNames), transcript = field(fields, kTranscriptNames);
    require(audio && !audio->empty() && transcript, "{}, line {}: expected a file and its transcript, {}",
            path.string(), number, is_json ? R"(as {"audio": ..., "text": ...})" : "with a tab between");
    clips.push_back({path.parent_path() / *audio, *transcript, field(fields, kLanguageNames).value_or("")});
  }
  require(!clips.empty(), "{} lists no clips", path.string());
  return clips;
}

}  // namespace myna
