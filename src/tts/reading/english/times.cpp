#include "tts/reading/english/english.h"

namespace myna::reading::english {
namespace {

// Books whose chapters and verses are cited like times.
constexpr std::string_view kScriptures =
    "acts chronicles colossians corinthians daniel deuteronomy ecclesiastes ephesians exodus ezekiel galatians genesis "
    "hebrews isaiah james jeremiah job john joshua kings leviticus luke mark matthew micah numbers peter philippians "
    "proverbs psalm psalms quran revelation romans samuel surah thessalonians timothy";

std::string count(const Match& m, std::int64_t number, std::string_view unit) {
  if (number == 0) return "";
  return join_words({cardinal(m.language, number), number == 1 ? std::string(unit) : plural(unit)});
}

// Seconds may have a fraction.
std::string seconds(const Match& m, const std::string& written) {
  if (written.find('.') == std::string::npos) return count(m, integer_of(written), "second");
  return quantity(m.language, written.substr(written.starts_with('0') ? 1 : 0)) + " seconds";
}

// The hours, minutes and seconds.
Words duration(const Match& m) {
  const std::string words =
      join_words({count(m, m.integer(1), "hour"), count(m, m.integer(2), "minute"), seconds(m, m[3])});
  return words.empty() ? "zero seconds" : words;
}

// The hour, any minutes, any seconds, any half of the day, and any Z for UTC.
Words clock_time(const Match& m) {
  static const Pattern kZone(R"(^ ?(?:UTC|GMT|[A-Z]{1,2}[SD]?T)\b)");
  const std::int64_t hour = m.integer(1), minute = m.integer(2);
  if (hour > 24 || minute > 59) return std::nullopt;
  const std::string half = !m.has(4) ? "" : m[4].find_first_of("aA") != std::string::npos ? "AM" : "PM";
  if (m[4] == "am" && m.follows("i")) return std::nullopt;
  const bool is_time_of_day = m.has(4) || m.has(5) || m.follows("at from until by to") || kZone.occurs_in(m.after());
  // A log writes 09:30:00, but few things last that long.
  if (m.has(3) && !is_time_of_day && (m[1].size() == 1 || hour < 5)) return duration(m);

  std::string words = cardinal(m.language, hour);
  if (minute > 0) {
    words = join_words({words, last_pair(m.language, minute)});
  } else if (half.empty() && hour % 24 == 0) {
    words = "midnight";
  } else if (half.empty() && !m.precedes("o noon midnight")) {
    words += hour > 12 ? " hundred" : " o'clock";
  }
  const std::string second = seconds(m, m[3]);
  return join_words({words, second.empty() ? "" : "and", second, half, m.has(5) ? "UTC" : ""});
}

// The chapter, the verse and any last verse.
Words verse(const Match& m) {
  if (!m.follows(kScriptures) || m.precedes("am pm")) return std::nullopt;
  const std::string start = cardinal(m.language, m.integer(1)) + (m.has(3) ? ", verses " : ", verse ");
  return start +
         join_words({cardinal(m.language, m.integer(2)), m.has(3) ? "to " + cardinal(m.language, m.integer(3)) : ""});
}

}  // namespace

const Rules& time_rules() {
  static const Rules rules(
      terms({{"half", R"((?:[AP]M|[ap]m)\b)"}, {"alone", R"((?<![\w.,$£€]|\d:))"}, {"ratio", "ratio|scale|odds"}}),
      {
          {R"((?<=\pL )(\d{1,3}):(\d{1,3})(?:[-–](\d{1,3}))?\b(?!:\d))", verse},
          {R"((?i)\b<ratio>(?: of| is| was| are| were)? \d+\K:(?=\d)|\d\K:(?=\d+ (?:aspect |split|<ratio>)))", " to "},
          {R"((?:\d:\d\d|\d ?<half>|noon)\K ?[-–] ?(?=\d\d?(?:[:.]\d\d| ?<half>)|noon|midnight))", " to "},
          {R"(<alone>\d\d?\K ?[-–] ?(?=\d\d?(?::\d\d)? ?<half>))", " to "},
          {R"(<alone>(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?(<half>))", clock_time},
          {R"((?:\bat |(?<![\w.,£€$])(?=0\d))\K(\d\d?)\.([0-5][05])(?=[.,;]?$|[,;] | (?:on|and|or|to|from)\b))",
           [](const Match& m) { return m.language.is_british() ? clock_time(m) : std::nullopt; }},
          {R"(<alone>()(\d\d?):([0-5]\d\.\d+))", duration},
          {R"(<alone>(\d\d?):(\d\d)(?::([0-5]\d(?:\.\d+)?))?()(?:(Z)| ?h(?:rs)?)?\b(?!:\d)<end>)", clock_time},
          {R"(<alone>()(2[5-9]|[3-9]\d):([0-5]\d)\b(?!:\d))", duration},
          {R"(<alone>(\d+):([0-5]\d):([0-5]\d)\b(?!:\d))", duration},
          {R"((?:\b(?:at|by) |(?=\d{4} [GU]))\K\b([01]\d|2[0-3])([0-5]\d)(?= (?:hours|hrs|GMT|UTC)\b))",
           [](const Match& m) {
             return join_words({last_pair(m.language, m.integer(1)),
                                m.integer(2) == 0 ? "hundred" : last_pair(m.language, m.integer(2))});
           }},
          {R"(\b(\d+)h ?(\d\d?)m(?:in)?(?: ?(\d\d?)s)?\b)", duration},
          {R"(\b()(\d+)m ?(\d\d?(?:\.\d+)?)s\b)", duration},
      });
  return rules;
}

}  // namespace myna::reading::english
