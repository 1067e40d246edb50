#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/scratch_file.h"
#include "core/warning.h"
#include "server/protocol.h"

// What a route sees of HTTP. Each connection has a thread, so a handler may wait.
namespace myna::server {

struct FormPart {
  std::string name;
  std::string content;
};

// What a route's own short-lived key stands for.
struct Grant {
  int owner = 0;         // Of the API key that asked for it.
  std::string settings;  // The route's own.
};

struct Request {
  // Adds to `warnings`. Past a limit it adds only one more, which says so.
  WarningSink warning_sink() const;

  std::string path;
  std::string rest;  // What the * of its route stands for.
  std::map<std::string, std::string, std::less<>> query;
  std::string body;                     // Empty for a form.
  std::vector<FormPart> form;           // Of multipart/form-data.
  std::shared_ptr<ScratchFile> upload;  // The part that the route takes as a file. May be null.
  int open_connections = 0;             // Of the whole server.
  Protocol protocol = Protocol::openai;

  // Tells API keys apart, so that what one client leaves in the server is out of another's reach.
  int owner = 0;
  std::optional<Grant> grant;        // If it came with one in place of an API key.
  bool wants_beta_realtime = false;  // By its header OpenAI-Beta, or by a subprotocol.

  // What the work has gone on in spite of. Every answer carries these in a header, and JSON in a field too.
  mutable std::vector<std::string> warnings;

  // Throws if the client has left, the request's time is up or the server is stopping.
  std::function<void()> check;
};

// Sends a piece of a body at once. Throws if the client has left.
using Write = std::function<void(std::string_view bytes)>;

struct Response {
  int status = 200;
  std::string content_type;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;

  // In place of `body`. The request outlives it. If it throws, the connection is cut.
  std::function<void(const Write&)> stream;
};

// It is closed when its handler returns.
class WebSocket {
 public:
  virtual ~WebSocket() = default;

  // Waits for a message, on the handler's thread. Empty once the client has left or the server is stopping.
  virtual std::optional<std::string> receive() = 0;

  // Any thread may call these, but `send` waits for a slow client. If it fails, `receive` ends too.
  virtual bool send(const std::string& text) = 0;
  virtual void stop_receiving() = 0;
};

struct Route {
  std::string method;
  std::string path;                                // A * at its end matches anything.
  std::function<Response(const Request&)> handle;  // What it throws becomes an error in the protocol's shape.
  Protocol protocol = Protocol::openai;
  bool needs_key = true;
  std::string upload_field;  // The part of a form that goes to a temporary file, and not to memory.
};

// Origin, host and key are checked before the upgrade. The subprotocol "realtime" is accepted if it is offered.
struct SocketRoute {
  std::string path;
  std::function<void(const Request&, WebSocket&)> handle;
  std::function<std::optional<Grant>(std::string_view key)> redeem;  // Empty for a key that is not the route's own.
};

struct Routes {
  std::vector<Route> http;  // The first that matches is taken.
  std::vector<SocketRoute> sockets;
};

}  // namespace myna::server
