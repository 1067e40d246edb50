#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

namespace myna {

// Carries values from one thread to another, in order. It never blocks the sender, who watches `size` instead.
template <class T>
class Channel {
 public:
  void push(T value) {
    const std::scoped_lock lock(mutex_);
    if (closed_) return;
    values_.push_back(std::move(value));
    changed_.notify_all();
  }

  // No more values will come. The receiver gets `failure`, if there is one, after those that have.
  void close(const std::exception_ptr& failure = nullptr) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(closed_, true)) return;
    failure_ = failure;
    changed_.notify_all();
  }

  // The next value. Empty if none came within `patience`, or at the end.
  std::optional<T> take(std::chrono::milliseconds patience = {}) {
    std::unique_lock lock(mutex_);
    if (patience.count() > 0) changed_.wait_for(lock, patience, [this] { return closed_ || !values_.empty(); });
    if (values_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return std::nullopt;
    }
    std::optional<T> value = std::move(values_.front());
    values_.pop_front();
    return value;
  }

  // Closed without a failure, and every value is taken.
  bool ended() const {
    const std::scoped_lock lock(mutex_);
    return closed_ && !failure_ && values_.empty();
  }

  std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return values_.size();
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<T> values_;
  std::exception_ptr failure_;
  bool closed_ = false;
};

}  // namespace myna
