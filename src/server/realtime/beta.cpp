#include "server/realtime/beta.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "server/realtime/wire_audio.h"

namespace myna::server::realtime {
namespace {

struct Move {
  const char* flat;
  const char* pointer;  // Where the current version has it.
};

constexpr auto kMoves = std::to_array<Move>({{"modalities", "/output_modalities"},
                                             {"input_audio_format", "/audio/input/format"},
                                             {"output_audio_format", "/audio/output/format"},
                                             {"input_audio_transcription", "/audio/input/transcription"},
                                             {"input_audio_noise_reduction", "/audio/input/noise_reduction"},
                                             {"turn_detection", "/audio/input/turn_detection"},
                                             {"voice", "/audio/output/voice"},
                                             {"speed", "/audio/output/speed"},
                                             {"max_response_output_tokens", "/max_output_tokens"}});

constexpr std::array kFormatFields{"input_audio_format", "output_audio_format"};
const Field::Choices kFormatNames{"pcm16", "g711_ulaw", "g711_alaw"};  // In the order of PcmEncoding.

Json read_format(const Field& name) {
  const auto index = std::ranges::find(kFormatNames, name.one_of(kFormatNames)) - kFormatNames.begin();
  return WireFormat{static_cast<PcmEncoding>(index)}.json();
}

// Speech always comes with its transcript, which the beta counts as text.
Json read_modalities(const Field& modalities) {
  const auto is_audio = [](const Field& modality) { return modality.one_of({"text", "audio"}) == "audio"; };
  return Json::array({std::ranges::count_if(modalities.elements(2), is_audio) > 0 ? "audio" : "text"});
}

// Both a session and a response have some of these settings.
void flatten(Json& object) {
  for (const auto& [flat, pointer] : kMoves) {
    if (const Json::json_pointer place(pointer); object.contains(place)) object[flat] = Json(object[place]);
  }
  for (const char* key : kFormatFields) {
    if (object.contains(key))
      object[key] = kFormatNames[static_cast<int>(WireFormat::read(Field(object[key])).encoding)];
  }
  if (Field(object)["modalities"].json() == Json::array({"audio"})) object["modalities"].push_back("text");
  object.erase("output_modalities");
  object.erase("audio");
}

void rename_parts(Json& item) {
  if (!item.contains("content")) return;
  for (Json& part : item["content"]) {
    if (part["type"] == "output_text") part["type"] = "text";
    if (part["type"] == "output_audio") part["type"] = "audio";
  }
}

}  // namespace

Dialect dialect_of(const Field& session, Dialect so_far) {
  constexpr std::array kOnlyInBeta{"modalities", "input_audio_format", "output_audio_format",
                                   "input_audio_transcription"};
  if (!session["type"] && !session["audio"]) {
    const auto is_given = [&](const char* key) { return session.has(key); };
    return std::ranges::any_of(kOnlyInBeta, is_given) ? Dialect::beta : so_far;
  }
  // If these were passed over like other unknown fields, the client would never be heard.
  for (const char* key : kFormatFields) {
    if (session[key].json() != kFormatNames.front()) session[key].forbid("a session with a type has it under audio");
  }
  return Dialect::current;
}

Json settings_from_beta(const Field& settings) {
  Json flat = settings.json();
  if (settings["modalities"]) flat["modalities"] = read_modalities(settings["modalities"]);
  for (const char* key : kFormatFields) {
    if (settings[key]) flat[key] = read_format(settings[key]);
  }
  settings["audio"].forbid("the beta protocol has voice and output_audio_format in its place");

  Json nested = flat;
  if (nested.is_object()) nested.erase("audio");
  for (const auto& [key, pointer] : kMoves) {
    if (settings.has(key)) nested[Json::json_pointer(pointer)] = flat[key];
  }
  return nested;
}

Json session_in_beta(const Json& session) {
  Json flat = session;
  flatten(flat);
  flat.erase("type");
  flat.erase("max_output_tokens");
  return flat;
}

std::optional<Json> event_in_beta(Json event) {
  static const std::map<std::string, const char*> kNames{
      {"conversation.item.added", "conversation.item.created"},
      {"response.output_audio.delta", "response.audio.delta"},
      {"response.output_audio.done", "response.audio.done"},
      {"response.output_audio_transcript.delta", "response.audio_transcript.delta"},
      {"response.output_audio_transcript.done", "response.audio_transcript.done"},
      {"response.output_text.delta", "response.text.delta"},
      {"response.output_text.done", "response.text.done"}};
  const std::string type = event["type"];
  if (type == "conversation.item.done") return std::nullopt;
  if (kNames.contains(type)) event["type"] = kNames.at(type);

  if (event.contains("item")) rename_parts(event["item"]);
  if (event.contains("response")) {
    Json& response = event["response"];
    flatten(response);
    response.erase("max_response_output_tokens");
    for (Json& item : response["output"]) rename_parts(item);
  }
  if (event.contains("session")) {
    if (event["session"]["type"] == "transcription") event["type"] = "transcription_" + type;
    event["session"] = session_in_beta(event["session"]);
  }
  return event;
}

}  // namespace myna::server::realtime
