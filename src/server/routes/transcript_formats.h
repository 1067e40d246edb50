#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/output/writer.h"
#include "server/http/routes.h"
#include "server/json.h"

namespace myna::server {

struct TranscriptLayout {
  // The writer whose document the answer is made from.
  const FormatInfo& source_format() const;

  std::string format = "json";  // OpenAI's json, text, verbose_json or diarized_json, or one of Myna's own writers.
  bool log_probabilities = false;
  bool as_whisper_server = false;  // The text has a line for each segment, and words keep their leading spaces.
};

// The values that `response_format` may have. The first is the default.
std::vector<std::string_view> response_formats();

Response transcript_response(const Request& request, std::span<const Segment> segments, const RecordingSummary& summary,
                             const TranscriptLayout& layout, OutputOptions writing);

// diarized_json's segments, each of which is also the event that a stream sends for it.
Json diarized_segments(std::span<const Segment> segments, std::size_t first_index = 0);

Json token_log_probabilities(std::span<const Segment> segments);

}  // namespace myna::server
