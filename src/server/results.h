#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <utility>

#include "runtime/task.h"
#include "server/http/routes.h"
#include "server/responses.h"

namespace myna::server {

// A task's results, for as long as its client wants them. Waiting throws once Request::check does.
template <class Output>
class Results {
 public:
  // `supply` is called before each wait, and says whether it has given the job more input.
  Results(Task<Output> task, const Request& request, std::function<bool()> supply = {})
      : task_(std::move(task)), request_(request), supply_(std::move(supply)) {}

  // Empty at the end.
  std::optional<Output> next(EventStream* events = nullptr) {
    while (!held_ && !task_.ended()) {
      if (events != nullptr) events->keep_alive();
      poll();
    }
    return std::exchange(held_, std::nullopt);
  }

  Output only() { return next().value(); }

  // A stream calls this before it sends its status, so that a job which fails at once gives a proper error.
  void await_first(std::chrono::milliseconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!held_ && !task_.ended() && std::chrono::steady_clock::now() < deadline) poll();
  }

 private:
  void poll() {
    request_.check();
    if (supply_ && supply_()) task_.wake();
    held_ = task_.take(std::chrono::milliseconds(50));
  }

  Task<Output> task_;
  const Request& request_;
  std::function<bool()> supply_;
  std::optional<Output> held_;
};

}  // namespace myna::server
