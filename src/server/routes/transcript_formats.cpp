#include "server/routes/transcript_formats.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "asr/languages.h"
#include "asr/output/writer.h"
#include "server/responses.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

constexpr int kFramesPerSecond = 100;  // The unit of "seek".

double rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

std::string text_of(const Transcript& transcript, const TranscriptLayout& layout) {
  if (!layout.as_whisper_server) return joined_text(transcript.segments);
  std::string lines;
  for (const Segment& segment : transcript.segments) lines += segment.text + '\n';
  return lines;
}

void add_words(const Segment& segment, bool keeps_spaces, Json& list) {
  for (const Word& word : segment.words) {
    list.push_back({{"word", keeps_spaces ? std::string_view(word.text) : trim(word.text)},
                    {"start", rounded(word.start)},
                    {"end", rounded(word.end)},
                    {"probability", word.probability}});
  }
}

Json segment_json(const Segment& segment, std::size_t id) {
  std::vector<int> tokens;
  for (const TimedToken& token : segment.tokens) {
    if (!token.special) tokens.push_back(token.id);
  }
  return {{"id", id},
          {"seek", std::lround(segment.window_start * kFramesPerSecond)},
          {"start", rounded(segment.start)},
          {"end", rounded(segment.end)},
          {"text", segment.text},
          {"tokens", tokens},
          {"temperature", rounded(segment.temperature)},
          {"avg_logprob", segment.average_log_probability},
          {"compression_ratio", segment.compression_ratio},
          {"no_speech_prob", segment.no_speech_probability}};
}

void add_details(const Transcript& transcript, const TranscriptLayout& layout, Json& body) {
  Json segments = Json::array();
  Json words = Json::array();
  for (const Segment& segment : transcript.segments) {
    segments.push_back(segment_json(segment, segments.size()));
    add_words(segment, layout.as_whisper_server, layout.as_whisper_server ? segments.back()["words"] : words);
  }
  body["task"] = transcript.translated ? "translate" : "transcribe";
  body["language"] = transcript.translated ? "english" : language_name(transcript.language);
  body["duration"] = rounded(transcript.duration);
  body["segments"] = std::move(segments);
  if (layout.words && !layout.as_whisper_server) body["words"] = std::move(words);
}

// Whisper does not tell voices apart, so all speech is one speaker's.
void add_speakers(const Transcript& transcript, Json& body) {
  Json segments = Json::array();
  for (const Segment& segment : transcript.segments) {
    segments.push_back({{"type", "transcript.text.segment"},
                        {"id", "seg_" + std::to_string(segments.size())},
                        {"start", rounded(segment.start)},
                        {"end", rounded(segment.end)},
                        {"text", segment.text},
                        {"speaker", "A"}});
  }
  body["task"] = "transcribe";
  body["duration"] = rounded(transcript.duration);
  body["segments"] = std::move(segments);
}

std::string subtitles(const Transcript& transcript, TranscriptFormat format) {
  const auto writer = format_info(format).make_writer({});
  for (const Segment& segment : transcript.segments) writer->add(segment);
  writer->finish({.language = transcript.language, .end = transcript.duration});
  return writer->take();
}

}  // namespace

std::string joined_text(std::span<const Segment> segments) {
  std::string text;
  for (const Segment& segment : segments) text += segment.text;
  return std::string(trim(text));
}

Json token_log_probabilities(std::span<const Segment> segments) {
  Json list = Json::array();
  for (const Segment& segment : segments) {
    for (const TimedToken& token : segment.tokens) {
      if (token.special) continue;
      list.push_back({{"token", token.bytes},
                      {"bytes", std::vector<unsigned char>(token.bytes.begin(), token.bytes.end())},
                      {"logprob", std::log(std::max(token.probability, std::numeric_limits<float>::min()))}});
    }
  }
  return list;
}

Response transcript_response(const Transcript& transcript, const TranscriptLayout& layout,
                             const std::vector<std::string>& warnings) {
  if (layout.format == "srt") {
    return {.content_type = "application/x-subrip; charset=utf-8",
            .body = subtitles(transcript, TranscriptFormat::srt)};
  }
  if (layout.format == "vtt") {
    return {.content_type = "text/vtt; charset=utf-8", .body = subtitles(transcript, TranscriptFormat::vtt)};
  }
  std::string text = text_of(transcript, layout);
  if (layout.format == "text") {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    return {.content_type = "text/plain; charset=utf-8", .body = std::move(text)};
  }

  Json body{{"text", std::move(text)}};
  if (layout.format == "verbose_json") add_details(transcript, layout, body);
  if (layout.format == "diarized_json") add_speakers(transcript, body);
  if (layout.log_probabilities) body["logprobs"] = token_log_probabilities(transcript.segments);
  if (!layout.as_whisper_server) body["usage"] = {{"type", "duration"}, {"seconds", rounded(transcript.duration)}};
  if (!warnings.empty()) body["warnings"] = warnings;
  return json_response(body);
}

}  // namespace myna::server
