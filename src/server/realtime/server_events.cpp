#include "server/realtime/server_events.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/api_error.h"
#include "server/realtime/items.h"
#include "server/realtime/wire_audio.h"
#include "text/base64.h"
#include "voice/response.h"

namespace myna::server::realtime {
namespace {

using voice::Item;
using voice::Response;

constexpr std::size_t kMostSamplesInEvent = 12000;

std::int64_t milliseconds(double seconds) { return std::llround(1000 * seconds); }

// Not in OpenAI's protocol. Strict clients refuse unknown events, but pass over unknown fields.
Json timings_of(const Response& response) {
  const voice::Delays& delays = response.delays();
  return {{"silence_ms", milliseconds(delays.silence)},
          {"transcription_ms", milliseconds(delays.transcription)},
          {"first_token_ms", milliseconds(delays.first_token)},
          {"first_audio_ms", milliseconds(delays.first_audio)},
          {"total_ms", milliseconds(delays.total())}};
}

Json failure_json(const Response& response) {
  const ApiError error = ApiError::from(response.failure());
  Json json{{"type", error.type()}, {"message", error.what()}};
  if (!error.code.empty()) json["code"] = error.code;
  return json;
}

Json status_details(const Response& response) {
  using enum Response::Status;
  switch (response.status()) {
    case too_long: return {{"type", "incomplete"}, {"reason", "max_output_tokens"}};
    case interrupted: return {{"type", "cancelled"}, {"reason", "turn_detected"}};
    case cancelled: return {{"type", "cancelled"}, {"reason", "client_cancelled"}};
    case failed: return {{"type", "failed"}, {"error", failure_json(response)}};
    default: return nullptr;
  }
}

Json usage_json(const GenerationUsage& usage) {
  return {{"total_tokens", usage.prompt_tokens + usage.generated_tokens},
          {"input_tokens", usage.prompt_tokens},
          {"output_tokens", usage.generated_tokens},
          {"input_token_details",
           {{"text_tokens", usage.prompt_tokens},
            {"audio_tokens", 0},
            {"cached_tokens", usage.cached_tokens},
            {"cached_tokens_details", {{"text_tokens", usage.cached_tokens}, {"audio_tokens", 0}}}}},
          {"output_token_details", {{"text_tokens", usage.generated_tokens}, {"audio_tokens", 0}}}};
}

Json part_json(const Item& message) {
  if (message.is_spoken) return {{"type", "audio"}, {"transcript", message.text}};
  return {{"type", "text"}, {"text", message.text}};
}

}  // namespace

void ServerEvents::follow(const voice::History& history, bool reports_transcripts) {
  history_ = &history;
  reports_transcripts_ = reports_transcripts;
}

void ServerEvents::announce(const Item& item) {
  send_item("conversation.item.added", item);
  send_item("conversation.item.done", item);
}

void ServerEvents::speech_started(const std::string& id, double time) {
  outbox_.send("input_audio_buffer.speech_started", {{"audio_start_ms", milliseconds(time)}, {"item_id", id}});
}

void ServerEvents::words_heard(const std::string& id, const std::string& words) {
  if (!reports_transcripts_) return;
  outbox_.send("conversation.item.input_audio_transcription.delta",
               {{"item_id", id}, {"content_index", 0}, {"delta", words}});
}

void ServerEvents::speech_stopped(const std::string& id, double time) {
  outbox_.send("input_audio_buffer.speech_stopped", {{"audio_end_ms", milliseconds(time)}, {"item_id", id}});
}

void ServerEvents::silence_timed_out(const std::string& id, double from, double to) {
  outbox_.send("input_audio_buffer.timeout_triggered",
               {{"audio_start_ms", milliseconds(from)}, {"audio_end_ms", milliseconds(to)}, {"item_id", id}});
}

void ServerEvents::turn_committed(const Item& turn) {
  outbox_.send("input_audio_buffer.committed",
               {{"previous_item_id", previous_id(*history_, turn.id)}, {"item_id", turn.id}});
  announce(turn);
}

void ServerEvents::turn_transcribed(const Item& turn) {
  if (!reports_transcripts_) return;
  outbox_.send("conversation.item.input_audio_transcription.completed",
               with_warnings({{"item_id", turn.id},
                              {"content_index", 0},
                              {"transcript", turn.text},
                              {"usage", {{"type", "duration"}, {"seconds", turn.seconds}}}}));
}

void ServerEvents::response_started(const Response& response) {
  outbox_.send("response.created", {{"response", response_json(response)}});
}

void ServerEvents::output_started(const Response& response) {
  const Item& item = *response.output().back();
  send_output("response.output_item.added", response);
  if (!response.options().is_aside) send_item("conversation.item.added", item);
  if (item.kind != Item::Kind::call) send_part("response.content_part.added", response, {{"part", part_json(item)}});
}

void ServerEvents::output_grew(const Response& response, const std::string& text, std::span<const float> samples) {
  const Item& message = *response.output().back();
  if (!message.is_spoken) return send_part("response.output_text.delta", response, {{"delta", text}});
  if (!text.empty()) send_part("response.output_audio_transcript.delta", response, {{"delta", text}});

  const WireFormat format = WireFormat::read(Field(response.options().note)["audio"]["output"]["format"]);
  const bool are_first = std::llround(message.seconds * format.rate()) == std::ssize(samples);
  for (std::size_t start = 0; start < samples.size(); start += kMostSamplesInEvent) {
    const auto chunk = samples.subspan(start, std::min(kMostSamplesInEvent, samples.size() - start));
    Json fields{{"delta", to_base64(encode_pcm(chunk, format.encoding))}};
    if (are_first && start == 0) fields["timings"] = timings_of(response);
    send_part("response.output_audio.delta", response, fields);
  }
}

void ServerEvents::output_ended(const Response& response) {
  const Item& item = *response.output().back();
  if (item.kind == Item::Kind::call) {
    send_part("response.function_call_arguments.delta", response, {{"call_id", item.call_id}, {"delta", item.text}});
    send_part("response.function_call_arguments.done", response,
              {{"call_id", item.call_id}, {"name", item.tool}, {"arguments", item.text}});
  } else {
    if (item.is_spoken) {
      send_part("response.output_audio.done", response);
      send_part("response.output_audio_transcript.done", response, {{"transcript", item.text}});
    } else {
      send_part("response.output_text.done", response, {{"text", item.text}});
    }
    send_part("response.content_part.done", response, {{"part", part_json(item)}});
  }
  send_output("response.output_item.done", response);
  if (!response.options().is_aside) send_item("conversation.item.done", item);
}

void ServerEvents::response_ended(const Response& response) {
  if (response.failure() && ApiError::from(response.failure()).status >= 500) outbox_.send_error(response.failure());
  outbox_.send("response.done", with_warnings({{"response", response_json(response)}}));
}

void ServerEvents::item_dropped(const std::string& id) { outbox_.send("conversation.item.deleted", {{"item_id", id}}); }

void ServerEvents::warned(const std::string& line) {
  if (std::ranges::count(warnings_, line) == 0) warnings_.push_back(line);
}

// The protocol has no event for a warning, and clients end a call on an error.
Json ServerEvents::with_warnings(Json event) {
  if (!warnings_.empty()) event["warnings"] = std::exchange(warnings_, {});
  return event;
}

void ServerEvents::send_item(std::string_view type, const Item& item) {
  outbox_.send(type, {{"previous_item_id", previous_id(*history_, item.id)}, {"item", item_json(item)}});
}

void ServerEvents::send_output(std::string_view type, const Response& response) {
  outbox_.send(type, {{"response_id", response.id()},
                      {"output_index", response.output().size() - 1},
                      {"item", item_json(*response.output().back())}});
}

void ServerEvents::send_part(std::string_view type, const Response& response, const Json& fields) {
  const Item& item = *response.output().back();
  Json event{{"response_id", response.id()}, {"item_id", item.id}, {"output_index", response.output().size() - 1}};
  if (item.kind != Item::Kind::call) event["content_index"] = 0;
  event.update(fields);
  outbox_.send(type, event);
}

Json ServerEvents::response_json(const Response& response) const {
  const Json details = status_details(response);
  Json json{{"object", "realtime.response"},
            {"id", response.id()},
            {"status", !details.is_null() ? details["type"] : Json(response.done() ? "completed" : "in_progress")},
            {"status_details", details},
            {"output", Json::array()},
            {"conversation_id", response.options().is_aside ? Json() : Json(conversation_id_)},
            {"usage", response.done() ? usage_json(response.usage()) : Json()}};
  for (const auto& item : response.output()) json["output"].push_back(item_json(*item));
  json.update(response.options().note);
  if (response.done()) json["timings"] = timings_of(response);
  return json;
}

}  // namespace myna::server::realtime
