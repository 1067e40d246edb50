#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/channel.h"
#include "server/json.h"
#include "server/realtime/beta.h"

namespace myna::server::realtime {

// Events on their way from the scheduler, which must never wait for a client, to the thread that writes them.
class Outbox {
 public:
  void speak(Dialect dialect) { dialect_ = dialect; }  // From the next event on.
  Dialect dialect() const { return dialect_; }

  void send(std::string_view type, const Json& fields = Json::object());
  void send_error(const std::exception_ptr& failure, const Json& client_event_id = nullptr);
  void close() { events_.close(); }

  // Work for this client rests while this is false, which bounds the memory that a slow one holds.
  bool has_room() const { return bytes_ < kFullBytes; }

  // Waits, and is empty once the outbox is closed and drained. Calls `on_room` if it was full.
  std::optional<std::string> take(const std::function<void()>& on_room);

 private:
  static constexpr std::size_t kFullBytes = 2 << 20;

  Channel<std::string> events_;
  std::atomic<Dialect> dialect_ = Dialect::current;
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace myna::server::realtime
