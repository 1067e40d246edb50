#include "asr/output/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "text/characters.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

// SRT, LRC and ASS lack escapes. This invisible character, put into what looks like markup, keeps it from being markup.
constexpr std::string_view kWordJoiner = "\u2060";

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

template <class OpensMarkup>
std::string break_up_markup(std::string_view line, OpensMarkup opens_markup) {
  std::string result;
  for (const char next : line) {
    if (!result.empty() && opens_markup(result.back(), static_cast<unsigned char>(next))) result += kWordJoiner;
    result += next;
  }
  return result;
}

// Spreadsheets run a cell that starts with one of these as a formula, quoted or not.
std::string without_formula(std::string_view line) {
  return fmt::format("{}{}", line.find_first_of("=+-@") == 0 ? "'" : "", line);
}

bool is_blank(char32_t c) { return c <= U' ' || (c >= 0x7F && c <= 0x9F) || c == 0x2028 || c == 0x2029; }

}  // namespace

double rounded_time(double seconds) { return static_cast<double>(milliseconds(seconds)) / 1000; }
double rounded_score(double score) { return std::round(score * 1e4) / 1e4; }

std::int64_t milliseconds(double seconds) { return std::llround(std::max(seconds, 0.0) * 1000); }

std::string clock_time(double seconds, char decimal_mark) {
  const std::int64_t ms = milliseconds(seconds);
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, decimal_mark,
                     ms % 1000);
}

std::string whole_seconds(double seconds) {
  const std::string time = clock_time(seconds, '.');
  return time.substr(0, time.find('.'));
}

std::string lyrics_time(double seconds) {
  const std::int64_t ms = milliseconds(seconds);
  return fmt::format("{:02}:{:02}.{:02}", ms / 60'000, ms / 1000 % 60, ms % 1000 / 10);
}

std::string ass_time(double seconds) {
  const std::int64_t ms = milliseconds(seconds);
  return fmt::format("{}:{:02}:{:02}.{:02}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, ms % 1000 / 10);
}

std::string speaker_label(std::optional<int> speaker, std::string_view name) {
  const std::string line = trimmed_line(name);
  return line.empty() && speaker ? fmt::format("Speaker {}", speaker_number(*speaker)) : line;
}

std::string label_prefix(std::string_view label) { return label.empty() ? "" : fmt::format("{}: ", label); }

std::string one_line(std::string_view text) {
  std::u32string line;
  for (const char32_t c : code_points(text)) {
    if (!is_blank(c)) {
      line += c;
    } else if (!line.ends_with(U' ')) {
      line += U' ';
    }
  }
  return to_utf8(line);
}

std::string trimmed_line(std::string_view text) { return std::string(trim(one_line(text))); }

std::string trimmed_lines(std::string_view text) {
  std::string lines;
  for (const std::string& part : split(text, '\n')) {
    if (const std::string line = trimmed_line(part); !line.empty())
      lines.append(lines.empty() ? "" : "\n").append(line);
  }
  return lines;
}

std::vector<std::string> lines_in(std::string_view text) {
  return split(replace_all(without_bom_or_crlf(text), "\r", "\n"), '\n');
}

std::string vtt_text(std::string_view line) {
  return replace_all(replace_all(replace_all(line, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string html_text(std::string_view line) { return replace_all(vtt_text(line), "\"", "&quot;"); }

// Players act on <i> and {\an8}, and take a line with an arrow for the times of a new cue.
std::string srt_text(std::string_view line) {
  const std::string without_tags = break_up_markup(line, [](char c, unsigned char next) {
    return (c == '<' && (std::isalnum(next) != 0 || next == '/')) || (c == '{' && next == '\\');
  });
  return replace_all(without_tags, "-->", fmt::format("--{}>", kWordJoiner));
}

// A brace opens a block of tags, and \N, \n and \h are breaks and spaces. libass shows \{ as a brace, but has no escape
// for a backslash. The joiner after a brace is for converters, which look for the pair {\ and know no escapes.
std::string ass_text(std::string_view lines) {
  const std::string without_commands = replace_all(lines, "\\", fmt::format("\\{}", kWordJoiner));
  return replace_all(replace_all(without_commands, "{", fmt::format("\\{{{}", kWordJoiner)), "\n", "\\N");
}

// Commas part the fields of an event, and have no escape.
std::string ass_field(std::string_view line) { return replace_all(ass_text(line), ",", ";"); }

// Any white space parts the fields of RTTM.
std::string rttm_field(std::string_view line) {
  std::u32string field = code_points(line);
  std::ranges::replace_if(field, characters::is_space, U'_');
  return to_utf8(field);
}

// XML forbids U+FFFE and U+FFFF, even as references.
std::string ttml_text(std::string_view lines) {
  const std::string allowed = replace_all(replace_all(lines, "\uFFFE", "\uFFFD"), "\uFFFF", "\uFFFD");
  return replace_all(vtt_text(allowed), "\n", "<br/>");
}

// Players take [00:12.00] and <00:12.00> for times, wherever they stand.
std::string lrc_text(std::string_view line) {
  return break_up_markup(line,
                         [](char c, unsigned char next) { return (c == '[' || c == '<') && std::isdigit(next) != 0; });
}

std::string csv_cell(std::string_view line) { return '"' + replace_all(without_formula(line), "\"", "\"\"") + '"'; }

// Only a leading quote means anything to a spreadsheet, so other cells stay bare for `cut` and `awk`.
std::string tsv_cell(std::string_view line) { return line.starts_with('"') ? csv_cell(line) : without_formula(line); }

}  // namespace myna
