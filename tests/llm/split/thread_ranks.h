#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <vector>

#include "llm/split/placement.h"
#include "ops/cpu/cpu_ops.h"

namespace myna::test {

// A ring within the process. Each rank after the first is a thread that holds its share of a model.
class ThreadRanks {
 public:
  ThreadRanks(int count, const std::filesystem::path& path, const LoadOptions& options) : inboxes_(count) {
    for (int rank = 0; rank < count; ++rank) members_.emplace_back(*this, rank);
    for (int rank = 1; rank < count; ++rank) {
      threads_.push_back(std::async(std::launch::async, [=, this] {
        run_later_part(make_cpu_ops({.threads = 1}), path, options, {.ring = &members_[rank]});
      }));
    }
  }

  SplitOptions first() { return {.ring = members_.size() > 1 ? &members_.front() : nullptr}; }
  void join(int rank) { threads_[rank - 1].get(); }  // Throws what it has thrown.

  int answers() const { return members_.front().received; }  // That rank 0 has waited for.

 private:
  struct Member final : Ring {
    Member(ThreadRanks& ranks, int rank) : all(ranks), own(rank) {}

    int rank() const override { return own; }
    int size() const override { return static_cast<int>(all.inboxes_.size()); }

    void send(std::span<const std::byte> message) override {
      const std::scoped_lock lock(all.mutex_);
      all.inboxes_[(own + 1) % size()].emplace_back(message.begin(), message.end());
      all.arrived_.notify_all();
    }

    void receive(std::vector<std::byte>& message) override {
      std::unique_lock lock(all.mutex_);
      all.arrived_.wait(lock, [this] { return !all.inboxes_[own].empty(); });
      message = std::move(all.inboxes_[own].front());
      all.inboxes_[own].pop_front();
      ++received;
    }

    ThreadRanks& all;
    int own;
    int received = 0;
  };

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<std::deque<std::vector<std::byte>>> inboxes_;
  std::vector<Member> members_;
  std::vector<std::future<void>> threads_;
};

}  // namespace myna::test
