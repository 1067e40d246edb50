#include "server/realtime/route.h"

#include <thread>

#include "server/realtime/client_events.h"
#include "server/realtime/session.h"

// A session runs on three threads: the connection's reads, the scheduler's converses, and a third writes.
namespace myna::server {
namespace realtime {
namespace {

Json first_session(const Request& request, const Catalog& catalog) {
  const auto query = [&](std::string_view key) {
    const auto found = request.query.find(key);
    return found == request.query.end() ? std::string() : found->second;
  };
  if (query("intent") == "transcription") {
    return new_transcription_session(catalog.choose(ModelRole::transcription, query("model")).alias);
  }
  return new_session(catalog.choose(ModelRole::language, query("model")).alias);
}

// It drains the outbox even once the client has left, since a full one would hold up the reader.
void write_events(Outbox& outbox, WebSocket& socket, const std::function<void()>& on_room) {
  bool is_connected = true;
  while (const std::optional<std::string> event = outbox.take(on_room))
    is_connected = is_connected && socket.send(*event);
  socket.stop_receiving();
}

void converse(const Request& request, WebSocket& socket, Runtime& runtime) {
  const auto outbox = std::make_shared<Outbox>();
  std::optional<LiveCall> call;
  const std::jthread writer([&] { write_events(*outbox, socket, [&] { call->wake(); }); });
  try {
    call.emplace(runtime.scheduler(), outbox);
    ClientEvents events(runtime, request.owner, *call, *outbox, first_session(request, runtime.catalog()));
    while (const std::optional<std::string> message = socket.receive()) events.handle(*message);
  } catch (...) {
    outbox->send_error(std::current_exception());
  }
  outbox->close();
}

}  // namespace
}  // namespace realtime

void add_realtime_route(Routes& routes, Runtime& runtime) {
  routes.sockets.push_back({"/v1/realtime", [&runtime](const Request& request, WebSocket& socket) {
                              realtime::converse(request, socket, runtime);
                            }});
}

}  // namespace myna::server
