#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Times, labels and text as the formats write them.
namespace myna {

inline constexpr std::string_view kTurnMark = " [SPEAKER_TURN]";

// As JSON holds them. The other writers round likewise, so a saved transcript gives the same files as a fresh one.
double rounded_time(double seconds);
double rounded_score(double score);

std::int64_t milliseconds(double seconds);
std::string clock_time(double seconds, char decimal_mark);  // 01:02:03.450
std::string whole_seconds(double seconds);                  // 01:02:03
std::string lyrics_time(double seconds);                    // 62:03.45
std::string ass_time(double seconds);                       // 1:02:03.45

inline int speaker_number(int speaker) { return speaker + 1; }

// The name on one line, or else "Speaker 1". It is empty if there is neither a name nor a speaker.
std::string speaker_label(std::optional<int> speaker, std::string_view name);
std::string label_prefix(std::string_view label);  // "Ada: ", or nothing.

// Valid UTF-8 in which each run of spaces, line breaks and control characters is one space.
std::string one_line(std::string_view text);
std::string trimmed_line(std::string_view text);
std::string trimmed_lines(std::string_view text);  // Each line that is not blank, with '\n' between them.

// The lines of a file, whether they end in LF, CRLF or CR. A byte order mark is dropped.
std::vector<std::string> lines_in(std::string_view text);

// Each takes one line, and gives what its format's readers will show as that text.
std::string vtt_text(std::string_view line);
std::string html_text(std::string_view line);  // Also fit for an attribute in double quotes.
std::string srt_text(std::string_view line);
std::string ass_text(std::string_view lines);  // These two also take the '\n' between a cue's lines.
std::string ttml_text(std::string_view lines);
std::string ass_field(std::string_view line);
std::string rttm_field(std::string_view line);
std::string lrc_text(std::string_view line);
std::string csv_cell(std::string_view line);
std::string tsv_cell(std::string_view line);

}  // namespace myna
