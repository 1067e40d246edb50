#include "runtime/jobs/speech.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/random_id.h"
#include "formats/excerpt.h"
#include "media/audio_encoder.h"
#include "runtime/loaded_models.h"
#include "runtime/voices.h"
#include "server/api_error.h"
#include "server/request_options.h"
#include "server/results.h"
#include "server/routes/api.h"
#include "text/base64.h"
#include "text/utf8.h"

namespace myna::server {
namespace {

constexpr std::size_t kMaxCharacters = 4096;  // As OpenAI's.
constexpr std::size_t kMaxNameCharacters = 100;
constexpr std::size_t kMaxShortCharacters = 500;  // About half a minute of speech.
constexpr int kOpenAiRate = 24000;                // Clients assume it of raw samples.

std::string short_text(const Field& field, std::size_t max_characters) {
  std::string text = field.text_or("");
  if (count_characters(text) > max_characters) field.refuse(fmt::format("at most {} characters", max_characters));
  return text;
}

std::string required_short_text(const Field& field, std::size_t max_characters) {
  std::string text = short_text(field, max_characters);
  if (trim(text).empty()) field.refuse("some text");
  return text;
}

struct Reading {
  std::shared_ptr<LoadedSpeechModel> model;
  SpeechOptions options;
};

Reading read_reading(Runtime& runtime, const Request& request, const Field& fields) {
  constexpr auto kSpellings = std::to_array<Spelling>({{"instructions", "instruction"}, {"voice"}, {"seed"}});
  SpeechOptions options{.seed = fields["seed"].seed().value_or(0)};
  read_options(fields, speech_options(options), kSpellings);
  const Field asked = fields["voice"];
  options.voice.preset = asked.json().is_object() ? asked["id"].text() : asked.text_or("");

  Voice voice = runtime.voice(fields["model"].text_or(""), options.voice, request.owner);
  // OpenAI's clients send instructions to any model, so they are no error here.
  if (!voice.model->model->abilities().follows_instructions && !std::exchange(voice.options.instruction, "").empty()) {
    request.warning_sink()(fmt::format("{} cannot follow instructions, so they were ignored", voice.model->name));
  }
  options.voice = voice.options;
  return {voice.model, options};
}

// The scheduler's thread makes the speech. This encodes it on the request's own thread, where a slow codec delays no
// one.
struct EncodedSpeech {
  // False at the end.
  bool encode_next(EventStream* events = nullptr) {
    const auto speech = results.next(events);
    if (!speech) return false;
    metrics.spoken_seconds += static_cast<double>(speech->samples.size()) / rate;
    encoder.push(speech->samples);
    return true;
  }

  void pour(const Write& write, EventStream* events = nullptr) {
    while (encode_next(events)) write(encoder.take());
    write(encoder.finish());
  }

  std::string whole() {
    while (encode_next()) continue;
    return encoder.finish();
  }

  Metrics& metrics;
  int rate;
  AudioEncoder encoder;
  Results<Task<SpeechUpdate>> results;
};

// A header that states a length can only be written at the end, which is worth the wait for a short text.
bool is_sent_whole(AudioFormat format, std::string_view text) {
  constexpr std::array kWithLength{AudioFormat::wav, AudioFormat::flac, AudioFormat::m4a, AudioFormat::m4b};
  return std::ranges::count(kWithLength, format) > 0 && count_characters(text) <= kMaxShortCharacters;
}

void send_events(EncodedSpeech& speech, const Request& request, std::size_t characters, EventStream& events) {
  const auto send_delta = [&events](std::string_view bytes) {
    if (!bytes.empty()) events.send({{"type", "speech.audio.delta"}, {"audio", to_base64(bytes)}});
  };
  speech.pour(send_delta, &events);
  // Not every voice has tokens, so the input is counted in characters.
  const Json usage{{"input_tokens", characters}, {"output_tokens", 0}, {"total_tokens", characters}};
  events.send(with_warnings({{"type", "speech.audio.done"}, {"usage", usage}}, request));
}

}  // namespace

Response speak(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const std::string text = required_short_text(fields["input"], kMaxCharacters);
  const Field named = fields["response_format"];
  const AudioFormat format =
      named ? audio_format_named(named.one_of({kAudioFormatNames.begin(), kAudioFormatNames.end()})).value()
            : AudioFormat::mp3;
  const bool as_events = fields["stream_format"].one_of_or_first({"audio", "sse"}) == "sse";
  const bool is_whole = !as_events && is_sent_whole(format, text);
  const int output_rate = fields["sample_rate"].integer_or(kOpenAiRate, 8000, 48000);
  if (!has_rate(format, output_rate)) fields["sample_rate"].refuse("a rate that this format has");
  const Reading reading = read_reading(api.runtime, request, fields);

  const int rate = reading.model->model->abilities().sample_rate;
  const auto speech = std::make_shared<EncodedSpeech>(EncodedSpeech{
      api.metrics,
      rate,
      AudioEncoder(
          {.format = format, .rate = rate, .output_rate = output_rate, .streamed = !is_whole, .is_short = is_whole}),
      {start_speech(api.runtime.scheduler(), reading.model, reading.options, text), request}});
  if (is_whole) return {.content_type = std::string(media_type(format)), .body = speech->whole()};
  speech->results.await_first(api.options.keep_alive);
  if (as_events) {
    return event_response(api.options.keep_alive,
                          [speech, &request, characters = count_characters(text)](EventStream& events) {
                            send_events(*speech, request, characters, events);
                          });
  }
  return {.content_type = std::string(media_type(format)),
          .stream = [speech](const Write& write) { speech->pour(write); }};
}

Response list_voices(const Api& api, const Request& request) {
  const auto asked = request.query.find("model");
  const auto model = api.runtime.speech_model(asked == request.query.end() ? "" : asked->second);
  Json voices = Json::array();
  for (const std::string& name : api.runtime.voice_names(*model)) voices.push_back({{"id", name}, {"name", name}});
  for (const Clone& clone : api.runtime.clones().of(request.owner))
    voices.push_back({{"id", clone.id}, {"name", clone.name}});
  return json_response({{"voices", voices}, {"can_clone", model->model->abilities().clones}});
}

Response clone_voice(const Api& api, const Request& request) {
  const Json form = parse_form(request);
  const Field fields = Field::of_form(form);
  const std::string type = fields["type"].one_of_or_first({"audio_sample"});
  const std::string name = required_short_text(fields["name"], kMaxNameCharacters);
  const std::string transcript = short_text(fields["transcript"], kMaxCharacters);
  const auto model = api.runtime.speech_model(fields["model"].text_or(""));
  if (!model->model->abilities().clones) {
    throw ApiError(400, model->name + " cannot clone a voice", "unsupported_value", "model");
  }

  AudioInput audio = open_upload(request, "audio_sample", voice_sample_options(*model));
  VoiceSample sample = read_voice_sample(*model, std::move(audio), transcript, request.warning_sink());
  Results results(start_cloning(api.runtime.scheduler(), model, std::move(sample)), request);
  const std::string id = random_id("voice_");
  api.runtime.clones().add(request.owner,
                           {id, name, model->name, std::make_shared<const ClonedVoice>(results.next().value())});
  return json_response(with_warnings(
      {{"id", id}, {"object", "audio.voice"}, {"name", name}, {"type", type}, {"created_at", unix_time()}}, request));
}

Response delete_voice(const Api& api, const Request& request) {
  if (!api.runtime.clones().remove(request.owner, request.rest)) {
    throw ApiError(404, fmt::format("no cloned voice has the id {}", excerpt(request.rest)), "voice_not_found");
  }
  return json_response({{"id", request.rest}, {"object", "audio.voice.deleted"}, {"deleted", true}});
}

}  // namespace myna::server
