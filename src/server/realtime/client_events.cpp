#include "server/realtime/client_events.h"

#include <map>

#include "server/api_error.h"
#include "server/realtime/items.h"
#include "server/realtime/script.h"
#include "server/realtime/session.h"

namespace myna::server::realtime {
namespace {

constexpr double kShortestCommit = 0.0995;  // The protocol's 100 ms, less what resampling may round away.
constexpr std::size_t kLongestRecording = std::size_t{120} * kSpeechRate;
constexpr std::size_t kLongestMetadataValue = 512;

// Clients tell harmless errors from fatal ones by these codes.
const voice::Item& item_named(const Field& event, Call& call, const char* code) {
  const std::string& id = event["item_id"].name();
  const auto item = call.conversation().history().find(id);
  if (!item) throw ApiError(400, fmt::format("the conversation has no item '{}'", id), code, "item_id");
  return *item;
}

std::vector<float> read_recording(const Field& audio, WireFormat format) {
  PacketDecoder decoder(format);
  std::vector<float> samples = decoder.decode(audio);
  audio.expect(samples.size() <= kLongestRecording, "at most two minutes of audio");
  return samples;
}

Json read_metadata(const Field& metadata) {
  if (!metadata) return nullptr;
  metadata.expect(metadata.json().is_object() && metadata.json().size() <= 16, "an object of at most 16 strings");
  for (const auto& [key, value] : metadata.json().items()) {
    metadata.expect(key.size() <= Field::kLongestName, "short keys");
    Field(value, "response.metadata." + key).text(4 * kLongestMetadataValue);  // A character has up to 4 bytes.
  }
  return metadata.json();
}

}  // namespace

ClientEvents::ClientEvents(Runtime& runtime, int owner, LiveCall& call, Outbox& outbox, Json session)
    : runtime_(runtime), owner_(owner), call_(call), outbox_(outbox) {
  adopt(std::move(session), outbox.dialect(), "session.created");
}

void ClientEvents::handle(std::string_view message) {
  Json event_id;
  try {
    const Json event = parse_object(message);
    if (const Field id = Field(event)["event_id"]) event_id = id.text(512);
    dispatch(Field(event));
  } catch (const Error&) {
    call_.run([&, failure = std::current_exception()](Call&) { outbox_.send_error(failure, event_id); });
  }
}

void ClientEvents::dispatch(const Field& event) {
  static const std::map<std::string_view, void (ClientEvents::*)(const Field&)> handlers = {
      {"session.update", &ClientEvents::update_session},
      {"transcription_session.update", &ClientEvents::update_session},  // The beta's.
      {"input_audio_buffer.append", &ClientEvents::append_audio},
      {"input_audio_buffer.commit", &ClientEvents::commit_audio},
      {"input_audio_buffer.clear", &ClientEvents::clear_audio},
      {"conversation.item.create", &ClientEvents::create_item},
      {"conversation.item.truncate", &ClientEvents::truncate_item},
      {"conversation.item.delete", &ClientEvents::delete_item},
      {"conversation.item.retrieve", &ClientEvents::retrieve_item},
      {"response.create", &ClientEvents::create_response},
      {"response.cancel", &ClientEvents::cancel_response}};
  const auto handler = handlers.find(event["type"].name());
  event["type"].expect(handler != handlers.end(), "a client event of the Realtime API over WebSocket");
  (this->*handler->second)(event);
}

void ClientEvents::adopt(Json session, Dialect dialect, std::string_view announcement) {
  const Plan plan(runtime_, owner_, std::move(session));
  call_.run([&](Call& call) {
    call.configure(plan);
    outbox_.speak(dialect);
    outbox_.send(announcement, {{"session", shown_session(plan.session())}});
  });
  session_ = plan.session();
  const WireFormat format = WireFormat::read(Field(session_["audio"]["input"]["format"]));
  if (format != decoder_.format()) decoder_ = PacketDecoder(format);
}

void ClientEvents::update_session(const Field& event) {
  const Field given = event["session"];
  const bool is_for_transcription = event["type"].name() == "transcription_session.update";
  const Dialect dialect = dialect_of(given, is_for_transcription ? Dialect::beta : outbox_.dialect());
  const Json change = dialect == Dialect::beta ? settings_from_beta(given) : given.json();
  Json session = updated_session(session_, Field(change, "session"));
  if (is_for_transcription) session["type"] = "transcription";
  adopt(std::move(session), dialect, "session.updated");
}

void ClientEvents::append_audio(const Field& event) { call_.push(decoder_.decode(event["audio"])); }

void ClientEvents::commit_audio(const Field&) {
  call_.push(decoder_.flush());
  call_.run([](Call& call) {
    if (const double seconds = call.conversation().uncommitted_seconds(); seconds < kShortestCommit) {
      throw ApiError(400, fmt::format("expected at least 100 ms of audio to commit, found {:.0f} ms", 1000 * seconds),
                     "input_audio_buffer_commit_empty");
    }
    call.conversation().commit();
  });
}

void ClientEvents::clear_audio(const Field&) {
  call_.push(decoder_.flush());
  decoder_ = PacketDecoder(decoder_.format());  // Half a sample would turn all that follows into noise.
  call_.run([&](Call& call) {
    call.conversation().clear();
    outbox_.send("input_audio_buffer.cleared");
  });
}

void ClientEvents::create_item(const Field& event) {
  const ClientItem read = read_item(event["item"]);
  const std::vector<float> samples = read.audio ? read_recording(*read.audio, decoder_.format()) : std::vector<float>();
  std::optional<std::string> after;
  if (const Field previous = event["previous_item_id"]) after = previous.name() == "root" ? "" : previous.name();

  call_.run([&](Call& call) {
    if (read.audio) {
      call.conversation().add_recording(read.item, samples, after);
    } else {
      call.conversation().add(read.item, after);
    }
    call.events().announce(call.conversation().history().at(read.item.id));
  });
}

void ClientEvents::truncate_item(const Field& event) {
  const int part = event["content_index"].integer(0, 0);
  const double heard = event["audio_end_ms"].number(0, 1e9);
  call_.run([&](Call& call) {
    const std::string id = item_named(event, call, "item_truncate_invalid_item_id").id;
    call.conversation().truncate(id, heard / 1000);
    outbox_.send("conversation.item.truncated",
                 {{"item_id", id}, {"content_index", part}, {"audio_end_ms", static_cast<int>(heard)}});
  });
}

void ClientEvents::delete_item(const Field& event) {
  call_.run([&](Call& call) {
    const std::string id = item_named(event, call, "item_delete_invalid_item_id").id;
    call.conversation().remove(id);
    outbox_.send("conversation.item.deleted", {{"item_id", id}});
  });
}

void ClientEvents::retrieve_item(const Field& event) {
  call_.run([&](Call& call) {
    outbox_.send("conversation.item.retrieved",
                 {{"item", item_json(item_named(event, call, "item_retrieve_invalid_item_id"))}});
  });
}

void ClientEvents::create_response(const Field& event) {
  require(!only_transcribes(session_), "a transcription session makes no responses");
  const Json settings =
      outbox_.dialect() == Dialect::beta ? settings_from_beta(event["response"]) : event["response"].json();
  const Field wanted(settings, "response");
  const bool is_aside = wanted["conversation"].one_of_or_first({"auto", "none"}) == "none";
  const Json metadata = read_metadata(wanted["metadata"]);
  const Plan plan(runtime_, owner_, with_response_settings(session_, wanted));

  call_.run([&](Call& call) {
    if (!is_aside && call.conversation().is_responding()) {
      throw ApiError(400, "the conversation already has an active response",
                     "conversation_already_has_active_response");
    }
    call.keep_models(plan);
    voice::ResponseOptions options = plan.response_options();
    options.is_aside = is_aside;
    options.note["metadata"] = metadata;
    if (wanted["input"]) options.input = read_input(wanted["input"], call.conversation().history());
    if (options.input) options.script = script_of(options.prompt.instructions, *options.input);
    call.conversation().respond(std::move(options));
  });
}

void ClientEvents::cancel_response(const Field& event) {
  const std::string id = event["response_id"] ? event["response_id"].name() : "";
  call_.run([&](Call& call) {
    // LiveKit knows this error by its first two words.
    if (!call.conversation().cancel(id)) {
      throw ApiError(400, "Cancellation failed: there is no such active response", "response_cancel_not_active");
    }
  });
}

}  // namespace myna::server::realtime
