#include "server/routes/transcription.h"

#include <algorithm>
#include <utility>

#include "asr/languages.h"
#include "server/api_error.h"
#include "server/request_options.h"
#include "server/results.h"
#include "server/routes/api.h"
#include "server/routes/known_speakers.h"
#include "server/routes/transcript_formats.h"
#include "server/web_timeline.h"

namespace myna::server {
namespace {

struct Order {
  std::string model;
  TranscriptionRequest request;
  TranscriptLayout layout;
  bool with_timeline = false;
};

// An upload on its way to text. It is decoded on the request's thread.
class Upload {
 public:
  Upload(const Api& api, const Request& request, const Order& order)
      : metrics_(api.metrics),
        timeline_(order.with_timeline ? std::make_unique<WebTimeline>() : nullptr),
        results_(start(api, request, order), request) {}

  Results<Transcription>& results() { return results_; }
  const std::vector<Segment>& segments() const { return segments_; }

  // The segments that have become final, which may be none. It gives nothing at the end.
  std::optional<std::vector<Segment>> next(EventStream* events = nullptr) {
    std::optional<TranscriptionUpdate> update = results_.next(events);
    if (timeline_ && events != nullptr) draw(update, *events);
    if (!update) {
      metrics_.transcribed_seconds += results_.task().audio().seconds_read();
      return std::nullopt;
    }
    std::ranges::copy(update->segments, std::back_inserter(segments_));
    return std::move(update->segments);
  }

 private:
  Transcription start(const Api& api, const Request& request, const Order& order) {
    AudioInput audio = open_recording_to_hear(api, request, order.request);
    if (timeline_) audio.on_read = [this](const Channels& stretch) { timeline_->hear(average_of(stretch)); };
    return {api.runtime.scheduler(), api.runtime.recognizer(order.model), std::move(audio), order.request};
  }

  void draw(const std::optional<TranscriptionUpdate>& update, EventStream& events) {
    const TranscriptionUpdate last{.progress = results_.task().audio().seconds_read()};
    const TranscriptionUpdate& news = update ? *update : last;
    events.send_line(timeline_->take_event(news.segments, results_.task().summary(), news.progress));
  }

  Metrics& metrics_;
  std::vector<Segment> segments_;
  std::unique_ptr<WebTimeline> timeline_;  // May be null.
  Results<Transcription> results_;
};

bool lists(const std::vector<std::string>& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

// What all three routes take. Each option is the field of its own name, unless `spellings` says otherwise.
Order read_order(const Field& fields, const TranscribeOptions& defaults, std::vector<Spelling> spellings) {
  Order order{.request = {.options = defaults}};
  spellings.insert(spellings.end(), kHintSpellings.begin(), kHintSpellings.end());
  spellings.push_back({"beam_size", "beam_size", {.up_to = 0, .means = "1"}});  // whisper-server's "greedy".
  spellings.push_back({"seed", "seed", {.means = ""}});
  read_options(fields, transcription_options(order.request), spellings);
  if (const Field format = fields["response_format"]) order.layout.format = format.one_of(response_formats());
  order.request.prepare_for(order.layout.source_format());
  order.request.speakers.known = read_known_speakers(fields);
  if (order.layout.format == "diarized_json") order.request.expect_speakers();
  return order;
}

Order openai_order(const Api& api, const Field& fields, bool translates) {
  const std::vector<std::string> granularities = fields["timestamp_granularities"].texts();
  for (const std::string& name : granularities) {
    if (name != "word" && name != "segment") fields["timestamp_granularities"].refuse("word, segment or both");
  }
  const std::vector<std::string> included = fields["include"].texts();

  Order order = read_order(fields, api.options.transcription, {});
  order.model = fields["model"].text_or("");
  order.layout.log_probabilities = lists(included, "logprobs");
  order.with_timeline = lists(included, "timeline");
  order.request.options.translate |= translates;
  order.request.options.word_times |= lists(granularities, "word") || order.with_timeline;
  return order;
}

Response respond_at_once(const Api& api, const Request& request, const Order& order) {
  Upload upload(api, request, order);
  while (upload.next()) continue;
  return transcript_response(request, upload.segments(), upload.results().task().summary(), order.layout,
                             order.request.output_options());
}

// Stops at the first speech. The language is empty if there is none.
Response respond_with_language(const Api& api, const Request& request, Order order) {
  order.request.options.languages.clear();
  Upload upload(api, request, order);
  while (upload.results().task().summary().language.empty() && upload.next()) continue;
  const RecordingSummary summary = upload.results().task().summary();
  const std::string language(summary.language.empty() ? "" : language_name(summary.language));
  if (order.layout.format == "text") return {.content_type = "text/plain; charset=utf-8", .body = language + '\n'};
  return json_response(with_warnings({{"text", ""},
                                      {"segments", Json::array()},
                                      {"language", language},
                                      {"detected_language", language},
                                      {"detected_language_probability", summary.language_probability}},
                                     request));
}

void send_events(Upload& upload, const Request& request, const TranscriptLayout& layout, EventStream& events) {
  std::string text;
  std::size_t count = 0;
  while (const auto segments = upload.next(&events)) {
    const Json labelled = layout.format == "diarized_json" ? diarized_segments(*segments, count) : Json::array();
    count += segments->size();
    for (auto diarized = labelled.begin(); const Segment& segment : *segments) {
      const std::string delta = segment.text.substr(text.empty() && segment.text.starts_with(' ') ? 1 : 0);
      Json event{{"type", "transcript.text.delta"}, {"delta", delta}};
      if (layout.log_probabilities) event["logprobs"] = token_log_probabilities({&segment, 1});
      if (!labelled.empty()) event["segment_id"] = diarized->at("id");
      events.send(event);
      if (!labelled.empty()) events.send(*diarized++);
      text += delta;
    }
  }
  Json done{{"type", "transcript.text.done"}, {"text", text}};
  if (layout.log_probabilities) done["logprobs"] = token_log_probabilities(upload.segments());
  events.send(with_warnings(std::move(done), request));
}

Response respond_as_openai(const Api& api, const Request& request, bool translates) {
  const Json form = parse_form(request);
  const Field fields = Field::of_form(form);
  const Order order = openai_order(api, fields, translates);
  if (!fields["stream"].boolean_or(false)) return respond_at_once(api, request, order);

  const auto upload = std::make_shared<Upload>(api, request, order);
  upload->results().await_first(api.options.keep_alive);
  return event_response(api.options.keep_alive, [upload, &request, layout = order.layout](EventStream& events) {
    send_events(*upload, request, layout, events);
  });
}

}  // namespace

AudioInput open_upload(const Request& request, const std::string& part, const AudioReaderOptions& options) {
  if (request.upload) return AudioInput::from_file(request.upload->path(), options, part);
  throw ApiError(400, fmt::format("expected a recording as the form's part {}", part), "missing_required_parameter",
                 part);
}

AudioInput open_recording_to_hear(const Api& api, const Request& request, const TranscriptionRequest& order) {
  AudioInput audio = open_upload(request, "file", order.reader_options());
  const int recordings = order.channels_are_speakers() ? audio.channels() : 1;
  audio.limit_length(api.options.max_audio_seconds / recordings);
  return audio;
}

Response transcribe(const Api& api, const Request& request) { return respond_as_openai(api, request, false); }

Response translate(const Api& api, const Request& request) { return respond_as_openai(api, request, true); }

Response whisper_server_inference(const Api& api, const Request& request) {
  const Json form = parse_form(request);
  const TranscribeOptions greedy{.search = {.beam_size = 1}};  // As whisper-server searches.
  const Field fields = Field::of_form(form);
  Order order = read_order(fields, greedy,
                           {{"temperature_inc", "temperature_step"},
                            {"entropy_thold", "min_entropy"},
                            {"logprob_thold", "min_log_probability"},
                            {"no_speech_thold", "no_speech_threshold"},
                            {"audio_ctx", "audio_context"},
                            {"max_context", "max_context", {.means = ""}},
                            {.field = "offset_t", .option = "offset", .is_in_milliseconds = true},
                            {"duration", "duration", {.up_to = 0, .means = ""}, /*is_in_milliseconds=*/true}});
  if (fields["detect_language"].boolean_or(false)) return respond_with_language(api, request, std::move(order));
  order.layout.as_whisper_server = true;
  order.request.options.word_times |= order.layout.format == "verbose_json";
  return respond_at_once(api, request, order);
}

}  // namespace myna::server
