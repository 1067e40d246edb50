#include "server/routes/alignment.h"

#include <algorithm>

#include "runtime/jobs/alignment.h"
#include "server/api_error.h"
#include "server/request_options.h"
#include "server/results.h"
#include "server/routes/known_speakers.h"
#include "server/routes/transcript_formats.h"
#include "server/routes/transcription.h"

namespace myna::server {
namespace {

// From the part's own bytes, since a file need not be UTF-8.
Script script_of(const Request& request, const DocumentOptions& options) {
  const auto part = std::ranges::find(request.form, "text", &FormPart::name);
  if (part == request.form.end()) {
    throw ApiError(400, "expected the recording's text as the form's part text", "missing_required_parameter", "text");
  }
  try {
    return read_script(part->content, {}, options);
  } catch (const Error& error) {
    throw ApiError(400, fmt::format("text {}", error.what()), "invalid_value", "text");
  }
}

}  // namespace

Response align(const Api& api, const Request& request) {
  const Json form = parse_form(request);
  const Field fields = Field::of_form(form);
  TranscriptionRequest order{.options = api.options.transcription};
  DocumentOptions document;
  read_options(fields, transcription_options(order) + bind_options(document, kDocumentFields).with_prefix("text_"),
               kHintSpellings);
  order.speakers.known = read_known_speakers(fields);
  const Field format = fields["response_format"];
  const TranscriptLayout layout{.format = format ? format.one_of(response_formats()) : "verbose_json"};

  Script script = script_of(request, document);
  AudioInput audio = open_recording_to_hear(api, request, order);
  Results<Alignment> results({api.runtime.scheduler(), api.runtime.recognizer(fields["model"].text_or("")),
                              std::move(audio), std::move(script), order},
                             request);
  std::vector<Segment> segments;
  while (auto update = results.next()) std::ranges::move(update->segments, std::back_inserter(segments));
  const Alignment& alignment = results.task();
  api.metrics.transcribed_seconds += alignment.audio().seconds_read();
  return transcript_response(request, segments, alignment.summary(), layout, alignment.output_options());
}

}  // namespace myna::server
