#include "runtime/jobs/transcription.h"

#include <algorithm>
#include <utility>

#include "server/field.h"
#include "server/results.h"
#include "server/routes/api.h"
#include "server/routes/transcript_formats.h"
#include "server/routes/uploaded_audio.h"
#include "server/transcription_hints.h"
#include "server/web_timeline.h"

namespace myna::server {
namespace {

struct Order {
  std::string model;
  TranscribeOptions options;
  AudioReaderOptions audio;
  TranscriptLayout layout;
  bool with_timeline = false;
};

// Decodes an upload on the request's thread, a little ahead of the job that transcribes it.
class Transcription {
 public:
  Transcription(const Api& api, const Request& request, const Order& order)
      : metrics_(api.metrics),
        audio_(request, "file", order.audio, api.options.max_audio_seconds),
        transcript_{.translated = order.options.translate},
        timeline_(order.with_timeline ? std::make_unique<WebTimeline>() : nullptr),
        results_(start_transcription(api.runtime.scheduler(), api.runtime.whisper(order.model), order.options, feed_),
                 request, [this] { return supply(); }) {}

  Results<TranscriptionUpdate>& results() { return results_; }
  const Transcript& transcript() const { return transcript_; }

  const std::vector<std::string>& warnings() const { return warnings_; }

  // The segments that have become final, which may be none. Empty at the end.
  std::optional<std::vector<Segment>> next(EventStream* events = nullptr) {
    std::optional<TranscriptionUpdate> update = results_.next(events);
    if (!update) {
      transcript_.duration = audio_.seconds_read();
      metrics_.transcribed_seconds += transcript_.duration;
      std::ranges::copy(audio_.warnings(), std::back_inserter(warnings_));
    }
    if (timeline_ && events != nullptr) draw(update, *events);
    if (!update) return std::nullopt;
    transcript_.language = update->language;
    std::ranges::copy(update->segments, std::back_inserter(transcript_.segments));
    std::ranges::copy(update->warnings, std::back_inserter(warnings_));
    return std::move(update->segments);
  }

 private:
  bool supply() {
    std::size_t added = 0;
    while (added < AudioSupply::kChunksAhead && supply_.top_up()) ++added;
    return added > 0;
  }

  std::vector<float> read(double seconds) {
    std::vector<float> samples = audio_.read(seconds);
    if (timeline_) timeline_->hear(samples);
    return samples;
  }

  void draw(const std::optional<TranscriptionUpdate>& update, EventStream& events) {
    if (update) {
      for (const Segment& segment : update->segments) timeline_->add(segment);
    } else {
      timeline_->finish();
    }
    if (const auto event = timeline_->take_event(update ? update->progress : transcript_.duration)) {
      events.send_line(*event);
    }
  }

  Metrics& metrics_;
  UploadedAudio audio_;
  Transcript transcript_;
  std::vector<std::string> warnings_;
  std::unique_ptr<WebTimeline> timeline_;  // May be null.
  std::shared_ptr<AudioFeed> feed_ = std::make_shared<AudioFeed>();
  AudioSupply supply_{feed_, [this](double seconds) { return read(seconds); }};
  Results<TranscriptionUpdate> results_;
};

bool lists(const std::vector<std::string>& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

// What all three routes take.
TranscribeOptions common_options(const Field& fields, int beam_size) {
  TranscribeOptions options = read_hints(fields);
  fields["temperature"].read_into(options.search.temperature, 0, 1);
  // To whisper-server, -1 means greedy search.
  options.search.beam_size =
      std::max(1, fields["beam_size"].integer_or(beam_size, -1, TranscribeOptions::kMaxSearchWidth));
  return options;
}

bool is_subtitles(const TranscriptLayout& layout) { return layout.format == "srt" || layout.format == "vtt"; }

Order openai_order(const Api& api, const Field& fields, bool translates) {
  const std::vector<std::string> granularities = fields["timestamp_granularities"].texts();
  for (const std::string& name : granularities) {
    if (name != "word" && name != "segment") fields["timestamp_granularities"].refuse("word, segment or both");
  }
  const std::vector<std::string> included = fields["include"].texts();
  Order order{.model = fields["model"].text_or(""),
              .options = common_options(fields, api.options.beam_size),
              .layout = {.format = fields["response_format"].one_of_or_first(
                             {"json", "text", "srt", "vtt", "verbose_json", "diarized_json"}),
                         .words = lists(granularities, "word"),
                         .log_probabilities = lists(included, "logprobs")},
              .with_timeline = lists(included, "timeline")};
  order.options.translate = translates;
  order.options.word_times = order.layout.words || order.with_timeline || is_subtitles(order.layout);
  return order;
}

Response respond_at_once(const Api& api, const Request& request, const Order& order) {
  Transcription transcription(api, request, order);
  while (transcription.next()) continue;
  return transcript_response(transcription.transcript(), order.layout, transcription.warnings());
}

void send_events(Transcription& transcription, bool with_log_probabilities, EventStream& events) {
  std::string text;
  while (const auto segments = transcription.next(&events)) {
    for (const Segment& segment : *segments) {
      const std::string delta = segment.text.substr(text.empty() && segment.text.starts_with(' ') ? 1 : 0);
      Json event{{"type", "transcript.text.delta"}, {"delta", delta}};
      if (with_log_probabilities) event["logprobs"] = token_log_probabilities({&segment, 1});
      events.send(event);
      text += delta;
    }
  }
  Json done{{"type", "transcript.text.done"}, {"text", text}};
  if (with_log_probabilities) done["logprobs"] = token_log_probabilities(transcription.transcript().segments);
  if (!transcription.warnings().empty()) done["warnings"] = transcription.warnings();
  events.send(done);
}

Response respond_as_openai(const Api& api, const Request& request, bool translates) {
  const Json form = parse_form(request);
  const Field fields = Field::of_form(form);
  const Order order = openai_order(api, fields, translates);
  if (!fields["stream"].boolean_or(false)) return respond_at_once(api, request, order);

  const auto transcription = std::make_shared<Transcription>(api, request, order);
  transcription->results().await_first(api.options.keep_alive);
  return event_response(api.options.keep_alive, [transcription, layout = order.layout](EventStream& events) {
    send_events(*transcription, layout.log_probabilities, events);
  });
}

void read_whisper_server_search(const Field& fields, SearchOptions& search) {
  fields["temperature_inc"].read_into(search.temperature_step, 0, 1);
  fields["entropy_thold"].read_into(search.min_entropy, 0, 100);
  fields["logprob_thold"].read_into(search.min_log_probability, -100, 0);
  fields["no_speech_thold"].read_into(search.no_speech_threshold, 0, 1);
  search.best_of = fields["best_of"].integer_or(search.best_of, 1, TranscribeOptions::kMaxSearchWidth);
}

}  // namespace

Response transcribe(const Api& api, const Request& request) { return respond_as_openai(api, request, false); }

Response translate(const Api& api, const Request& request) { return respond_as_openai(api, request, true); }

Response whisper_server_inference(const Api& api, const Request& request) {
  constexpr double kMostMilliseconds = 1e9;
  const Json form = parse_form(request);
  const Field fields = Field::of_form(form);
  Order order{
      .options = common_options(fields, /*beam_size=*/1),
      .audio = {.offset = fields["offset_t"].number_or(0, 0, kMostMilliseconds) / 1000},
      .layout = {.format = fields["response_format"].one_of_or_first({"json", "text", "srt", "vtt", "verbose_json"}),
                 .as_whisper_server = true}};
  if (const double duration = fields["duration"].number_or(0, 0, kMostMilliseconds); duration > 0) {
    order.audio.duration = duration / 1000;
  }
  read_whisper_server_search(fields, order.options.search);
  order.options.start_time = order.audio.offset;
  order.options.translate = fields["translate"].boolean_or(false);
  order.options.audio_context = fields["audio_ctx"].integer_or(0, 0, TranscribeOptions::kFullContext);
  order.options.word_times = order.layout.format == "verbose_json" || is_subtitles(order.layout);
  return respond_at_once(api, request, order);
}

}  // namespace myna::server
