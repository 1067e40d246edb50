// cpp-httplib only accepts the connections here.
#include "server/http/tcp_server.h"

#include <atomic>
#include <thread>
#include <utility>

#include "server/api_error.h"
#include "server/http/adapters.h"
#include "server/http/traffic.h"

namespace myna::server {

class TcpServer::Listener final : public httplib::Server {
 public:
  Listener(const TcpOptions& options, std::function<void(const TcpClient&)> serve)
      : client_timeout_(options.client_timeout), serve_(std::move(serve)) {
    new_task_queue = [limit = options.max_connections] { return new ThreadPerConnection(limit); };
    // The library's default, SO_REUSEPORT, would let a second server share the port.
    set_socket_options([](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    set_tcp_nodelay(true);
    url_ = "tcp://" + bind_host(*this, options.host, options.port);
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
  void end_connections() {
    if (has_stopped_.exchange(true)) return;
    stop();
    traffic_.end_all();
  }

  bool process_and_close_socket(int socket) override {
    Connection connection(socket, nullptr, client_timeout_);
    const auto end_request = [&] { traffic_.set(connection, Traffic::State::idle); };
    const auto begin_request = [&] {
      traffic_.set(connection, Traffic::State::request);
      if (is_draining_) throw ApiError(503, "the server is stopping", "shutting_down");
    };
    end_request();
    bool is_sound = true;
    try {
      serve_({connection, begin_request, end_request, [this] { return has_stopped_.load(); }});
    } catch (const std::exception&) {
      is_sound = false;  // Memory or threads ran out. That ends only this connection.
    }
    traffic_.remove(connection);
    return is_sound;
  }

  const Clock::duration client_timeout_;
  const std::function<void(const TcpClient&)> serve_;
  std::string url_;
  Traffic traffic_;
  std::atomic<bool> is_draining_ = false, has_stopped_ = false;
  std::jthread thread_;  // It ends when all connections have.
};

TcpServer::TcpServer(const TcpOptions& options, std::function<void(const TcpClient&)> serve)
    : listener_(std::make_unique<Listener>(options, std::move(serve))) {}

TcpServer::~TcpServer() = default;

const std::string& TcpServer::url() const { return listener_->url(); }

bool TcpServer::drain(std::chrono::milliseconds patience) { return listener_->drain(patience); }

}  // namespace myna::server
