#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Times, labels and text as the formats write them.
namespace myna {

inline constexpr std::string_view kTurnMark = " [SPEAKER_TURN]";

std::int64_t milliseconds(double seconds);
std::string clock_time(double seconds, char decimal_mark);  // 01:02:03.450
std::string lyrics_time(double seconds);                    // 62:03.45
std::string ass_time(double seconds);                       // 1:02:03.45

inline int speaker_number(int speaker) { return speaker + 1; }
std::string speaker_name(int speaker);

// Valid UTF-8 in which each run of spaces, line breaks and control characters is one space.
std::string one_line(std::string_view text);
std::string trimmed_line(std::string_view text);

// Each takes one line, and gives what its format's readers will show as that text.
std::string vtt_text(std::string_view line);
std::string html_text(std::string_view line);  // Also fit for an attribute in double quotes.
std::string srt_text(std::string_view line);
std::string ass_text(std::string_view lines);  // These two also take the '\n' between a cue's lines.
std::string ttml_text(std::string_view lines);
std::string lrc_text(std::string_view line);
std::string csv_cell(std::string_view line);
std::string tsv_cell(std::string_view line);

}  // namespace myna
