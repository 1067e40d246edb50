#include "server/http/traffic.h"

#include <algorithm>

namespace myna::server {

int Traffic::set(const Connection& connection, State state) {
  const std::scoped_lock lock(mutex_);
  states_[&connection] = state;
  if (has_ended_) connection.cut();
  changed_.notify_all();
  return static_cast<int>(states_.size());
}

void Traffic::remove(const Connection& connection) {
  const std::scoped_lock lock(mutex_);
  states_.erase(&connection);
  changed_.notify_all();
}

int Traffic::connections() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(states_.size());
}

bool Traffic::wait_for_requests(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [this] {
    return std::ranges::none_of(states_, [](const auto& entry) { return entry.second == State::request; });
  });
}

bool Traffic::wait_for_connections(Clock::duration patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [this] { return states_.empty(); });
}

void Traffic::end_all() {
  const std::scoped_lock lock(mutex_);
  has_ended_ = true;
  for (const auto& [connection, state] : states_) {
    if (state == State::socket) {
      connection->stop_reading();
    } else {
      connection->cut();
    }
  }
}

}  // namespace myna::server
