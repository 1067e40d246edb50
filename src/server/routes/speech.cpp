#include "runtime/jobs/speech.h"

#include <utility>

#include "core/random_id.h"
#include "formats/excerpt.h"
#include "media/audio_encoder.h"
#include "runtime/loaded_models.h"
#include "runtime/voices.h"
#include "server/api_error.h"
#include "server/base64.h"
#include "server/field.h"
#include "server/results.h"
#include "server/routes/api.h"
#include "server/routes/uploaded_audio.h"
#include "text/utf8.h"
#include "tts/reference_clip.h"

namespace myna::server {
namespace {

constexpr std::size_t kMaxCharacters = 4096;  // As OpenAI's.
constexpr std::size_t kMaxNameCharacters = 100;
constexpr int kOpenAiRate = 24000;  // Clients assume it of raw samples.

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

Voice chosen_voice(Runtime& runtime, const Field& fields) {
  const Field asked = fields["voice"];
  const std::string name = asked.json().is_object() ? asked["id"].text() : asked.text_or("");
  const double speed = fields["speed"].number_or(1, 0.25, 4);
  const std::string instruction = short_text(fields["instructions"], kMaxCharacters);
  Voice voice = runtime.voice(fields["model"].text_or(""), name);
  voice.options.speed = speed;
  voice.options.language = fields["language"].text_or("");
  // Clients send these to any model.
  if (voice.model->model->abilities().follows_instructions) voice.options.instruction = instruction;
  return voice;
}

// Encodes on the request's thread what the scheduler's speaks.
struct EncodedSpeech {
  void pour(const Write& write, EventStream* events = nullptr) {
    while (const auto speech = results.next(events)) {
      metrics.spoken_seconds += static_cast<double>(speech->samples.size()) / rate;
      encoder.push(speech->samples);
      write(encoder.take());
    }
    write(encoder.finish());
  }

  Metrics& metrics;
  int rate;
  AudioEncoder encoder;
  Results<SpeechOutput> results;
};

void send_events(EncodedSpeech& speech, std::size_t characters, EventStream& events) {
  const auto send_delta = [&events](std::string_view bytes) {
    if (!bytes.empty()) events.send({{"type", "speech.audio.delta"}, {"audio", to_base64(bytes)}});
  };
  speech.pour(send_delta, &events);
  // Not every voice has tokens, so the input is counted in characters.
  const Json usage{{"input_tokens", characters}, {"output_tokens", 0}, {"total_tokens", characters}};
  events.send({{"type", "speech.audio.done"}, {"usage", usage}});
}

}  // namespace

Response speak(const Api& api, const Request& request) {
  const Json body = parse_object(request.body);
  const Field fields(body);
  const std::string text = required_short_text(fields["input"], kMaxCharacters);
  const AudioFormat format =
      audio_format_named(fields["response_format"].one_of_or_first({"mp3", "opus", "aac", "flac", "wav", "pcm"}))
          .value();
  const bool as_events = fields["stream_format"].one_of_or_first({"audio", "sse"}) == "sse";
  const Voice voice = chosen_voice(api.runtime, fields);
  const SpeechOptions options{.voice = voice.options, .seed = fields["seed"].seed().value_or(0)};

  const int rate = voice.model->model->abilities().sample_rate;
  const auto speech = std::make_shared<EncodedSpeech>(
      EncodedSpeech{api.metrics,
                    rate,
                    AudioEncoder({.format = format, .rate = rate, .output_rate = kOpenAiRate, .streamed = true}),
                    {start_speech(api.runtime.scheduler(), voice.model, options, text), request}});
  speech->results.await_first(api.options.keep_alive);
  if (as_events) {
    return event_response(api.options.keep_alive, [speech, characters = count_characters(text)](EventStream& events) {
      send_events(*speech, characters, events);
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
  for (const Clone& clone : api.runtime.clones().all()) voices.push_back({{"id", clone.id}, {"name", clone.name}});
  return json_response({{"voices", voices}, {"can_clone", model->model->abilities().clones}});
}

Response clone_voice(const Api& api, const Request& request) {
  const Json form = parse_form(request);
  const Field fields = Field::of_form(form);
  const std::string type = fields["type"].one_of_or_first({"audio_sample"});
  const std::string name = required_short_text(fields["name"], kMaxNameCharacters);
  const std::string transcript = short_text(fields["transcript"], kMaxCharacters);
  const auto model = api.runtime.speech_model(fields["model"].text_or(""));
  const SpeechAbilities& abilities = model->model->abilities();
  if (!abilities.clones) throw ApiError(400, model->name + " cannot clone a voice", "unsupported_value", "model");

  UploadedAudio audio(request, "audio_sample", {.rate = abilities.sample_rate}, kLongestVoiceRecording);
  const std::vector<float> recording = audio.read(kLongestVoiceRecording + 1);
  const ReferenceClip clip = choose_reference_clip(recording, abilities.sample_rate);
  Results results(start_cloning(api.runtime.scheduler(), model, {clip.samples.begin(), clip.samples.end()},
                                clip.was_cut ? "" : transcript),
                  request);
  const std::string id = random_id("voice_");
  api.runtime.clones().add({id, name, model->name, std::make_shared<const ClonedVoice>(results.only())});
  return json_response(
      {{"id", id}, {"object", "audio.voice"}, {"name", name}, {"type", type}, {"created_at", unix_time()}});
}

Response delete_voice(const Api& api, const Request& request) {
  if (!api.runtime.clones().remove(request.rest)) {
    throw ApiError(404, fmt::format("no cloned voice has the id {}", excerpt(request.rest)), "voice_not_found");
  }
  return json_response({{"id", request.rest}, {"object", "audio.voice.deleted"}, {"deleted", true}});
}

}  // namespace myna::server
