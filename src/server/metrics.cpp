#include "server/metrics.h"

#include <fmt/format.h>

namespace myna::server {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP myna_{0} {2}\n# TYPE myna_{0} {1}\n", name, type, help);
}

std::string single(std::string_view name, std::string_view help, double value) {
  return heading(name, name.ends_with("_total") ? "counter" : "gauge", help) + fmt::format("myna_{} {}\n", name, value);
}

std::string label(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') escaped += '\\';
    escaped += letter == '\n' ? 'n' : letter;
  }
  return escaped;
}

std::string scheduler_text(const SchedulerCounts& counts) {
  std::string text = single("jobs_running", "Jobs that the scheduler steps.", counts.running) +
                     single("jobs_waiting", "Jobs in the queue.", counts.waiting) +
                     heading("jobs_total", "counter", "Jobs that have ended, by how.");
  for (const auto& [outcome, count] : {std::pair{"completed", counts.completed},
                                       {"cancelled", counts.cancelled},
                                       {"failed", counts.failed},
                                       {"refused", counts.refused}}) {
    text += fmt::format("myna_jobs_total{{outcome=\"{}\"}} {}\n", outcome, count);
  }
  return text;
}

std::string models_text(const Runtime& runtime) {
  std::string text = heading("model_loaded", "gauge", "1 for a model that is in memory.");
  for (const ModelSpec& model : runtime.catalog().models()) {
    text += fmt::format("myna_model_loaded{{role=\"{}\",model=\"{}\"}} {:d}\n", role_name(model.role),
                        label(model.alias), runtime.is_loaded(model));
  }
  return text;
}

}  // namespace

void Metrics::count(const FinishedRequest& request) {
  const std::string route(request.route.empty() ? "none" : request.route);
  const std::scoped_lock lock(mutex_);
  ++requests_[{route, request.status}];
  Durations& durations = durations_[route];
  ++durations.count;
  durations.sum += request.seconds;
  for (std::size_t i = 0; i < kBucketSeconds.size(); ++i) {
    if (request.seconds <= kBucketSeconds[i]) ++durations.at_most[i];
  }
}

std::string Metrics::request_text() const {
  const std::scoped_lock lock(mutex_);
  std::string text = heading("requests_total", "counter", "Requests that have ended. 499: the client left.");
  for (const auto& [key, count] : requests_) {
    text += fmt::format("myna_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", key.first, key.second, count);
  }
  text += heading("request_seconds", "histogram", "From a request's first byte to its response's last.");
  for (const auto& [route, durations] : durations_) {
    for (std::size_t i = 0; i < kBucketSeconds.size(); ++i) {
      text += fmt::format("myna_request_seconds_bucket{{route=\"{}\",le=\"{}\"}} {}\n", route, kBucketSeconds[i],
                          durations.at_most[i]);
    }
    text += fmt::format(
        "myna_request_seconds_bucket{{route=\"{0}\",le=\"+Inf\"}} {1}\n"
        "myna_request_seconds_sum{{route=\"{0}\"}} {2}\n"
        "myna_request_seconds_count{{route=\"{0}\"}} {1}\n",
        route, durations.count, durations.sum);
  }
  return text;
}

std::string Metrics::prometheus_text(Runtime& runtime, int connections) const {
  return request_text() + scheduler_text(runtime.scheduler().counts()) + models_text(runtime) +
         single("connections", "Open connections.", connections) +
         single("resident_bytes", "Memory that the process holds.", static_cast<double>(resident_memory())) +
         single("prompt_tokens_total", "Tokens of prompts.", prompt_tokens) +
         single("cached_tokens_total", "Tokens of prompts that were already computed.", cached_tokens) +
         single("generated_tokens_total", "Tokens of finished texts.", generated_tokens) +
         single("embedded_tokens_total", "Tokens that were embedded or reranked.", embedded_tokens) +
         single("transcribed_seconds_total", "Audio that was transcribed.", transcribed_seconds) +
         single("spoken_seconds_total", "Audio that was made.", spoken_seconds);
}

}  // namespace myna::server
