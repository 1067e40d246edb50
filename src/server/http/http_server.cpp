// cpp-httplib accepts connections and speaks HTTP and WebSocket over them.
#include "server/http/http_server.h"

#include <atomic>
#include <thread>
#include <utility>

#include "server/http/adapters.h"
#include "server/http/connection.h"
#include "server/http/dispatcher.h"
#include "server/http/traffic.h"

namespace myna::server {
namespace {

using Handled = httplib::Server::HandlerResponse;

constexpr int kSpareConnections = 64;  // Past the limit. They are only told so.

// One request on its way. The library's callbacks have no other way to share state than through their thread.
struct Exchange {
  Connection& connection;
  UploadShare share;
  bool is_over_limit = false;
  bool is_late = false;  // Its headers came after draining began.
  Clock::time_point start = Clock::now();
  Destination destination;
  Request request;
  int status = 0;
};

thread_local Exchange* current = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

RequestHead head_of(const httplib::Request& in) {
  const auto mentions = [&in](const char* header, const char* text) {
    return in.get_header_value(header).find(text) != std::string::npos;
  };
  return {.method = in.method,
          .path = in.path,
          .host = in.get_header_value("Host"),
          .origin = in.get_header_value("Origin"),
          .authorization = in.get_header_value("Authorization"),
          .api_key = in.get_header_value("X-Api-Key"),
          .subprotocols = in.get_header_value("Sec-WebSocket-Protocol"),
          .content_length = in.get_header_value_u64("Content-Length"),
          .is_form = in.is_multipart_form_data(),
          .is_upgrade = httplib::detail::is_websocket_upgrade(in),
          .wants_beta_realtime =
              mentions("OpenAI-Beta", "realtime=v1") || mentions("Sec-WebSocket-Protocol", "openai-beta.realtime-v1"),
          .has_anthropic_version = in.has_header("Anthropic-Version")};
}

// Warnings that come after the headers have gone follow the body, as a trailer.
bool send_stream(const std::function<void(const Write&)>& stream, httplib::DataSink& sink) {
  const std::vector<std::string>& warnings = current->request.warnings;
  const std::size_t in_header = warnings.size();
  try {
    stream([&sink](std::string_view bytes) {
      // An empty chunk would end the body.
      if (!bytes.empty() && !sink.write(bytes.data(), bytes.size())) throw ApiError::client_left();
    });
    httplib::Headers trailer;
    if (warnings.size() > in_header)
      trailer.emplace(kWarningsHeader, warnings_header(std::span(warnings).subspan(in_header)));
    sink.done_with_trailer(trailer);
    return true;
  } catch (...) {
    current->status = ApiError::from(std::current_exception()).status;
    return false;
  }
}

void respond(Response response, httplib::Response& out) {
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  if (const auto& warnings = current->request.warnings; !warnings.empty()) {
    out.set_header(kWarningsHeader, warnings_header(warnings));
  }
  if (!out.has_header("X-Content-Type-Options")) out.set_header("X-Content-Type-Options", "nosniff");
  if (!response.stream) return out.set_content(std::move(response.body), response.content_type);
  out.set_header("Trailer", kWarningsHeader);
  out.set_chunked_content_provider(response.content_type,
                                   [stream = std::move(response.stream)](std::size_t, httplib::DataSink& sink) {
                                     return send_stream(stream, sink);
                                   });
}

void respond_with_failure(httplib::Response& out) {
  respond(error_response(ApiError::from(std::current_exception()), current->request.protocol), out);
}

// What the library refuses by itself has no body.
Handled explain_refusal(const httplib::Request& /*in*/, httplib::Response& out) {
  if (!out.body.empty()) return Handled::Unhandled;
  const std::string message =
      fmt::format("the request is malformed or too large ({})", httplib::status_message(out.status));
  respond(error_response({out.status, message}, current->request.protocol), out);
  return Handled::Handled;
}

// A socket's file outlives a process that is killed. One that still answers is not ours to take.
void remove_stale_socket(const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (!std::filesystem::is_socket(path)) return;
  path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = ::socket(AF_UNIX, SOCK_STREAM, 0);
  const bool is_stale =
      connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 && errno == ECONNREFUSED;
  close(probe);
  if (is_stale) std::filesystem::remove(path);
}

}  // namespace

class HttpServer::Listener final : public httplib::Server {
 public:
  Listener(HttpOptions options, Routes routes, std::function<void(const FinishedRequest&)> report)
      : options_(std::move(options)), routes_(std::move(routes)), report_(std::move(report)) {
    if (!options_.certificate.empty()) tls_ = load_tls(options_.certificate, options_.private_key);
    options_.access.hosts.push_back(options_.socket.empty() ? options_.host : "*");  // No browser reaches a socket.
    configure();
    bind_address();
    thread_ = std::jthread([this] { listen_after_bind(); });
    wait_until_ready();
  }

  ~Listener() override { end_connections(); }

  const std::string& url() const { return url_; }

  bool drain(Clock::duration patience) {
    is_draining_ = true;
    traffic_.wait_for_requests(patience);
    end_connections();
    return traffic_.wait_for_connections(kTimeToStop);
  }

 private:
  void configure() {
    new_task_queue = [this] { return new ThreadPerConnection(options_.max_connections + kSpareConnections); };
    // The library's default, SO_REUSEPORT, would let a second server share the port.
    set_socket_options([](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    set_tcp_nodelay(options_.socket.empty());
    set_payload_max_length(options_.max_upload + options_.max_body);
    set_keep_alive_timeout(std::chrono::ceil<std::chrono::seconds>(options_.client_timeout));
    set_error_handler(explain_refusal);
    set_pre_routing_handler([this](const auto& in, auto& out) { return admit(in, out); });
    set_post_routing_handler([](const auto& /*in*/, auto& out) { current->status = out.status; });
    Post(".*", [this](const auto& in, auto& out, const httplib::ContentReader& content) { post(in, out, content); });
    for (const SocketRoute& route : routes_.sockets) {
      WebSocket(
          route.path, [this, &route](const auto& /*in*/, auto& socket) { converse(route, socket); },
          [](const std::vector<std::string>& offered) -> std::string {
            return std::ranges::count(offered, "realtime") > 0 ? "realtime" : "";
          });
    }
  }

  void bind_address() {
    const std::string_view scheme = tls_ ? "https" : "http";
    errno = 0;
    if (!options_.socket.empty()) {
      remove_stale_socket(options_.socket);
      const bool is_bound = set_address_family(AF_UNIX).bind_to_port(options_.socket, 1);
      require(is_bound, "cannot listen on {}: {}", options_.socket.string(), reason_for_failure());
      url_ = fmt::format("{}+unix://{}", scheme, options_.socket.string());
      return;
    }
    url_ = fmt::format("{}://{}", scheme, bind_host(*this, options_.host, options_.port));
  }

  void end_connections() {
    if (std::exchange(has_stopped_, true)) return;
    stop();
    traffic_.end_all();
    std::error_code ignored;
    if (!options_.socket.empty()) std::filesystem::remove(options_.socket, ignored);
  }

  bool process_and_close_socket(int socket) override {
    Connection connection(socket, tls_.get(), options_.client_timeout);
    const bool is_over_limit = traffic_.set(connection, Traffic::State::idle) > options_.max_connections;
    bool is_sound = true;
    try {
      while (serve_request(connection, is_over_limit)) traffic_.set(connection, Traffic::State::idle);
    } catch (const std::exception&) {
      is_sound = false;  // The library ran out of memory or threads. That ends only this connection.
    }
    traffic_.remove(connection);
    return is_sound;
  }

  // False if no other may follow on this connection.
  bool serve_request(Connection& connection, bool is_over_limit) {
    connection.limit_reading(options_.client_timeout);
    if (!connection.wait_for_bytes()) return false;
    connection.limit_reading(options_.client_timeout, Clock::now() + options_.client_timeout);

    Exchange exchange{.connection = connection, .share = {uploaded_bytes_, options_}, .is_over_limit = is_over_limit};
    current = &exchange;
    ConnectionStream stream(connection);
    bool is_closed = false;
    const bool is_sent = process_request(stream, "", 0, "", 0, is_draining_, is_closed, [&](httplib::Request& in) {
      in.ranges.clear();  // Nothing here is served in parts.
      // Such a request has no body, but after a DELETE the library would take the next request for one.
      if (!in.has_header("Content-Length") && !in.has_header("Transfer-Encoding")) in.set_header("Content-Length", "0");
      connection.limit_reading(options_.client_timeout, exchange.start + options_.request_timeout);
      traffic_.set(connection, Traffic::State::request);
      exchange.is_late = is_draining_;
    });
    current = nullptr;

    const Route* route = exchange.destination.route;
    if (exchange.status != 0) {
      report_({route != nullptr ? std::string_view(route->method) : "", exchange.destination.path, exchange.status,
               std::chrono::duration<double>(Clock::now() - exchange.start).count()});
    }
    return is_sent && !is_closed && exchange.status < 400;
  }

  // Before any of the body is read. It answers all but a POST and a WebSocket.
  Handled admit(const httplib::Request& in, httplib::Response& out) try {
    const RequestHead head = head_of(in);
    const Protocol protocol = current->request.protocol = protocol_of(routes_, head);
    options_.access.check_host(head.host);
    const bool is_excused = options_.answers_every_preflight && in.method == "OPTIONS";
    if (!is_excused) options_.access.check_origin(head.origin, head.host);
    if (options_.access.lists_origin(head.origin)) allow_origin(in, out);
    if (current->is_over_limit) {
      throw ApiError(503, fmt::format("the limit of {} connections is reached", options_.max_connections),
                     "too_many_connections");
    }
    if (current->is_late) throw ApiError(503, "the server is stopping", "shutting_down");
    if (in.method == "OPTIONS") {
      out.status = is_excused ? 200 : 204;
      return Handled::Handled;
    }

    current->destination = find_destination(routes_, head);
    const Route* route = current->destination.route;
    const SocketRoute* socket = current->destination.socket;
    const std::optional<Grant> grant =
        socket != nullptr ? socket->redeem(offered_key(head.authorization, head.subprotocols)) : std::nullopt;
    const bool needs_key = route == nullptr ? !grant : route->needs_key;
    const int owner = needs_key ? options_.access.check_key(head.authorization, head.api_key, head.subprotocols) : 0;
    current->request = {.path = in.path,
                        .rest = current->destination.rest,
                        .query = {in.params.begin(), in.params.end()},
                        .open_connections = traffic_.connections(),
                        .protocol = protocol,
                        .owner = grant ? grant->owner : owner,
                        .grant = grant,
                        .wants_beta_realtime = head.wants_beta_realtime,
                        .check = [this, exchange = current] { check(*exchange); }};
    if (route == nullptr) return Handled::Unhandled;
    check_size(options_, *route, head);
    if (in.method == "POST") return Handled::Unhandled;
    respond(route->handle(current->request), out);
    return Handled::Handled;
  } catch (...) {
    respond_with_failure(out);
    return Handled::Handled;
  }

  void allow_origin(const httplib::Request& in, httplib::Response& out) const {
    out.set_header("Access-Control-Allow-Origin", in.get_header_value("Origin"));
    out.set_header("Vary", "Origin");
    if (options_.answers_every_preflight) out.set_header("Access-Control-Allow-Credentials", "true");
    out.set_header("Access-Control-Expose-Headers", kWarningsHeader);
    if (in.method != "OPTIONS") return;
    out.set_header("Access-Control-Allow-Methods", "GET, POST, DELETE, OPTIONS");
    out.set_header("Access-Control-Allow-Headers", in.get_header_value("Access-Control-Request-Headers"));
    out.set_header("Access-Control-Max-Age", "600");
  }

  void check(const Exchange& exchange) const {
    if (exchange.connection.has_left()) throw ApiError::client_left();
    if (Clock::now() < exchange.start + options_.request_timeout) return;
    throw ApiError(504, "the request took longer than the server allows; see --request-timeout", "timeout");
  }

  void post(const httplib::Request& in, httplib::Response& out, const httplib::ContentReader& content) const try {
    const Route& route = *current->destination.route;
    BodyReader body(options_, route, current->request, current->share);
    const auto append = [&body](const char* bytes, std::size_t count) {
      body.append({bytes, count});
      return true;
    };
    const auto begin_part = [&body](const httplib::FormData& part) {
      body.begin_part(part.name);
      return true;
    };
    const bool is_whole = in.is_multipart_form_data() ? content(begin_part, append) : content(append);
    require(is_whole, "the body is malformed, cut off or too slow in coming");
    respond(route.handle(current->request), out);
  } catch (...) {
    respond_with_failure(out);
  }

  void converse(const SocketRoute& route, httplib::ws::WebSocket& socket) {
    using httplib::ws::CloseStatus;
    current->status = 101;
    traffic_.set(current->connection, Traffic::State::socket);
    LibrarySocket adapter(socket, current->connection);
    CloseStatus status = CloseStatus::Normal;
    try {
      route.handle(current->request, adapter);
    } catch (...) {
      current->status = ApiError::from(std::current_exception()).status;
      status = CloseStatus::InternalError;
    }
    adapter.close(is_draining_ ? CloseStatus::GoingAway : status);
  }

  HttpOptions options_;
  const Routes routes_;
  const std::function<void(const FinishedRequest&)> report_;
  std::shared_ptr<SSL_CTX> tls_;
  std::string url_;
  Traffic traffic_;
  std::atomic<std::size_t> uploaded_bytes_ = 0;
  std::atomic<bool> is_draining_ = false;
  bool has_stopped_ = false;
  std::jthread thread_;  // It ends when all connections have.
};

HttpServer::HttpServer(HttpOptions options, Routes routes, std::function<void(const FinishedRequest&)> report)
    : listener_(std::make_unique<Listener>(std::move(options), std::move(routes), std::move(report))) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return listener_->url(); }

bool HttpServer::drain(std::chrono::milliseconds patience) { return listener_->drain(patience); }

}  // namespace myna::server
