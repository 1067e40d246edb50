// What llama-server tells of a running model: its properties, its slots, its adapters and its metrics.
#include <algorithm>

#include "formats/client_json.h"
#include "runtime/loaded_models.h"
#include "runtime/ollama_spec.h"
#include "server/api_error.h"
#include "server/llama/routes.h"
#include "server/llama/state.h"
#include "server/llama/wording.h"
#include "server/responses.h"
#include "server/routes/answer.h"

namespace myna::server::llama {
namespace {

std::string asked_name(const Request& request) {
  const auto name = request.query.find("model");
  return name != request.query.end() ? name->second : "";
}

Json router_props(const RuntimeOptions& runtime) {
  return {{"role", "router"},
          {"max_instances", runtime.cache.max_models},
          {"models_autoload", runtime.loads_on_demand},
          {"model_alias", "llama-server"},
          {"model_path", "none"},
          {"default_generation_settings", {{"params", nullptr}, {"n_ctx", 0}}},
          {"build_info", kBuild}};
}

// Only for the text's owner, since even a prompt's length says something of it.
void describe_text(const RunningText& text, Json& slot) {
  const GenerationUsage& usage = text.usage;
  const int most = text.options->max_tokens, left = most == rule::kUnlimited ? -1 : most - usage.generated_tokens;
  slot["id_task"] = text.id;
  slot["params"] = generation_settings(*text.options);
  slot["n_prompt_tokens"] = usage.prompt_tokens;
  slot["n_prompt_tokens_processed"] = usage.read_tokens - usage.cached_tokens;
  slot["n_prompt_tokens_cache"] = usage.cached_tokens;
  slot["next_token"].push_back({{"has_next_token", true}, {"n_remain", left}, {"n_decoded", usage.generated_tokens}});
}

std::string metric(std::string_view name, std::string_view help, double value) {
  const bool counts = name.ends_with("_total") || name.ends_with("_max");
  return fmt::format("# HELP llamacpp:{0} {1}\n# TYPE llamacpp:{0} {2}\nllamacpp:{0} {3}\n", name, help,
                     counts ? "counter" : "gauge", value);
}

// A model of Ollama's brings its own.
ModelSpec with_all_adapters(const Api& api, const Request& request) {
  return with_ollama_layers(choose_text_model(api, asked_name(request)), api.runtime.options().loading.hub);
}

}  // namespace

Response describe(const Api& api, const Request& request) {
  const auto& options = api.options.llama_server;
  const std::string name = asked_name(request);
  if (options && options->is_router && name.empty()) return json_response(router_props(api.runtime.options()));
  const ModelSpec& model = choose_text_model(api, name);
  Json props = api.llama.facts(api, model).props;
  props.update({{"endpoint_slots", !options || options->has_slots},
                {"endpoint_props", false},
                {"endpoint_metrics", !options || options->has_metrics},
                {"build_info", kBuild},
                {"is_sleeping", !api.runtime.is_loaded(model)}});
  return json_response(props);
}

// Myna has no slots, so the running texts are numbered as they come.
Response list_slots(const Api& api, const Request& request) {
  const ModelSpec& model = choose_text_model(api, asked_name(request));
  const int context = api.llama.facts(api, model).context;
  const auto loaded = std::dynamic_pointer_cast<LoadedLanguageModel>(api.runtime.peek(model));
  const std::vector<RunningText> texts = loaded ? loaded->running_texts.list() : std::vector<RunningText>();
  if (request.query.contains("fail_on_no_slot") && std::ssize(texts) >= model.parallel)
    throw ApiError(503, "no slot available");
  Json slots = Json::array();
  for (int id = 0; id < model.parallel; ++id) {
    const bool is_busy = id < std::ssize(texts);
    slots.push_back({{"id", id}, {"n_ctx", context}, {"speculative", model.speculation}, {"is_processing", is_busy}});
    if (is_busy && texts[id].options->owner == request.owner) describe_text(texts[id], slots.back());
  }
  return json_response(slots);
}

Response list_adapters(const Api& api, const Request& request) {
  const ModelSpec model = with_all_adapters(api, request);
  const std::vector<float> scales = api.llama.adapter_scales(api, request.owner, model);
  Json adapters = Json::array();
  for (std::size_t id = 0; id < model.adapters.size(); ++id) {
    adapters.push_back({{"id", id},
                        {"path", usual_name(model.adapters[id].name)},
                        {"scale", scales.empty() ? model.adapters[id].scale : scales[id]}});
  }
  return json_response(adapters);
}

Response scale_adapters(const Api& api, const Request& request) {
  const ModelSpec model = with_all_adapters(api, request);
  const Json body = parse_client_json(request.body);
  require(body.is_array(), "expected an array of adapters, each with an id and a scale");
  api.llama.set_adapter_scales(request.owner, model, read_adapter_scales(Field(body, "adapters"), model));
  return json_response({{"success", true}});
}

Response report_metrics(const Api& api, const Request& /*request*/) {
  const Metrics& totals = api.metrics;
  const SchedulerCounts jobs = api.runtime.scheduler().counts();
  const Work read{totals.prompt_tokens - totals.cached_tokens + totals.embedded_tokens, totals.prompt_seconds};
  const Work generated{totals.generated_tokens, totals.generation_seconds};
  const auto steps = static_cast<double>(jobs.batch_steps);
  const std::string text =
      metric("prompt_tokens_total", "Tokens of prompts that were computed.", read.tokens) +
      metric("prompt_tokens_cached_total", "Tokens of prompts that were already computed.", totals.cached_tokens) +
      metric("prompt_seconds_total", "Time to the first tokens of texts.", read.seconds) +
      metric("tokens_predicted_total", "Tokens of finished texts.", generated.tokens) +
      metric("tokens_predicted_seconds_total", "Time from their first tokens to their last.", generated.seconds) +
      metric("n_decode_total", "Steps of batches.", steps) +
      metric("n_tokens_max", "Tokens of the longest text with its prompt.", totals.longest_text) +
      metric("spec_decode_num_draft_tokens_total", "Tokens that were drafted.", totals.drafted_tokens) +
      metric("spec_decode_num_accepted_tokens_total", "Those of them that were right.", totals.accepted_tokens) +
      metric("spec_decode_num_drafts_total", "Drafts that were verified.", totals.drafts) +
      metric("prompt_tokens_seconds", "Tokens a second since the last scrape.", api.llama.recent_rate("read", read)) +
      metric("predicted_tokens_seconds", "Tokens a second since the last scrape.",
             api.llama.recent_rate("generated", generated)) +
      metric("requests_processing", "Jobs that the scheduler steps.", jobs.running) +
      metric("requests_deferred", "Jobs in the queue.", jobs.waiting) +
      metric("n_busy_slots_per_decode", "Texts in a step, on average.", steps > 0 ? totals.passes / steps : 0);
  return {.content_type = "text/plain; version=0.0.4",
          .headers = {{"Process-Start-Time-Unix", std::to_string(totals.start_time)}},
          .body = text};
}

}  // namespace myna::server::llama
