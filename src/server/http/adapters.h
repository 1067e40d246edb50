#pragma once

// NOLINTBEGIN(cppcoreguidelines-macro-usage)
#define CPPHTTPLIB_WEBSOCKET_MAX_PAYLOAD_LENGTH (21 << 20)  // 15 MiB of audio, as base64 in JSON.
#define CPPHTTPLIB_LISTEN_BACKLOG 512
// NOLINTEND(cppcoreguidelines-macro-usage)
#include <httplib.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <list>
#include <string>
#include <system_error>
#include <thread>

#include "core/error.h"
#include "server/http/connection.h"
#include "server/http/routes.h"

// Between cpp-httplib's interfaces and Myna's. For http_server.cpp and tcp_server.cpp alone.
namespace myna::server {

inline constexpr auto kTimeToStop = std::chrono::seconds(10);  // For connections that have been cut.

inline std::string reason_for_failure() {
  return errno == 0 ? "there is no such address" : std::generic_category().message(errno);
}

// Returns the host and the port as a URL has them. Port 0 takes any that is free.
inline std::string bind_host(httplib::Server& server, const std::string& host, int port) {
  errno = 0;
  const int bound = port == 0 ? server.bind_to_any_port(host) : server.bind_to_port(host, port) ? port : 0;
  require(bound > 0, "cannot listen on {} port {}: {}", host, port, reason_for_failure());
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("{}:{}", is_ipv6 ? '[' + host + ']' : host, bound);
}

class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  ssize_t read(char* bytes, std::size_t count) override { return connection_.read({bytes, count}); }
  ssize_t write(const char* bytes, std::size_t count) override { return connection_.write({bytes, count}); }
  bool is_readable() const override { return connection_.has_bytes(); }
  bool wait_readable() const override { return connection_.wait_for_bytes(); }
  bool wait_writable() const override { return true; }  // Writing waits by itself.
  int socket() const override { return connection_.socket(); }

  void set_read_timeout(time_t seconds, time_t /*microseconds*/) override {
    connection_.limit_reading(std::chrono::seconds(seconds));
  }

  // A server has no use for these.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  time_t duration() const override { return 0; }

 private:
  Connection& connection_;
};

class LibrarySocket final : public WebSocket {
 public:
  LibrarySocket(httplib::ws::WebSocket& socket, Connection& connection) : socket_(socket), connection_(connection) {}

  std::optional<std::string> receive() override {
    std::string message;
    if (socket_.read(message) == httplib::ws::Fail) return std::nullopt;
    return message;
  }

  bool send(const std::string& text) override {
    const bool is_sent = socket_.send(text);
    if (!is_sent) stop_receiving();
    return is_sent;
  }

  void stop_receiving() override { connection_.stop_reading(); }

  // Once a read has failed the library sends nothing more, though the client may be listening still.
  void close(httplib::ws::CloseStatus status) {
    if (socket_.is_open()) return socket_.close(status);
    if (!connection_.has_stopped_reading()) return;
    const auto code = static_cast<unsigned>(status);
    const std::array frame = {'\x88', '\x02', static_cast<char>(code >> 8), static_cast<char>(code & 0xFF)};
    connection_.write({frame.data(), frame.size()});
  }

 private:
  httplib::ws::WebSocket& socket_;
  Connection& connection_;
};

// In the library's pool a connection can wait behind others that stay open for hours.
class ThreadPerConnection final : public httplib::TaskQueue {
 public:
  explicit ThreadPerConnection(int limit) : limit_(limit) {}

  // If this is false, the library closes the connection.
  bool enqueue(std::function<void()> serve) override try {
    workers_.remove_if([](const Worker& worker) { return worker.is_done.load(); });
    if (std::ssize(workers_) >= limit_) return false;
    std::list<Worker> added(1);
    added.back().thread = std::jthread([serve = std::move(serve), &worker = added.back()] {
      serve();
      worker.is_done = true;
    });
    workers_.splice(workers_.end(), added);
    return true;
  } catch (const std::system_error&) {
    return false;
  }

  void shutdown() override { workers_.clear(); }

 private:
  struct Worker {
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  int limit_;
  std::list<Worker> workers_;
};

}  // namespace myna::server
