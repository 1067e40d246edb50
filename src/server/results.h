#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "runtime/task.h"
#include "server/http/routes.h"
#include "server/responses.h"

namespace myna::server {

// A task's results, for as long as its client wants them. Waiting throws once Request::check does.
template <class AnyTask>
class Results {
 public:
  using Result = decltype(std::declval<AnyTask&>().take({}, {}));  // An optional output.

  // The task's warnings become the request's.
  Results(AnyTask task, const Request& request) : task_(std::move(task)), request_(request) {}

  const AnyTask& task() const { return task_; }

  // Empty at the end.
  Result next(EventStream* events = nullptr) {
    while (!held_ && !task_.ended()) {
      if (events != nullptr) events->keep_alive();
      poll();
    }
    return std::exchange(held_, std::nullopt);
  }

  // A stream calls this before it sends its status, so that a job which fails at once gives a proper error.
  void await_first(std::chrono::milliseconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!held_ && !task_.ended() && std::chrono::steady_clock::now() < deadline) poll();
  }

 private:
  void poll() {
    request_.check();
    held_ = task_.take(std::chrono::milliseconds(50), request_.warning_sink());
  }

  AnyTask task_;
  const Request& request_;
  Result held_;
};

}  // namespace myna::server
