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

constexpr std::size_t kMaxManifestBytes = 64 << 20;
constexpr std::size_t kMaxLineBytes = 1 << 20;
constexpr int kMaxTitleLines = 10;  // Above a header.
constexpr std::string_view kSeparators = "\t,;";

// What Hugging Face, NeMo and Common Voice call each field.
constexpr auto kAudioNames = std::to_array<std::string_view>({"file", "path", "audio", "audio_filepath", "file_name"});
constexpr auto kTranscriptNames = std::to_array<std::string_view>({"transcript", "text", "sentence", "transcription"});
constexpr auto kLanguageNames = std::to_array<std::string_view>({"language", "lang", "locale"});

using Fields = std::map<std::string, std::string, std::less<>>;

auto lines_of(std::string_view text) {
  return std::views::split(text, '\n') |
         std::views::transform([](auto line) { return std::string_view(line.begin(), line.end()); });
}

// Spreadsheets put some cells in quotes, and double the quotes within. Corpora do neither, so a quote that does not
// enclose a whole cell is only text.
std::optional<std::string> take_quoted_cell(std::string_view& line, char separator) {
  if (!line.starts_with('"')) return std::nullopt;
  std::string cell;
  for (std::size_t at = 1; at < line.size(); cell += line[at++]) {
    if (line[at] != '"') continue;
    ++at;
    if (at == line.size() || line[at] == separator) {
      line.remove_prefix(at);
      return cell;
    }
    if (line[at] != '"') break;
  }
  return std::nullopt;
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> cells;
  for (;; line.remove_prefix(1)) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    std::optional<std::string> cell = take_quoted_cell(line, separator);
    if (!cell) {
      cell = line.substr(0, line.find(separator));
      line.remove_prefix(cell->size());
    }
    cells.emplace_back(trim(*cell));
    if (line.empty()) return cells;
  }
}

bool is_filled(const std::string& cell) { return !cell.empty(); }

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

struct TableForm {
  char separator = '\t';
  std::vector<std::string> columns{"file", "transcript"};
  int header_line = 0;  // Counted from 1, or 0 without a header.
};

TableForm form_of(std::string_view text) {
  int number = 0;
  for (const std::string_view line : lines_of(text) | std::views::take(kMaxTitleLines + 1)) {
    ++number;
    for (const char separator : kSeparators) {
      std::vector<std::string> names = cells_of(lower_case(line.substr(0, kMaxLineBytes)), separator);
      if (std::ranges::find_first_of(names, kAudioNames) != names.end() &&
          std::ranges::find_first_of(names, kTranscriptNames) != names.end())
        return {separator, std::move(names), number};
    }
  }
  const std::size_t first = text.find('\t') != std::string_view::npos ? text.find('\t') : text.find_first_of(",;");
  return {.separator = first == std::string_view::npos ? '\t' : text[first]};
}

// Nothing for an empty row.
std::optional<Fields> row_fields(std::string_view line, const TableForm& form, const std::string& place) {
  const std::vector<std::string> cells = cells_of(line, form.separator);
  if (std::ranges::none_of(cells, is_filled)) return std::nullopt;
  require(std::ranges::none_of(cells | std::views::drop(form.columns.size()), is_filled),
          "{}: expected {} columns, found {}; name them in a first line, and quote a text that holds the separator",
          place, form.columns.size(), cells.size());
  Fields fields;
  for (std::size_t i = 0; i < std::min(cells.size(), form.columns.size()); ++i) fields[form.columns[i]] = cells[i];
  return fields;
}

}  // namespace

std::vector<Clip> read_clip_manifest(const std::filesystem::path& path) {
  std::string text = read_text_file(path, kMaxManifestBytes);
  std::ranges::replace(text, '\r', '\n');  // Excel for the Mac ends lines so.
  const bool is_json = trim(text).starts_with('{');
  const TableForm form = is_json ? TableForm() : form_of(text);
  std::vector<Clip> clips;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    if (++number <= form.header_line || trim(line).empty()) continue;
    const std::string place = fmt::format("{}, line {}", path.string(), number);
    require(line.size() <= kMaxLineBytes, "{}: expected at most {} bytes, found {}", place, kMaxLineBytes, line.size());
    const std::optional<Fields> fields = is_json ? json_fields(line) : row_fields(line, form, place);
    if (!fields) continue;
    const auto audio = field(*fields, kAudioNames), transcript = field(*fields, kTranscriptNames);
    require(audio && !audio->empty() && transcript, "{}: expected a file and its transcript, {}", place,
            is_json ? R"(as {"audio": ..., "text": ...})" : "in two columns of one line");
    clips.push_back({path.parent_path() / *audio, *transcript, field(*fields, kLanguageNames).value_or("")});
  }
  require(!clips.empty(), "{} lists no clips", path.string());
  require(std::ranges::any_of(clips, is_filled, &Clip::transcript), "{}: every transcript is empty", path.string());
  return clips;
}

}  // namespace myna
