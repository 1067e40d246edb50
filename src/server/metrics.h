#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "runtime/runtime.h"
#include "server/http/http_server.h"

namespace myna::server {

// Any thread may use it.
class Metrics {
 public:
  void count(const FinishedRequest& request);
  std::string prometheus_text(Runtime& runtime, int connections) const;

  std::atomic<double> prompt_tokens = 0, cached_tokens = 0, generated_tokens = 0, embedded_tokens = 0;
  std::atomic<double> prompt_seconds = 0, generation_seconds = 0, passes = 0;  // Summed over the texts.
  std::atomic<double> drafts = 0, drafted_tokens = 0, accepted_tokens = 0;
  std::atomic<int> longest_text = 0;  // In tokens, with its prompt.
  const std::time_t start_time = std::time(nullptr);
  std::atomic<double> transcribed_seconds = 0, spoken_seconds = 0;

 private:
  static constexpr std::array kBucketSeconds = {0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0};

  struct Durations {
    std::array<std::int64_t, kBucketSeconds.size()> at_most{};
    std::int64_t count = 0;
    double sum = 0;
  };

  std::string request_text() const;

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, std::int64_t> requests_;  // By route and status.
  std::map<std::string, Durations> durations_;
};

}  // namespace myna::server
