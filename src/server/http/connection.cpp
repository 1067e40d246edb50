#include "server/http/connection.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "core/error.h"
#include "core/platform/descriptors.h"

namespace myna::server {
namespace {

constexpr auto kLingerTime = std::chrono::seconds(2);

// False if the time ran out.
bool wait_for(int socket, short events, Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  pollfd watched{.fd = socket, .events = events};
  return left > 0 && poll(&watched, 1, static_cast<int>(std::min<std::int64_t>(left, INT_MAX))) != 0;
}

// A full socket reports room only once a third of its buffer is free, which can take a steady reader minutes. So the
// wait goes on for as long as the client takes anything at all, but not past the request's deadline.
bool wait_for_reader(int socket, short events, Clock::duration patience, Clock::time_point deadline) {
  for (int untaken = untaken_bytes(socket); !wait_for(socket, events, Clock::now() + patience);) {
    const int before = std::exchange(untaken, untaken_bytes(socket));
    if (untaken >= before || Clock::now() > deadline) return false;
  }
  return true;
}

}  // namespace

std::shared_ptr<SSL_CTX> load_tls(const std::filesystem::path& certificate, const std::filesystem::path& key) {
  std::shared_ptr<SSL_CTX> tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  require(SSL_CTX_use_certificate_chain_file(tls.get(), certificate.c_str()) == 1,
          "{}: expected a readable certificate in PEM form", certificate.string());
  require(SSL_CTX_use_PrivateKey_file(tls.get(), key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(tls.get()) == 1,
          "{}: expected the certificate's private key, in PEM form", key.string());
  return tls;
}

Connection::Connection(int socket, SSL_CTX* tls, Clock::duration patience)
    : socket_(socket),
      session_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free),
      write_patience_(patience),
      read_patience_(patience) {
  fcntl(socket_, F_SETFL, O_NONBLOCK);
  if (tls == nullptr) return;
  if (!session_ || SSL_set_fd(session_.get(), socket_) != 1) {
    cut();
    return;
  }
  SSL_set_accept_state(session_.get());  // The first read shakes hands.
}

// Closing with unread bytes resets the connection, and a client that is still sending would never see its refusal.
Connection::~Connection() {
  if (session_) SSL_shutdown(session_.get());
  shutdown(socket_, SHUT_WR);
  const Clock::time_point deadline = Clock::now() + kLingerTime;
  while (wait_for(socket_, POLLIN, deadline) && recv(socket_, buffer_.data(), buffer_.size(), 0) > 0) continue;
  close(socket_);
}

// Tries until some bytes have moved. The lock is never held while waiting.
template <class Wait, class Plain, class Secure>
ssize_t Connection::transfer(short events, Wait wait, Plain plain, Secure secure) {
  do {
    if (session_) {
      const std::scoped_lock lock(session_mutex_);
      ERR_clear_error();
      const int count = secure();
      const int status = SSL_get_error(session_.get(), count);
      if (status != SSL_ERROR_WANT_READ && status != SSL_ERROR_WANT_WRITE) return count > 0 ? count : -1;
      events = status == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (const ssize_t count = plain(); count >= 0 || errno != EAGAIN) {
      return count;
    }
  } while (wait(events));
  return -1;
}

bool Connection::wait_for_bytes() {
  if (has_bytes()) return true;
  const Clock::time_point now = Clock::now();
  if (now > deadline_.load() || has_stopped_reading_) return false;
  const ssize_t count = transfer(
      POLLIN, [&](short events) { return wait_for(socket_, events, std::min(deadline_.load(), now + read_patience_)); },
      [this] { return recv(socket_, buffer_.data(), buffer_.size(), 0); },
      [this] { return SSL_read(session_.get(), buffer_.data(), static_cast<int>(buffer_.size())); });
  unread_ = {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  return has_bytes();
}

// The library takes a short read for the end, in a WebSocket frame's header. So a few bytes come whole or not at all.
ssize_t Connection::read(std::span<char> bytes) {
  constexpr std::size_t kLongestHeaderField = 8;
  std::size_t count = 0;
  do {
    if (!wait_for_bytes()) return -1;
    const std::size_t copied = unread_.copy(bytes.data() + count, bytes.size() - count);
    unread_.remove_prefix(copied);
    count += copied;
  } while (count < bytes.size() && bytes.size() <= kLongestHeaderField);
  return static_cast<ssize_t>(count);
}

// All or nothing, since the library writes a frame in one call.
ssize_t Connection::write(std::string_view bytes) {
  constexpr std::size_t kMostAtOnce = 1 << 20;
  for (std::string_view left = bytes; !left.empty();) {
    const std::string_view piece = left.substr(0, kMostAtOnce);
    const ssize_t count = transfer(
        POLLOUT, [this](short events) { return wait_for_reader(socket_, events, write_patience_, deadline_); },
        [&] { return send(socket_, piece.data(), piece.size(), MSG_NOSIGNAL); },
        [&] { return SSL_write(session_.get(), piece.data(), static_cast<int>(piece.size())); });
    if (count <= 0) return -1;
    left.remove_prefix(count);
  }
  return std::ssize(bytes);
}

void Connection::limit_reading(Clock::duration patience, Clock::time_point deadline) {
  read_patience_ = patience;
  deadline_ = deadline;
}

bool Connection::has_left() const { return has_peer_hung_up(socket_); }

void Connection::stop_reading() const {
  has_stopped_reading_ = true;
  shutdown(socket_, SHUT_RD);
}

void Connection::cut() const { shutdown(socket_, SHUT_RDWR); }

}  // namespace myna::server
