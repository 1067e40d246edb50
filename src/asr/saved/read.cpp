#include "asr/saved/read.h"

#include "asr/output/time_order.h"
#include "asr/saved/readers.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna {

SavedTranscript read_transcript(std::string_view utf8) {
  require(utf8.size() <= kMaxTranscriptBytes, "the transcript is larger than the limit of {} MiB",
          kMaxTranscriptBytes >> 20);
  require(is_valid_utf8(utf8) && utf8.find('\0') == std::string_view::npos, "the transcript is not UTF-8 text");
  const std::size_t first = utf8.find_first_not_of("\uFEFF \t\r\n");
  if (first == std::string_view::npos) return {};
  const bool is_json = utf8[first] == '{';
  require(is_json || holds_subtitles(utf8), "expected a transcript with times, as JSON, SRT or WebVTT, found {}",
          excerpt(utf8.substr(first, utf8.find_first_of("\r\n", first) - first)));

  SavedTranscript saved = is_json ? read_json_transcript(utf8) : read_subtitles(utf8);
  sort_by_start(saved.segments);
  sort_by_start(saved.summary.turns);
  return saved;
}

}  // namespace myna
