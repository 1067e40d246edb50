#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>

#include "server/http/connection.h"

namespace myna::server {

// The open connections and what each is doing, so that they can be counted and drained. Any thread may use it.
class Traffic {
 public:
  enum class State : std::uint8_t { idle, request, socket };

  int set(const Connection& connection, State state);  // Returns the count of connections.
  void remove(const Connection& connection);
  int connections() const;

  // Both are false if the time ran out.
  bool wait_for_requests(Clock::duration patience);
  bool wait_for_connections(Clock::duration patience);

  // Cuts requests, and lets WebSockets say goodbye. Connections that come later are cut too.
  void end_all();

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<const Connection*, State> states_;
  bool has_ended_ = false;
};

}  // namespace myna::server
