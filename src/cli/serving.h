#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "cli/loading.h"
#include "server/server.h"

// Running a server, for `myna serve` and for llama-server's command line.
namespace myna::cli {

struct Serving {
  RuntimeOptions runtime;
  server::ServerOptions server;
  std::chrono::milliseconds drain_time{30'000};
  bool preload = false;             // Load each role's default before listening.
  std::set<std::string> preloaded;  // And the models of these names.
  bool quiet = false;
};

// Serves until a signal comes, and returns the exit status. The `named` models are fetched first, so that a mistake
// shows at once. Any others wait for their first request.
int run_server(Serving serving, const std::vector<ModelSpec>& named);

// Setters that both command lines have.
Setter duration_into(std::chrono::milliseconds& target, double min_seconds);
Setter list_into(std::vector<std::string>& target);  // From items with commas between, none of them empty.

inline constexpr double kYear = 365 * 24 * 3600;  // In seconds.

}  // namespace myna::cli
