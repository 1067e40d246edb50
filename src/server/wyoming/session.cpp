#include "server/wyoming/session.h"

#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "server/api_error.h"
#include "server/wyoming/exchange.h"

namespace myna::server::wyoming {
namespace {

// Streamed text comes from a language model, which may stop to call its tools.
constexpr int kTextPatience = 4;  // Times the client's timeout.

class Session {
 public:
  Session(const Context& context, const TcpClient& client) : context_(context), client_(client) {}

  void run() try {
    while (const std::optional<Event> event = receive(context_.client_timeout)) {
      const std::string& type = event->type;
      if (type == "transcribe" || type == "audio-start" || type == "audio-chunk") serve("transcribe", *event);
      if (type == "synthesize" || type == "synthesize-start") serve("synthesize", *event);
    }
  } catch (...) {
    tell_failure();
  }

 private:
  // Empty if the client has left, or has let `patience` pass. A question is answered here, even within a request.
  std::optional<Event> receive(Clock::duration patience) {
    client_.connection.limit_reading(patience, Clock::now() + patience);
    for (std::array<char, 16384> buffer{};;) {
      std::optional<Event> event = reader_.take();
      if (!event) {
        const ssize_t count = client_.connection.read(buffer);
        if (count < 1) return std::nullopt;
        reader_.push({buffer.data(), static_cast<std::size_t>(count)});
        continue;
      }
      if (event->type == "describe") send({"info", context_.services.info()});
      if (event->type == "ping") send({"pong", {{"text", event->data["text"]}}});
      return event;
    }
  }

  void send(const Event& event) {
    const std::scoped_lock lock(write_mutex_);
    if (has_failed_ || client_.connection.write(framed(event)) < 0) throw ApiError::client_left();
  }

  // Tells the client of the exception that is being handled. Nothing is sent after that.
  void tell_failure() {
    const ApiError error = ApiError::from(std::current_exception());
    const Json data{{"text", error.what()}, {"code", error.code.empty() ? std::string(error.type()) : error.code}};
    const std::scoped_lock lock(write_mutex_);
    if (!has_failed_.exchange(true) && error.status != ApiError::client_left().status)
      client_.connection.write(framed({"error", data}));
  }

  void serve(std::string_view name, const Event& first) {
    const Clock::time_point start = Clock::now();
    const auto report = [&](int status) {
      context_.report({"WYOMING", name, status, std::chrono::duration<double>(Clock::now() - start).count()});
    };
    try {
      client_.begin_request();
      const Request request{.check = [&] { check(start); }};
      carry_out(*open(first, request), first);
    } catch (...) {
      report(ApiError::from(std::current_exception()).status);
      throw;
    }
    report(200);
    client_.end_request();
  }

  std::unique_ptr<Exchange> open(const Event& first, const Request& request) const {
    if (first.type.starts_with("synthesize")) return open_speaking(context_.api, context_.services, request, first);
    const Json settings = first.type == "transcribe" ? first.data : Json();
    return open_hearing(context_.api, context_.services, request, Field(settings));
  }

  // A failure on either thread is told at once, and ends the other's work through `check`.
  void carry_out(Exchange& exchange, const Event& first) {
    std::future<void> answer = std::async(std::launch::async, [&] {
      try {
        exchange.answer([this](const Event& event) { send(event); });
      } catch (...) {
        tell_failure();
        throw;
      }
    });
    try {
      const auto patience = context_.client_timeout * (first.type == "synthesize-start" ? kTextPatience : 1);
      for (Event event = first; !exchange.take(event) && !has_failed_;) {
        while (!exchange.wants_more() && !has_failed_) answer.wait_for(std::chrono::milliseconds(5));
        std::optional<Event> next = receive(patience);
        if (!next && has_failed_) break;
        if (!next) throw client_.connection.has_left() ? ApiError::client_left() : stalled();
        event = std::move(*next);
      }
    } catch (...) {
      tell_failure();
      throw;
    }
    answer.get();
  }

  static ApiError stalled() { return {408, "the rest of the request did not come; see --client-timeout", "timeout"}; }

  void check(Clock::time_point start) const {
    if (has_failed_ || client_.is_cut_off()) throw ApiError::client_left();
    if (Clock::now() < start + context_.request_timeout) return;
    throw ApiError(504, "the request took longer than the server allows; see --request-timeout", "timeout");
  }

  const Context& context_;
  const TcpClient& client_;
  EventReader reader_;
  std::mutex write_mutex_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

void converse(const Context& context, const TcpClient& client) { Session(context, client).run(); }

}  // namespace myna::server::wyoming
