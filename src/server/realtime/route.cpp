#include "server/realtime/route.h"

#include <memory>
#include <thread>

#include "core/random_id.h"
#include "server/realtime/client_events.h"
#include "server/realtime/secret_routes.h"
#include "server/realtime/session.h"

// A session runs on three threads: the connection's reads, the scheduler's converses, and a third writes.
namespace myna::server {
namespace realtime {
namespace {

Json opening_session(const Request& request, const Catalog& catalog) {
  if (request.grant) {
    Json session = Json::parse(request.grant->settings);
    session["id"] = random_id("sess_");  // A secret may open several.
    return session;
  }
  const auto query = [&](std::string_view key) {
    const auto found = request.query.find(key);
    return found == request.query.end() ? std::string() : found->second;
  };
  return first_session(catalog, query("intent") == "transcription", query("model"));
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
  if (request.wants_beta_realtime) outbox->speak(Dialect::beta);
  std::optional<LiveCall> call;
  const std::jthread writer([&] { write_events(*outbox, socket, [&] { call->wake(); }); });
  try {
    call.emplace(runtime.scheduler(), outbox);
    ClientEvents events(runtime, request.owner, *call, *outbox, opening_session(request, runtime.catalog()));
    while (const std::optional<std::string> message = socket.receive()) events.handle(*message);
  } catch (...) {
    outbox->send_error(std::current_exception());
  }
  outbox->close();
}

}  // namespace
}  // namespace realtime

void add_realtime_route(Routes& routes, Runtime& runtime) {
  const auto secrets = std::make_shared<realtime::ClientSecrets>();
  realtime::add_secret_routes(routes, runtime, secrets);
  routes.sockets.push_back({.path = "/v1/realtime",
                            .handle = [&runtime](const Request& request,
                                                 WebSocket& socket) { realtime::converse(request, socket, runtime); },
                            .redeem = [secrets](std::string_view key) { return secrets->redeem(key); }});
}

}  // namespace myna::server
