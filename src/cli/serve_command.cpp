#include <algorithm>
#include <atomic>
#include <cctype>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <set>

#include "cli/commands.h"
#include "cli/llm/language_flags.h"
#include "cli/llm/ranks.h"
#include "cli/signals.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"
#include "core/memory.h"
#include "core/platform/threads.h"
#include "server/server.h"
#include "tts/load.h"

namespace myna::cli {
namespace {

using std::chrono::milliseconds;

constexpr double kYear = 365 * 24 * 3600;
constexpr int kMostMegabytes = 1 << 30;

struct Arguments {
  RuntimeOptions runtime{.cache = {.idle_time = std::chrono::minutes(15)}};
  server::ServerOptions server;
  EngineSettings engine;
  milliseconds drain_time{30'000};
  bool preload = false;
  bool quiet = false;
  std::set<std::string> given_flags;
};

Setter duration_into(milliseconds& target, double min_seconds) {
  return [&target, min_seconds](const std::string& text) {
    target = std::chrono::round<milliseconds>(std::chrono::duration<double>(parse_number(text, min_seconds, kYear)));
  };
}

Setter megabytes_into(std::size_t& target) {
  return [&target](const std::string& text) {
    target = static_cast<std::size_t>(parse_integer(text, 1, kMostMegabytes)) << 20;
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

Setter models_into(std::vector<ServedModel>& models, ModelRole role) {
  return [&models, role](const std::string& text) {
    std::vector<std::string> items;
    list_into(items)(text);
    if (std::error_code ignored; std::filesystem::exists(text, ignored)) {
      models.push_back({role, text});  // Whatever is in its name.
      return;
    }
    for (const std::string& item : items) {
      const std::size_t equals = item.find('=');
      const bool is_named = equals != std::string::npos;
      models.push_back({role, is_named ? item.substr(equals + 1) : item, is_named ? item.substr(0, equals) : ""});
    }
  };
}

FlagGroup served_model_flags(Arguments& arguments) {
  RuntimeOptions& runtime = arguments.runtime;
  const auto models = [&runtime](ModelRole role) { return models_into(runtime.models, role); };
  return {"Models (each may be repeated; the first is the default, and NAME=MODEL gives one a name)",
          {{"--asr", "MODEL", "A Whisper model [base]", models(ModelRole::transcription)},
           {"--llm", "MODEL", fmt::format("A language model [{}]", kDefaultLanguageModel), models(ModelRole::language)},
           {"--tts", "MODEL", "A speech model or Piper voice [as `myna speak`]", models(ModelRole::speech)},
           {"--embedder", "MODEL", "An embedding model [all-MiniLM-L6-v2]", models(ModelRole::embedding)},
           {"--reranker", "MODEL", "A reranker [ms-marco-MiniLM-L6-v2]", models(ModelRole::reranking)}}};
}

FlagGroup running_flags(Arguments& arguments) {
  RuntimeOptions& runtime = arguments.runtime;
  return {"Running them",
          {{"--preload", "", "Load the default models before listening", turn_on(arguments.preload)},
           {"--idle-timeout", "SECONDS", "Drop a model unused for this long; 0 never does [900]",
            duration_into(runtime.cache.idle_time, 0)},
           {"--memory-budget", "MB", "Drop unused models above this [80% of what is free]",
            megabytes_into(runtime.cache.budget)},
           {"--parallel", "N", "Requests that a model works on together [8]",
            integer_into(runtime.scheduler.parallel, 1, 256)},
           {"-c,--context", "N", "The most tokens in one text [the model's, or what fits in memory]",
            integer_into(runtime.context, 2, 1 << 24)},
           {"--beam-size", "N", "Beams of a transcription; 1 is greedy [5]",
            integer_into(arguments.server.api.beam_size, 1, TranscribeOptions::kMaxSearchWidth)},
           device_flag(arguments.engine),
           gpu_layers_flag(runtime.split.gpu_layers),
           precision_flag(arguments.engine),
           threads_flag(arguments.engine)}};
}

FlagGroup network_flags(Arguments& arguments) {
  server::HttpOptions& http = arguments.server.http;
  return {"Network",
          {{"--host", "HOST", "The address to listen on [127.0.0.1]", name_into(http.host)},
           {"--port", "PORT", "0 takes any that is free [8080]", integer_into(http.port, 0, 65535)},
           {"--socket", "PATH", "Listen on this Unix socket instead", name_into(http.socket)},
           {"--tls-cert", "FILE", "Speak TLS, with this PEM certificate", name_into(http.certificate)},
           {"--tls-key", "FILE", "Its private key", name_into(http.private_key)},
           {"--api-key", "KEY[,...]", "Demand one of these keys", list_into(http.access.keys)},
           {"--allow-origin", "URL[,...]", "Let pages from there use the server; * allows all",
            list_into(http.access.origins)},
           {"--allow-host", "NAME[,...]", "Answer to this name too; * allows all", list_into(http.access.hosts)},
           {"-q,--quiet", "", "Print no line for each request", turn_on(arguments.quiet)}}};
}

FlagGroup limit_flags(Arguments& arguments) {
  server::HttpOptions& http = arguments.server.http;
  SchedulerOptions& scheduler = arguments.runtime.scheduler;
  return {"Limits",
          {{"--max-requests", "N", "Running and queued; more get 429 [64]",
            integer_into(scheduler.max_bulk_jobs, 1, 65536)},
           {"--max-sessions", "N", "Realtime sessions [8]", integer_into(scheduler.max_live_jobs, 0, 1024)},
           {"--max-connections", "N", "More get 503 [256]", integer_into(http.max_connections, 1, 65536)},
           {"--max-body", "MB", "Of JSON [16]", megabytes_into(http.max_body)},
           {"--max-upload", "MB", "Of a recording [512]", megabytes_into(http.max_upload)},
           {"--max-audio", "SECONDS", "Of a recording [21600]",
            number_into(arguments.server.api.max_audio_seconds, 1, kYear)},
           {"--client-timeout", "SECONDS", "For headers, and for any wait on a client [30]",
            duration_into(http.client_timeout, 0.1)},
           {"--request-timeout", "SECONDS", "For a whole request [3600]", duration_into(http.request_timeout, 0.1)},
           {"--keep-alive", "SECONDS", "The longest silence in a stream of events [10]",
            duration_into(arguments.server.api.keep_alive, 0.01)},
           {"--drain-timeout", "SECONDS", "For requests to end after SIGTERM [30]",
            duration_into(arguments.drain_time, 0)}}};
}

std::vector<FlagGroup> all_flags(Arguments& arguments) {
  return {served_model_flags(arguments), running_flags(arguments), network_flags(arguments), limit_flags(arguments)};
}

// --max-body is MYNA_MAX_BODY. A flag on the command line takes its variable's place.
void read_environment(const Flag& flag) {
  std::string name = "MYNA_" + split(flag.names, ',').back().substr(2);
  for (char& letter : name) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  const char* found = std::getenv(name.c_str());
  if (found == nullptr) return;
  const std::string value = found;
  if (flag.value.empty()) {
    require_usage(std::set<std::string>{"", "0", "1", "false", "true"}.contains(value), "{}: expected 0 or 1", name);
    if (value != "1" && value != "true") return;
  }
  flag.apply(name, value);
}

// Requests download on their own threads, and a server that is stopping must not wait for gigabytes.
HubSettings hub_until(const std::atomic<bool>& is_stopping) {
  HubSettings hub = hub_settings();
  hub.on_wait = [&is_stopping] { require(!is_stopping, "the server is stopping"); };
  hub.on_progress = [show = hub.on_progress](const DownloadProgress& progress) {
    static std::mutex terminal;
    const std::scoped_lock lock(terminal);
    show(progress);
  };
  return hub;
}

// What the operator names is fetched now, so that a mistake shows at once. A default waits for its first request.
RuntimeOptions runtime_options(const Arguments& arguments, HubSettings hub) {
  RuntimeOptions options = arguments.runtime;
  options.hub = std::move(hub);
  options.threads = arguments.engine.threads;
  options.device = device_of(arguments.engine);
  options.precision = precision_of(arguments.engine);
  if (options.cache.budget == 0) options.cache.budget = free_host_memory() / 5 * 4;
  for (const ServedModel& model : options.models) locate(model, options.hub);

  const std::vector<ServedModel> defaults{{ModelRole::transcription, "base"},
                                          {ModelRole::language, kDefaultLanguageModel},
                                          {ModelRole::speech, std::string(default_speech_model(options.device))},
                                          {ModelRole::embedding, "sentence-transformers/all-MiniLM-L6-v2"},
                                          {ModelRole::reranking, "cross-encoder/ms-marco-MiniLM-L6-v2"}};
  for (const ServedModel& model : defaults) {
    if (std::ranges::count(options.models, model.role, &ServedModel::role) == 0) options.models.push_back(model);
  }
  return options;
}

void log_request(const server::FinishedRequest& request) {
  if (request.status < 400 && (request.route == "/health" || request.route == "/metrics")) return;
  print_note(fmt::format("{} {} {} {:.3f} s\n", request.method.empty() ? "-" : request.method,
                         request.route.empty() ? "-" : request.route, request.status, request.seconds));
}

int run_server(Arguments& arguments) {
  const server::HttpOptions& http = arguments.server.http;
  require_usage(http.certificate.empty() == http.private_key.empty(), "--tls-cert and --tls-key go together");
  const bool is_local =
      !http.socket.empty() || http.host.starts_with("127.") || http.host == "::1" || http.host == "localhost";
  if (!is_local && http.access.keys.empty()) print_warning("anyone who reaches this machine can use it; see --api-key");
  if (!arguments.quiet) arguments.server.log = log_request;
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets that may have closed.

  std::atomic<bool> is_stopping = false;
  Runtime runtime(runtime_options(arguments, hub_until(is_stopping)));
  for (const ServedModel& model : runtime.catalog().models()) {
    if (arguments.preload && &model == &runtime.catalog().choose(model.role, "")) runtime.load(model);
  }
  // Held, so that it is never dropped.
  const auto split_model = arguments.runtime.split.ring ? runtime.language_model() : nullptr;

  SignalSafeSemaphore interrupted;
  const InterruptScope scope([&interrupted] { interrupted.release(); });
  server::Server server(runtime, arguments.server);
  print_result(fmt::format("Listening on {}\n", server.url()));
  interrupted.acquire();
  is_stopping = true;
  if (server.drain(arguments.drain_time)) return kSuccess;
  print_error("stopped while a model was still loading");
  std::_Exit(kFailure);  // Destroying the server would wait for it.
}

int serve(Arguments& arguments) {
  for (const FlagGroup& group : all_flags(arguments)) {
    for (const Flag& flag : group.flags) {
      if (!arguments.given_flags.contains(flag.names)) read_environment(flag);
    }
  }
  RuntimeOptions& runtime = arguments.runtime;
  LanguageSettings language{
      .engine = arguments.engine, .context = runtime.context, .gpu_layers = runtime.split.gpu_layers};
  const auto named = std::ranges::find(runtime.models, ModelRole::language, &ServedModel::role);
  language.engine.model = named == runtime.models.end() ? kDefaultLanguageModel : named->source;
  return run_on_ranks(language, [&](Ring* ring) {
    require_usage(!ring || std::ranges::count(runtime.models, ModelRole::language, &ServedModel::role) <= 1,
                  "under mpirun, expected at most one --llm");
    runtime.split = split_options(language, ring);
    return run_server(arguments);
  });
}

}  // namespace

Command serve_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<FlagGroup> groups = all_flags(*arguments);
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) {
      flag.set = [&given = arguments->given_flags, names = flag.names, set = flag.set](const std::string& text) {
        given.insert(names);
        set(text);
      };
    }
  }
  return {.name = "serve",
          .summary = "Serve OpenAI's API and a web page",
          .examples =
              "Each option is also an environment variable: --api-key is MYNA_API_KEY.\n\n"
              "Examples:\n"
              "  myna serve\n"
              "  myna serve --asr turbo --asr fast=tiny --llm model.gguf --host 0.0.0.0 --api-key secret",
          .groups = std::move(groups),
          .run = [arguments] { return serve(*arguments); }};
}

}  // namespace myna::cli
