#include "cli/llama_server/arguments.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "cli/text_files.h"
#include "core/ascii.h"
#include "formats/client_json.h"
#include "runtime/jobs/generation.h"
#include "text/sampling/sampling_options.h"

namespace myna::cli::llama_server {
namespace {

using Json = nlohmann::ordered_json;

// Gives the flag what `translate` makes of its value.
Flag translated(Flag flag, std::function<std::string(const std::string&)> translate) {
  flag.set = [set = flag.set, translate = std::move(translate)](const std::string& text) { set(translate(text)); };
  return flag;
}

// A flag for which -1 means the default.
Flag or_minus_one(Flag flag) {
  flag.set = [set = flag.set](const std::string& text) {
    if (text != "-1") set(text);
  };
  return flag;
}

Flag for_each_item(Flag flag) {
  flag.set = [set = flag.set](const std::string& text) { std::ranges::for_each(split(text, ','), set); };
  return flag;
}

Setter items_into(std::set<std::string>& target) {
  return [&target](const std::string& text) {
    for (const std::string& item : split(text, ',')) {
      if (!trim(item).empty()) target.emplace(trim(item));
    }
  };
}

template <class Target, class Value>
Setter assign(Target& target, Value value) {
  return [&target, value](const std::string&) { target = value; };
}

std::string unescaped(const std::string& text) {
  constexpr std::string_view kLetters = "nrt'\"\\", kMeanings = "\n\r\t'\"\\";
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t escape = text[i] == '\\' ? kLetters.find(text[i + 1]) : std::string_view::npos;
    plain += escape == std::string_view::npos ? text[i] : kMeanings[escape];
    if (escape != std::string_view::npos) ++i;
  }
  return plain;
}

// Myna's smallest cache has 8 bits, so that stands for llama.cpp's smaller ones.
std::string cache_type(const std::string& type) {
  if (type.starts_with('q') || type.starts_with("iq")) return "int8";
  return type == "bf16" ? "f16" : type;
}

std::string device(const std::string& name) {
  if (name == "none") return "cpu";
  if (name.starts_with("Vulkan")) return "vulkan:" + name.substr(6);
  return name.starts_with("CUDA") ? "cuda:" + name.substr(4) : name;
}

FlagGroup model_flags(ModelArguments& model) {
  ModelSpec& spec = model.spec;
  const Options options = bind_options(spec, kLanguageModelFields) + device_options(spec);
  const auto set_layers = [&spec](const std::string& text) {
    spec.gpu_layers.reset();
    if (text == "auto" || text == "all" || text.starts_with('-')) return;
    spec.gpu_layers = parse_value(rule::Range{0, rule::kUnlimited}, text);
  };
  const auto set_pooling = [&model](const std::string& text) {
    model.reranks |= text == "rank";
    if (text != "rank") model.spec.recipe.pooling = parse_value(rule::Choice<Pooling>{kPoolingNames}, text);
  };
  const auto add_adapter = [&spec](const std::string& file) { spec.adapters.push_back({file}); };
  const auto add_control_vector = [&spec](const std::string& file) { spec.control_vectors.push_back({file}); };
  const auto set_control_layers = [&spec](const std::string& text) {
    constexpr rule::Range kLayer{-1, rule::kUnlimited};  // Up to 0, llama-server takes it as no limit.
    const std::vector<std::string> ends = split(text, ' ');
    require_usage(ends.size() == 2, "expected the first layer and the last");
    const int last = parse_value(kLayer, ends[1]);
    spec.control_layers = {std::max(0, parse_value(kLayer, ends[0])), last > 0 ? last : rule::kUnlimited};
  };
  const auto add_scaled = [&spec](const std::string& text) {
    spec.adapters.push_back(parse_value(
        rule::Custom<NamedAdapter>{.type = OptionType::text, .expected = "FILE:SCALE", .parse = parse_adapter}, text));
  };
  return {
      "Model",
      {{"-m,--model", "FNAME", "A GGUF file or a Hugging Face folder", name_into(spec.name)},
       {"-hf,-hfr,--hf-repo", "REPO[:QUANT]", "Download it from there", name_into(model.repository)},
       {"-hff,--hf-file", "FILE", "That repository's file", name_into(model.repository_file)},
       {"-a,--alias", "NAME[,...]", "What clients call it", items_into(model.extras.aliases)},
       {"--tags", "TAG[,...]", "Listed with it", items_into(model.extras.tags)},
       {"-c,--ctx-size", "N", "Tokens for all slots together; 0 is the model's limit for each",
        integer_into(model.context, 0)},
       or_minus_one(
           {"-np,--parallel", "N", "Slots [8, which share the context]", parse_into(model.slots, rule::Range{1, 256})}),
       {"-kvu,--kv-unified", "", "Any slot may take the whole context", assign(model.shares_context, true)},
       {"-no-kvu,--no-kv-unified", "", "Each slot has its share of it", assign(model.shares_context, false)},
       {"--kv-unified-per-slot", "N", "The most tokens in a slot", integer_into(model.context_per_slot, 0)},
       or_minus_one(flag_for(options.at("threads"), "-t,--threads")),
       {"-ngl,--gpu-layers,--n-gpu-layers", "N", "Layers on the GPU, if there is one [as many as fit]", set_layers},
       translated({"-dev,--device", "DEVICE", "none or CUDA0, CUDA1 and so on", options.at("device").set}, device),
       translated({"-ctk,--cache-type-k", "TYPE", "Of the whole KV cache", options.at("cache_type").set}, cache_type),
       for_each_item({"--lora", "FNAME[,...]", "LoRA adapters", add_adapter}),
       for_each_item({"--lora-scaled", "FNAME:SCALE[,...]", "The same, with scales", add_scaled}),
       {"--lora-init-without-apply", "", "Their scales start at 0", turn_off(model.applies_adapters)},
       for_each_item({"--control-vector", "FNAME[,...]", "Directions that steer the model", add_control_vector}),
       for_each_item(
           {"--control-vector-scaled", "FNAME:SCALE[,...]", "The same, with scales", options.at("control_vector").set}),
       {"--control-vector-layer-range", "START END", "The only layers that they steer", set_control_layers},
       flag_for(options.at("draft_model"), "-md,--model-draft,--spec-draft-model"),
       flag_for(options.at("draft_model"), "-hfd,-hfrd,--hf-repo-draft,--spec-draft-hf"),
       {"--embedding,--embeddings", "", "It is an embedding model", turn_on(model.embeds)},
       {"--rerank,--reranking", "", "It is a reranker", turn_on(model.reranks)},
       {"--pooling", "none|mean|cls|last|rank", "In place of an embedding model's own", set_pooling},
       {"--embd-normalize", "N", "-1 none, 0 to 16 bits, or that norm [2]",
        integer_into(model.extras.embedding_norm, -1)}}};
}

FlagGroup chat_flags(ModelArguments& model) {
  ChatRequest& chat = model.extras.defaults;
  const Options options = answer_options(chat) + bind_options(chat, kChatFields);
  const Option jinja = bind_options(model.spec, kLanguageModelFields).at("template");
  const auto set_reasoning = [&chat](const std::string& text) {
    chat.thinking = text == "auto" ? std::nullopt : std::optional(parse_value(rule::Switch(), text));
  };
  const auto add_variables = [&chat](const std::string& text) {
    const Json variables = parse_client_json(text);
    require_usage(variables.is_object(), "expected a JSON object");
    chat.variables.update(variables);
    if (variables.contains("enable_thinking")) chat.thinking = variables["enable_thinking"] == true;
  };
  const auto set_effort = [&chat](const std::string& text) {
    if (text != "default") chat.variables["reasoning_effort"] = text;
  };
  return {
      "Answers",
      {or_minus_one(flag_for(options.at("max_tokens"), "-n,--predict,--n-predict")),
       translated(flag_for(options.at("stop"), "-r,--reverse-prompt"), unescaped),
       {"--ignore-eos", "", "Go on past the end", turn_on(chat.generation.ignore_end)},
       {"--cache-prompt", "", "Reuse the starts of earlier prompts [on]", turn_on(chat.generation.reuse_prefix)},
       {"--no-cache-prompt", "", "", turn_off(chat.generation.reuse_prefix)},
       {"--grammar", "GBNF", "Allow only its sentences", options.at("grammar").set},
       flag_for(options.at("grammar"), "--grammar-file"),
       {"-j,--json-schema", "SCHEMA", "Allow only JSON that is valid under it", options.at("schema").set},
       flag_for(options.at("schema"), "-jf,--json-schema-file"),
       translated(
           {"--chat-template", "JINJA|NAME", "In place of the model's own", jinja.set},
           [](const std::string& text) { return text.find('{') == std::string::npos ? named_template(text) : text; }),
       flag_for(jinja, "--chat-template-file"),
       {"--chat-template-kwargs", "JSON", "Variables for the template", add_variables},
       {"-rea,--reasoning", "on|off|auto", "Whether a model that can reason does so", set_reasoning},
       {"--reasoning-effort", "LEVEL", "For the template", set_effort},
       or_minus_one(flag_for(options.at("reasoning_budget"))),
       flag_for(options.at("reasoning_format")),
       {"--spm-infill", "", "/infill puts the suffix before the prefix", turn_on(model.extras.infills_suffix_first)},
       {"--prefill-assistant", "", "Continue a last message of the assistant's [on]",
        assign(chat.continue_final_message, std::nullopt)},
       {"--no-prefill-assistant", "", "", assign(chat.continue_final_message, false)}}};
}

FlagGroup sampler_flags(ModelSpec& spec) {
  const Options options = sampling_options(spec);
  const auto flag = [&options](const char* option, const char* names = "") {
    return flag_for(options.at(option), names);
  };
  const auto with_commas = [](std::string names) {
    std::ranges::replace(names, ';', ',');
    return names;
  };
  const auto letters_apart = [](const std::string& letters) {
    std::string names;
    for (const char letter : letters) names += {letter, ','};
    return names;
  };
  const auto with_equals = [](std::string bias) {  // 15043+1 and 15043-1
    const std::size_t sign = std::min(bias.find_first_of("+-"), bias.size());
    return bias.replace(sign, bias[sign] == '+' ? 1 : 0, "=");
  };
  FlagGroup group(
      "Sampling",
      {or_minus_one(flag("seed", "-s,--seed")), flag("temperature", "--temp,--temperature"),
       translated(flag("top_k"), [](const std::string& text) { return text == "-1" ? "0" : text; }),
       flag("top_n_sigma", "--top-nsigma,--top-n-sigma"), flag("typical_p", "--typical,--typical-p"),
       flag("penalty_window", "--repeat-last-n"), flag("repetition_penalty", "--repeat-penalty"),
       flag("dry_window", "--dry-penalty-last-n"),
       translated(flag("dry_breaker", "--dry-sequence-breaker"),
                  [](const std::string& text) { return text == "none" ? "" : unescaped(text); }),
       flag("dynatemp_exponent", "--dynatemp-exp"), flag("mirostat_eta", "--mirostat-lr"),
       flag("mirostat_tau", "--mirostat-ent"),
       translated({"--samplers", "RULE[;...]", "The rules to apply, in order", options.at("samplers").set},
                  with_commas),
       translated({"--sampler-seq,--sampling-seq", "LETTERS", "The same [edskypmxt]", options.at("samplers").set},
                  letters_apart),
       translated({"-l,--logit-bias", "ID(+|-)BIAS", "Added to a token's logit", options.at("logit_bias").set},
                  with_equals)},
      options.only({"top_p", "min_p", "xtc_probability", "xtc_threshold", "presence_penalty", "frequency_penalty",
                    "dry_multiplier", "dry_base", "dry_allowed_length", "adaptive_target", "adaptive_decay",
                    "dynatemp_range", "mirostat"}));
  return group;
}

FlagGroup network_flags(Serving& serving) {
  server::HttpOptions& http = serving.server.http;
  const auto set_host = [&http](const std::string& text) {
    require_usage(text.find(',') == std::string::npos, "Myna listens on one address; :: stands for all");
    text.ends_with(".sock") ? name_into(http.socket)(text) : name_into(http.host)(text);
  };
  const auto read_keys = [&keys = http.access.keys](const std::string& file) {
    const std::size_t before = keys.size();
    for (const std::string& line : split(read_text(file), '\n')) {
      if (!trim(line).empty() && !line.starts_with('#')) keys.emplace_back(trim(line));
    }
    require_usage(keys.size() > before, "expected a key in {}, found none", file);
  };
  return {
      "Network",
      {{"--host", "HOST", "An address, or a Unix socket whose name ends in .sock [127.0.0.1]", set_host},
       {"--port", "PORT", "0 takes any that is free [8080]", integer_into(http.port, 0, 65535)},
       {"--api-key", "KEY[,...]", "Demand one of these keys", list_into(http.access.keys)},
       {"--api-key-file", "FNAME", "The same, with one on each line", read_keys},
       {"--ssl-cert-file", "FNAME", "Speak TLS, with this PEM certificate", name_into(http.certificate)},
       {"--ssl-key-file", "FNAME", "Its private key", name_into(http.private_key)},
       {"--cors-origins", "URL[,...]", "Let pages from there use the server [* with a key, and otherwise localhost]",
        list_into(http.access.origins)},
       {"--allow-host", "NAME[,...]", "Myna's own: without a key, answer to this name too",
        list_into(http.access.hosts)},
       {"-to,--timeout", "SECONDS", "For any wait on a client [30]", duration_into(http.client_timeout, 0.1)},
       translated({"--sse-ping-interval", "SECONDS", "The longest silence in a stream [10]",
                   duration_into(serving.server.api.keep_alive, 0.01)},
                  [](const std::string& text) { return text == "-1" ? fmt::to_string(kYear) : text; })}};
}

FlagGroup server_flags(Arguments& arguments) {
  RuntimeOptions& runtime = arguments.serving.runtime;
  server::llama::Options& options = arguments.options;
  return {"Server",
          {{"--models-dir", "PATH", "Without a model: serve those of this folder [those in the cache]",
            name_into(arguments.models_folder)},
           {"--models-preset", "PATH", "Serve the models of this INI file, each with its own flags",
            name_into(arguments.presets)},
           {"--models-max", "N", "Language models to keep loaded; 0 is no limit [4]",
            integer_into(runtime.cache.max_models, 0)},
           {"--models-autoload", "", "A request loads its model [on]", turn_on(runtime.loads_on_demand)},
           {"--no-models-autoload", "", "", turn_off(runtime.loads_on_demand)},
           or_minus_one({"--sleep-idle-seconds", "SECONDS", "Drop a model unused for this long",
                         duration_into(runtime.cache.idle_time, 0)}),
           {"--offline", "", "Download nothing", turn_on(runtime.loading.hub.offline)},
           {"-hft,--hf-token", "TOKEN", "For Hugging Face [$HF_TOKEN]", name_into(runtime.loading.hub.token)},
           {"--metrics", "", "Serve /metrics", turn_on(options.has_metrics)},
           {"--slots", "", "Serve /slots [on]", turn_on(options.has_slots)},
           {"--no-slots", "", "", turn_off(options.has_slots)},
           {"--slot-save-path", "PATH", "Let clients save and restore states in this folder",
            name_into(arguments.state_folder)},
           {"--ui,--webui", "", "Serve Myna's web page [on]", turn_on(options.has_page)},
           {"--no-ui,--no-webui", "", "", turn_off(options.has_page)},
           {"-v,--verbose,--log-verbose", "", "Add __verbose to answers", turn_on(options.is_verbose)},
           {"--log-disable", "", "Print no line for each request", turn_on(arguments.serving.quiet)},
           {"-h,--help,--usage", "", "", turn_on(arguments.help)},
           {"--version", "", "", turn_on(arguments.version)}}};
}

// Each list is of flags with spaces between.
FlagGroup alike(std::string title, std::string_view switches, std::string_view with_values, const Setter& set) {
  FlagGroup group(std::move(title), std::vector<Flag>());
  for (const std::string& names : split(switches, ' ')) group.flags.push_back({names, "", "", set});
  for (const std::string& names : split(with_values, ' ')) group.flags.push_back({names, "VALUE", "", set});
  return group;
}

FlagGroup ignored_flags() {
  return alike(
      "Accepted, with no effect",
      "--jinja --no-jinja -cb,--cont-batching -nocb,--no-cont-batching --mlock --mmap --no-mmap --swa-full --perf "
      "--no-perf -e,--escape -kvo,--kv-offload -nkvo,--no-kv-offload --repack -nr,--no-repack --no-host "
      "-cmoe,--cpu-moe --check-tensors --op-offload --no-op-offload --warmup --no-warmup -bs,--backend-sampling "
      "--cache-idle-slots "
      "--no-cache-idle-slots --no-context-shift --mmproj-auto --no-mmproj,--no-mmproj-auto --mmproj-offload "
      "--no-mmproj-offload --cors-credentials --props --spec-default --no-skip-chat-parsing --log-prefix "
      "--no-log-prefix --log-timestamps --no-log-timestamps --no-ui-mcp-proxy,--no-webui-mcp-proxy -no-ag,--no-agent "
      "--spec-draft-backend-sampling --no-spec-draft-backend-sampling -cmoed,--cpu-moe-draft,--spec-draft-cpu-moe",
      "-b,--batch-size -ub,--ubatch-size -fa,--flash-attn -tb,--threads-batch --threads-http -C,--cpu-mask "
      "-Cr,--cpu-range -Cb,--cpu-mask-batch -Crb,--cpu-range-batch --cpu-strict --cpu-strict-batch --prio --prio-batch "
      "--poll --poll-batch --numa -lm,--load-mode -lzm,--lazy-mode -ctv,--cache-type-v -dt,--defrag-thold --keep "
      "-ot,--override-tensor -ncmoe,--n-cpu-moe -ncffn,--n-cpu-ffn -sm,--split-mode -ts,--tensor-split -mg,--main-gpu "
      "-fit,--fit -fitt,--fit-target -fitc,--fit-ctx -cram,--cache-ram --cache-reuse -sps,--slot-prompt-similarity "
      "-ctxcp,--ctx-checkpoints,--swa-checkpoints -cms,--checkpoint-min-step --media-path "
      "--cors-methods --cors-headers --ui-config,--webui-config --ui-config-file,--webui-config-file --log-file "
      "--log-colors -lv,--verbosity,--log-verbosity -lcs,--lookup-cache-static -lcd,--lookup-cache-dynamic --spec-type "
      "--spec-draft-n-max,--draft,--draft-n,--draft-max --spec-draft-n-min,--draft-min,--draft-n-min "
      "--spec-draft-p-min,--draft-p-min --spec-draft-p-split,--draft-p-split -td,--threads-draft,--spec-draft-threads "
      "-tbd,--threads-batch-draft,--spec-draft-threads-batch -devd,--device-draft,--spec-draft-device "
      "-ngld,--gpu-layers-draft,--n-gpu-layers-draft,--spec-draft-ngl -ctkd,--cache-type-k-draft,--spec-draft-type-k "
      "-ctvd,--cache-type-v-draft,--spec-draft-type-v -otd,--override-tensor-draft,--spec-draft-override-tensor "
      "-ncmoed,--n-cpu-moe-draft,--spec-draft-n-cpu-moe --spec-ngram-mod-n-min --spec-ngram-mod-n-max "
      "--spec-ngram-mod-n-match --spec-ngram-simple-size-n --spec-ngram-simple-size-m --spec-ngram-simple-min-hits",
      [](const std::string&) {});
}

FlagGroup refused_flags() {
  return alike(
      "Refused",
      "--context-shift -sp,--special --no-escape --skip-chat-parsing --reasoning-preserve --no-reasoning-preserve "
      "--reuse-port --no-cors-credentials --ui-mcp-proxy,--webui-mcp-proxy -ag,--agent",
      "--rope-scaling --rope-scale --rope-freq-base --rope-freq-scale --yarn-orig-ctx --yarn-ext-factor "
      "--yarn-attn-factor --yarn-beta-slow --yarn-beta-fast --override-kv "
      "--reasoning-budget-message --spec-synth-len --spec-synth-rates -mm,--mmproj "
      "-mmu,--mmproj-url -mu,--model-url -dr,--docker-repo --rpc --api-prefix --path --tools --tools-runtime "
      "--mcp-servers-config --mcp-servers-json",
      [](const std::string&) {
        throw UsageError("Myna does not support this, and it would change what the server does");
      });
}

}  // namespace

std::vector<FlagGroup> preset_flags(ModelArguments& model) {
  return {model_flags(model), chat_flags(model), sampler_flags(model.spec), ignored_flags(), refused_flags()};
}

std::vector<FlagGroup> all_flags(Arguments& arguments) {
  return {model_flags(arguments.model),
          chat_flags(arguments.model),
          sampler_flags(arguments.model.spec),
          network_flags(arguments.serving),
          server_flags(arguments),
          ignored_flags(),
          refused_flags()};
}

}  // namespace myna::cli::llama_server
