#include "server/routes/transcript_formats.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "asr/output/fields.h"
#include "server/responses.h"

namespace myna::server {
namespace {

// OpenAI's API gives speakers letters. A client may have given some of those as names, and they are passed over.
std::string free_letters(std::span<const Segment> segments) {
  std::string letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  for (const Segment& segment : segments) {
    if (segment.speaker_name.size() == 1) std::erase(letters, segment.speaker_name.front());
  }
  return letters;
}

// Where speakers are not told apart, all the speech is the first one's.
std::string diarized_speaker(const Segment& segment, std::string_view letters) {
  if (!segment.speaker_name.empty()) return segment.speaker_name;
  const int speaker = segment.speaker.value_or(0);
  return speaker < std::ssize(letters) ? std::string(1, letters[speaker]) : std::to_string(speaker_number(speaker));
}

std::string text_by_lines(std::span<const Segment> segments) {
  std::string lines;
  for (const Segment& segment : segments) lines += segment.text + '\n';
  return lines;
}

Response text_response(std::string text, std::string_view format) {
  static const std::map<std::string_view, std::string_view> types{{"srt", "application/x-subrip"},
                                                                  {"vtt", "text/vtt"},
                                                                  {"ass", "text/x-ssa"},
                                                                  {"ttml", "application/ttml+xml"},
                                                                  {"html", "text/html"}};
  const std::string_view type = types.contains(format) ? types.at(format) : "text/plain";
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  return {.content_type = fmt::format("{}; charset=utf-8", type), .body = std::move(text)};
}

}  // namespace

const FormatInfo& TranscriptLayout::source_format() const {
  return format_info(find_format(format).value_or(TranscriptFormat::json));
}

// The HTML page is left out, since it would need the recording as MP3.
std::vector<std::string_view> response_formats() {
  std::vector<std::string_view> names{"json", "text", "verbose_json", "diarized_json"};
  for (const FormatInfo& info : transcript_formats()) {
    if (info.format != TranscriptFormat::json && info.format != TranscriptFormat::html) names.push_back(info.name);
  }
  return names;
}

Json diarized_segments(std::span<const Segment> segments, std::size_t first_index) {
  const std::string letters = free_letters(segments);
  Json list = Json::array();
  for (const Segment& segment : segments) {
    list.push_back({{"type", "transcript.text.segment"},
                    {"id", "seg_" + std::to_string(first_index + list.size())},
                    {"start", rounded_time(segment.start)},
                    {"end", rounded_time(segment.end)},
                    {"text", segment.text},
                    {"speaker", diarized_speaker(segment, letters)}});
  }
  return list;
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

Response transcript_response(const Request& request, std::span<const Segment> segments, const RecordingSummary& summary,
                             const TranscriptLayout& layout, OutputOptions writing) {
  // OpenAI's text has no room for speakers' labels, paragraphs or the marks of a mismatch, which Myna's has.
  const bool has_marks =
      std::ranges::any_of(segments, [](const Segment& one) { return one.mismatch != Mismatch::none; });
  const bool needs_txt = layout.format == "text" && (writing.speakers || writing.paragraphs || has_marks);
  const FormatInfo& source = needs_txt ? format_info(TranscriptFormat::txt) : layout.source_format();
  writing.spaced_words = layout.as_whisper_server;
  const std::unique_ptr<TranscriptWriter> writer = source.make_writer(writing);
  for (const Segment& segment : segments) {
    request.check();
    writer->add(segment);
  }
  writer->finish(summary);
  if (source.format != TranscriptFormat::json) return text_response(writer->take(), layout.format);

  Json body = Json::parse(writer->take());
  const Json usage{{"type", "duration"}, {"seconds", std::round(1000 * (summary.end - summary.start)) / 1000}};
  if (layout.as_whisper_server) body["text"] = text_by_lines(segments);
  if (layout.format == "text") return text_response(body["text"], layout.format);
  if (layout.format == "json") body = {{"text", body["text"]}};
  if (layout.format == "diarized_json") {
    body = {{"text", body["text"]},
            {"task", "transcribe"},
            {"duration", body["duration"]},
            {"segments", diarized_segments(segments)}};
  }
  if (layout.log_probabilities) body["logprobs"] = token_log_probabilities(segments);
  if (layout.as_whisper_server) {
    body.erase("words");  // They are inside their segments alone.
  } else {
    body["usage"] = usage;
  }
  return json_response(with_warnings(std::move(body), request));
}

}  // namespace myna::server
