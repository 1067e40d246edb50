#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "cli/commands.h"
#include "cli/serving.h"
#include "cli/terminal.h"
#include "runtime/model_folder.h"

namespace myna::cli {
namespace {

constexpr int kMostMegabytes = 1 << 30;

struct Arguments : Serving {
  Arguments() { runtime.cache.idle_time = std::chrono::minutes(15); }

  ModelSpec shared;  // What the flags say of every model, or of every language model.
  std::map<std::size_t, std::vector<OptionSetting>>
      own;  // What they say of one language model alone, by its place among those.
  bool with_ollamas_models = false;
  std::filesystem::path models_folder;
  std::set<std::string> given_flags;
};

Setter megabytes_into(std::size_t& target) {
  return [&target](const std::string& text) {
    target = static_cast<std::size_t>(parse_value(rule::Range{1, kMostMegabytes}, text)) << 20;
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
       {"--openai-tokenizer", "FILE",
        "A tokenizer.json with the ids that OpenAI's clients send to be embedded [Granite 4's]",
        name_into(arguments.runtime.openai_tokenizer)},
       {"--models-dir", "FOLDER", "Also serve the language models, embedders and rerankers in it",
        name_into(arguments.models_folder)},
       {"--ollama", "", "Also serve every model that Ollama has downloaded", turn_on(arguments.with_ollamas_models)}}};
}

// These suit only one model, so each goes with the --llm before it, or else with the first.
const Options::Names kOwnOptions{"lora", "control_vector", "control_layers", "draft_model", "template"};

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
           {"--models-max", "N", "Language models to keep loaded; one more waits for a place [no limit]",
            integer_into(runtime.cache.max_models, 0)},
           {"--memory-budget", "MB", "Drop unused models above this [80% of what is free]",
            megabytes_into(runtime.cache.budget)}},
          bind_options(arguments.shared, kLanguageModelFields).without(kOwnOptions) + device_options(arguments.shared) +
              bind_options(arguments.shared, std::tuple_cat(kTranscriptionModelFields, kSpeakerModelFields)) +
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

// The models that the flags name come first, then those of the folder, and then a default for each role that has none.
std::vector<ModelSpec> served_models(const Arguments& arguments) {
  std::vector<ModelSpec> models = arguments.runtime.models;
  if (!arguments.models_folder.empty()) {
    std::ranges::copy(models_in_folder(arguments.models_folder, arguments.runtime.loading.hub),
                      std::back_inserter(models));
  }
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
  arguments.runtime.loading = load_context();
  Serving serving = arguments;
  serving.runtime.models = served_models(arguments);
  serving.runtime.scheduler.parallel = arguments.shared.parallel;
  return run_server(std::move(serving), arguments.runtime.models);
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
