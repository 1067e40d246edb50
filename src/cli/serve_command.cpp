#include <algorithm>
#include <atomic>
#include <cctype>
#include <csignal>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "cli/commands.h"
#include "cli/llm/ranks.h"
#include "cli/loading.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "core/memory.h"
#include "core/platform/threads.h"
#include "runtime/model_folder.h"
#include "server/server.h"

namespace myna::cli {
namespace {

using std::chrono::milliseconds;

constexpr double kYear = 365 * 24 * 3600;
constexpr int kMostMegabytes = 1 << 30;

struct Arguments {
  RuntimeOptions runtime{.cache = {.idle_time = std::chrono::minutes(15)}};
  server::ServerOptions server;
  ModelSpec shared;  // What the flags say of every model, or of every language model.
  std::map<std::size_t, std::vector<OptionSetting>>
      own;  // What they say of one language model alone, by its place among those.
  milliseconds drain_time{30'000};
  bool with_ollamas_models = false;
  bool preload = false;
  bool quiet = false;
  std::set<std::string> given_flags;
};

Setter duration_into(milliseconds& target, double min_seconds) {
  return [&target, min_seconds](const std::string& text) {
    target = std::chrono::round<milliseconds>(
        std::chrono::duration<double>(parse_value(rule::Range{min_seconds, kYear}, text)));
  };
}

Setter megabytes_into(std::size_t& target) {
  return [&target](const std::string& text) {
    target = static_cast<std::size_t>(parse_value(rule::Range{1, kMostMegabytes}, text)) << 20;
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

Setter models_into(std::vector<ModelSpec>& models, ModelRole role) {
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
  const auto flag = [&arguments](const char* name, ModelRole role, std::string_view what) -> Flag {
    return {name, "MODEL", fmt::format("{} [{}]", what, name_or_default(default_served_model(role))),
            models_into(arguments.runtime.models, role)};
  };
  return {
      "Models (each may be repeated; the first is the default, and NAME=MODEL gives one a name)",
      {flag("--asr", ModelRole::transcription, "A transcription model"),
       flag("--llm", ModelRole::language, "A language model"),
       flag("--tts", ModelRole::speech, "A speech model or Piper voice"),
       flag("--embedder", ModelRole::embedding, "An embedding model"),
       flag("--reranker", ModelRole::reranking, "A reranker"),
       {"--ollama", "", "Also serve every model that Ollama has downloaded", turn_on(arguments.with_ollamas_models)}}};
}

// These suit only one model, so each goes with the --llm before it, or else with the first.
const Options::Names kOwnOptions{"lora", "draft_model", "template"};

FlagGroup own_flags(Arguments& arguments) {
  FlagGroup group("One language model (each applies to the --llm before it, or else to the first)", {}, {});
  for (Option option : bind_options(arguments.shared, kLanguageModelFields).only(kOwnOptions)) {
    option.set = [&arguments, name = option.name](std::string_view text) {
      const auto named = std::ranges::count(arguments.runtime.models, ModelRole::language, &ModelSpec::role);
      ModelSpec checked;
      bind_options(checked, kLanguageModelFields).at(name).set(text);
      arguments.own[std::max<std::size_t>(named, 1) - 1].push_back({name, std::string(text)});
    };
    group.flags.push_back(flag_for(option));
  }
  return group;
}

FlagGroup running_flags(Arguments& arguments) {
  RuntimeOptions& runtime = arguments.runtime;
  return {"Running them",
          {{"--preload", "", "Load the default models before listening", turn_on(arguments.preload)},
           {"--idle-timeout", "SECONDS", "Drop a model unused for this long; 0 never does [900]",
            duration_into(runtime.cache.idle_time, 0)},
           {"--memory-budget", "MB", "Drop unused models above this [80% of what is free]",
            megabytes_into(runtime.cache.budget)}},
          bind_options(arguments.shared, kLanguageModelFields).without(kOwnOptions) + device_options(arguments.shared) +
              bind_options(arguments.shared, kTranscriptionModelFields) +
              bind_options(arguments.server.api.transcription.search, kSearchFields).only({"beam_size"})};
}

FlagGroup network_flags(Arguments& arguments) {
  server::HttpOptions& http = arguments.server.http;
  server::wyoming::Address& wyoming = arguments.server.wyoming;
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
           {"--wyoming", "PORT", "Serve Home Assistant's protocol too, which has no keys; 10300 is usual",
            [&wyoming](const std::string& text) { wyoming.port = parse_value(rule::Range{0, 65535}, text); }},
           {"--wyoming-host", "HOST", "Its address, whatever --host is [127.0.0.1]", name_into(wyoming.host)},
           {"-q,--quiet", "", "Print no line for each request", turn_on(arguments.quiet)}}};
}

FlagGroup limit_flags(Arguments& arguments) {
  server::HttpOptions& http = arguments.server.http;
  SchedulerOptions& scheduler = arguments.runtime.scheduler;
  return {"Limits",
          {{"--max-requests", "N", "Running and queued; more get 429 [64]",
            integer_into(scheduler.max_bulk_jobs, 1, 65536)},
           {"--max-sessions", "N", "Realtime sessions and Wyoming transcriptions [8]",
            integer_into(scheduler.max_live_jobs, 0, 1024)},
           {"--max-connections", "N", "More get 503 [256]", integer_into(http.max_connections, 1, 65536)},
           {"--max-body", "MB", "Of JSON [16]", megabytes_into(http.max_body)},
           {"--max-responses", "N", "Stored for previous_response_id, for each key; 0 stores none [1000]",
            integer_into(arguments.server.api.max_stored_responses, 0, 1 << 20)},
           {"--max-response-store", "MB", "Of those, for each key [64]",
            megabytes_into(arguments.server.api.max_stored_bytes)},
           {"--max-upload", "MB", "Of a recording [512]", megabytes_into(http.max_upload)},
           {"--max-total-upload", "MB", "Of all the bodies and recordings held at once; more get 503 [2048]",
            megabytes_into(http.max_total_upload)},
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
  return {served_model_flags(arguments),    own_flags(arguments),     running_flags(arguments),
          sampling_flags(arguments.shared), network_flags(arguments), limit_flags(arguments)};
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

// The models that the flags name come first, and then a default for each role that has none.
std::vector<ModelSpec> served_models(const Arguments& arguments) {
  std::vector<ModelSpec> models = arguments.runtime.models;
  for (const ModelRole role : kServedRoles) {
    if (std::ranges::count(models, role, &ModelSpec::role) == 0) models.push_back(default_served_model(role));
  }
  std::size_t place = 0;
  for (ModelSpec& model : models) {
    ModelSpec spec = arguments.shared;
    std::tie(spec.role, spec.name, spec.alias) = std::tie(model.role, model.name, model.alias);
    if (spec.role != ModelRole::language) {
      spec.sampling.clear();
    } else if (const auto own = arguments.own.find(place++); own != arguments.own.end()) {
      bind_options(spec, kLanguageModelFields).apply(own->second);
    }
    model = std::move(spec);
  }
  return models;
}

RuntimeOptions runtime_options(const Arguments& arguments, Ring* ring, const std::atomic<bool>& is_stopping) {
  RuntimeOptions options = arguments.runtime;
  options.models = served_models(arguments);
  options.loading = load_context(ring);
  // Requests download on their own threads, and a server that is stopping must not wait for gigabytes.
  options.loading.hub.on_wait = [&is_stopping] { require(!is_stopping, "the server is stopping"); };
  options.scheduler.parallel = arguments.shared.parallel;
  if (options.cache.budget == 0) options.cache.budget = free_host_memory() / 5 * 4;

  // What the operator names is fetched now, so that a mistake shows at once. A default waits for its first request.
  std::ranges::for_each(options.models, check_spec);
  device_for(arguments.shared, options.loading);
  for (const ModelSpec& model : arguments.runtime.models) locate(model, options.loading.hub);
  for (const ModelSpec& model : options.models) locate_companions(model, options.loading.hub);
  return options;
}

void log_request(const server::FinishedRequest& request) {
  if (request.status < 400 && (request.route == "/health" || request.route == "/metrics")) return;
  print_note(fmt::format("{} {} {} {:.3f} s\n", request.method.empty() ? "-" : request.method,
                         request.route.empty() ? "-" : request.route, request.status, request.seconds));
}

bool is_loopback(std::string_view host) { return host.starts_with("127.") || host == "::1" || host == "localhost"; }

int run_server(Arguments& arguments, Ring* ring) {
  const server::HttpOptions& http = arguments.server.http;
  require_usage(http.certificate.empty() == http.private_key.empty(), "--tls-cert and --tls-key go together");
  const bool is_local = !http.socket.empty() || is_loopback(http.host);
  if (!is_local && http.access.keys.empty()) print_warning("anyone who reaches this machine can use it; see --api-key");
  if (const server::wyoming::Address& wyoming = arguments.server.wyoming; wyoming.port && !is_loopback(wyoming.host))
    print_warning("anyone who reaches this machine can use it through Wyoming, which has no keys");
  if (!arguments.quiet) arguments.server.log = log_request;
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets that may have closed.

  std::atomic<bool> is_stopping = false;
  SignalSafeSemaphore must_stop;
  arguments.runtime.on_device_lost = [&must_stop] { must_stop.release(); };
  Runtime runtime(runtime_options(arguments, ring, is_stopping));
  for (const ModelSpec& model : runtime.catalog().models()) {
    if (arguments.preload && &model == &runtime.catalog().choose(model.role, "")) runtime.load(model);
  }
  // Held, so that it is never dropped.
  const auto split_model = ring != nullptr ? runtime.language_model() : nullptr;

  const InterruptScope scope([&must_stop] { must_stop.release(); });
  server::Server server(runtime, arguments.server);
  print_result(fmt::format("Listening on {}\n", server.url()));
  if (!server.wyoming_url().empty()) print_result(fmt::format("Wyoming on {}\n", server.wyoming_url()));
  must_stop.acquire();
  is_stopping = true;
  const bool is_drained = server.drain(arguments.drain_time);
  const std::optional<std::string> loss = runtime.device_loss();
  if (loss) print_error(*loss);
  if (is_drained) return loss ? kFailure : kSuccess;  // A failure has a supervisor start the server again.
  print_error("stopped while a model was still loading");
  std::_Exit(kFailure);  // Destroying the server would wait for it.
}

// They follow the models that the flags name, whose names they do not take.
void add_ollamas_models(std::vector<ModelSpec>& models) {
  const std::vector<ModelSpec> found = models_of_ollama(hub_settings());
  if (found.empty()) print_warning("found no model that Ollama has downloaded; see OLLAMA_MODELS");
  for (const ModelSpec& model : found) {
    const auto has_name = [&](const ModelSpec& other) {
      return (other.alias.empty() ? other.name : other.alias) == model.alias;
    };
    if (std::ranges::none_of(models, has_name)) models.push_back(model);
  }
}

int serve(Arguments& arguments) {
  for (const FlagGroup& group : all_flags(arguments)) {
    for (const Flag& flag : group.flags) {
      if (!arguments.given_flags.contains(flag.names)) read_environment(flag);
    }
  }
  if (arguments.with_ollamas_models) add_ollamas_models(arguments.runtime.models);
  const std::vector<ModelSpec> models = served_models(arguments);
  return run_on_ranks(*std::ranges::find(models, ModelRole::language, &ModelSpec::role), [&](Ring* ring) {
    require_usage(!ring || std::ranges::count(models, ModelRole::language, &ModelSpec::role) == 1,
                  "under mpirun, expected at most one --llm");
    return run_server(arguments, ring);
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
