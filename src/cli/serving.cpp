#include "cli/serving.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/llm/ranks.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "core/memory.h"
#include "core/platform/threads.h"

namespace myna::cli {
namespace {

using std::chrono::milliseconds;

RuntimeOptions runtime_options(const Serving& serving, const std::vector<ModelSpec>& named, Ring* ring,
                               const std::atomic<bool>& is_stopping) {
  RuntimeOptions options = serving.runtime;
  options.loading.ring = ring;
  // Requests download on their own threads, and a server that is stopping must not wait for gigabytes.
  options.loading.hub.on_wait = [&is_stopping] { require(!is_stopping, "the server is stopping"); };
  if (options.cache.budget == 0) options.cache.budget = free_host_memory() / 5 * 4;

  std::ranges::for_each(options.models, check_spec);
  if (!options.models.empty()) device_for(options.models.front(), options.loading);
  for (const ModelSpec& model : named) locate(model, options.loading.hub);
  for (const ModelSpec& model : options.models) locate_companions(model, options.loading.hub);
  return options;
}

void log_request(const server::FinishedRequest& request) {
  if (request.status < 400 && (request.route == "/health" || request.route == "/metrics")) return;
  print_note(fmt::format("{} {} {} {:.3f} s\n", request.method.empty() ? "-" : request.method,
                         request.route.empty() ? "-" : request.route, request.status, request.seconds));
}

bool is_loopback(std::string_view host) { return host.starts_with("127.") || host == "::1" || host == "localhost"; }

int serve(Serving& serving, const std::vector<ModelSpec>& named, Ring* ring) {
  const server::HttpOptions& http = serving.server.http;
  require_usage(http.certificate.empty() == http.private_key.empty(), "--tls-cert and --tls-key go together");
  const bool is_local = !http.socket.empty() || is_loopback(http.host);
  if (!is_local && http.access.keys.empty()) print_warning("anyone who reaches this machine can use it; see --api-key");
  if (const server::wyoming::Address& wyoming = serving.server.wyoming; wyoming.port && !is_loopback(wyoming.host))
    print_warning("anyone who reaches this machine can use it through Wyoming, which has no keys");
  if (!serving.quiet) serving.server.log = log_request;
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets that may have closed.

  std::atomic<bool> is_stopping = false;
  SignalSafeSemaphore must_stop;
  serving.runtime.on_device_lost = [&must_stop] { must_stop.release(); };
  Runtime runtime(runtime_options(serving, named, ring, is_stopping));
  for (const ModelSpec& model : runtime.catalog().models()) {
    const bool is_default = &model == &runtime.catalog().choose(model.role, "");
    if ((serving.preload && is_default) || serving.preloaded.contains(model.alias)) runtime.load(model);
  }
  // Held, so that it is never dropped.
  const auto split_model = ring != nullptr ? runtime.language_model() : nullptr;

  const InterruptScope scope([&must_stop] { must_stop.release(); });
  server::Server server(runtime, serving.server);
  print_result(fmt::format("Listening on {}\n", server.url()));
  if (!server.wyoming_url().empty()) print_result(fmt::format("Wyoming on {}\n", server.wyoming_url()));
  must_stop.acquire();
  is_stopping = true;
  const bool is_drained = server.drain(serving.drain_time);
  const std::optional<std::string> loss = runtime.device_loss();
  if (loss) print_error(*loss);
  if (is_drained) return loss ? kFailure : kSuccess;  // A failure has a supervisor start the server again.
  print_error("stopped while a model was still loading");
  std::_Exit(kFailure);  // Destroying the server would wait for it.
}

}  // namespace

int run_server(Serving serving, const std::vector<ModelSpec>& named) {
  const std::vector<ModelSpec>& models = serving.runtime.models;
  const auto language = std::ranges::find(models, ModelRole::language, &ModelSpec::role);
  if (language == models.end()) return serve(serving, named, nullptr);
  return run_on_ranks(*language, [&](Ring* ring) {
    require_usage(!ring || std::ranges::count(models, ModelRole::language, &ModelSpec::role) == 1,
                  "under mpirun, expected at most one --llm");
    return serve(serving, named, ring);
  });
}

Setter duration_into(milliseconds& target, double min_seconds) {
  return [&target, min_seconds](const std::string& text) {
    target = std::chrono::round<milliseconds>(
        std::chrono::duration<double>(parse_value(rule::Range{min_seconds, kYear}, text)));
  };
}

// An empty key, as an unset shell variable gives, must not leave the server open.
Setter list_into(std::vector<std::string>& target) {
  return [&target](const std::string& text) {
    const std::vector<std::string> items = split(text, ',');
    require_usage(!items.empty() && std::ranges::count(items, "") == 0, "expected a value, found nothing");
    target.insert(target.end(), items.begin(), items.end());
  };
}

}  // namespace myna::cli
