#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/transcript.h"
#include "server/http/routes.h"
#include "server/json.h"

namespace myna::server {

struct TranscriptLayout {
  std::string format = "json";  // json, text, srt, vtt, verbose_json or diarized_json.
  bool words = false;
  bool log_probabilities = false;
  bool as_whisper_server = false;  // A line for each segment, and words inside their segments.
};

// Only JSON has room for the warnings.
Response transcript_response(const Transcript& transcript, const TranscriptLayout& layout,
                             const std::vector<std::string>& warnings);

std::string joined_text(std::span<const Segment> segments);
Json token_log_probabilities(std::span<const Segment> segments);

}  // namespace myna::server
