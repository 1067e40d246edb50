#pragma once

#include <string_view>

#include "server/realtime/live_call.h"
#include "server/realtime/wire_audio.h"

namespace myna::server::realtime {

// Carries out a client's events, on its connection's thread. One that fails gets an error event and changes nothing.
class ClientEvents {
 public:
  // Loads the session's models, and greets the client.
  ClientEvents(Runtime& runtime, int owner, LiveCall& call, Outbox& outbox, Json session);

  void handle(std::string_view message);  // Throws only if the call is over.

 private:
  void dispatch(const Field& event);
  void adopt(Json session, Dialect dialect, std::string_view announcement);

  void update_session(const Field& event);
  void append_audio(const Field& event);
  void commit_audio(const Field& event);
  void clear_audio(const Field& event);
  void create_item(const Field& event);
  void truncate_item(const Field& event);
  void delete_item(const Field& event);
  void retrieve_item(const Field& event);
  void create_response(const Field& event);
  void cancel_response(const Field& event);

  Runtime& runtime_;
  int owner_;
  LiveCall& call_;
  Outbox& outbox_;
  Json session_;
  PacketDecoder decoder_;
};

}  // namespace myna::server::realtime
