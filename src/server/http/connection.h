#pragma once

#include <openssl/types.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

namespace myna::server {

using Clock = std::chrono::steady_clock;

// Both files are PEM.
std::shared_ptr<SSL_CTX> load_tls(const std::filesystem::path& certificate, const std::filesystem::path& key);

// The bytes of one client, with or without TLS. It stands in for the HTTP library's own streams, because a WebSocket
// is read on one thread while another writes, and an OpenSSL session allows that only under a lock.
class Connection {
 public:
  // Owns `socket`. `tls` may be null. A client that sends or takes nothing for `patience` has timed out.
  Connection(int socket, SSL_CTX* tls, Clock::duration patience);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // The count of bytes, or less than 1 if the connection has ended or the time is up.
  ssize_t read(std::span<char> bytes);
  ssize_t write(std::string_view bytes);

  // Reads from now on wait at most `patience` each, and fail after `deadline` even if bytes trickle in.
  void limit_reading(Clock::duration patience, Clock::time_point deadline = Clock::time_point::max());

  bool wait_for_bytes();  // False if none came.
  bool has_bytes() const { return !unread_.empty(); }
  bool has_left() const;
  bool has_stopped_reading() const { return has_stopped_reading_; }
  int socket() const { return socket_; }

  // Any thread may call these, which end a wait at once.
  void stop_reading() const;
  void cut() const;

 private:
  template <class Wait, class Plain, class Secure>
  ssize_t transfer(short events, Wait wait, Plain plain, Secure secure);

  const int socket_;
  const std::unique_ptr<SSL, void (*)(SSL*)> session_;
  std::mutex session_mutex_;
  mutable std::atomic<bool> has_stopped_reading_ = false;

  const Clock::duration write_patience_;
  Clock::duration read_patience_;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
  std::array<char, 16384> buffer_{};
  std::string_view unread_;
};

}  // namespace myna::server
