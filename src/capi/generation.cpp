#include "runtime/jobs/generation.h"

#include <cmath>
#include <limits>
#include <utility>

#include "capi/job.h"
#include "capi/model.h"
#include "formats/client_json.h"
#include "llm/chat/prompt.h"
#include "text/schema/json_schema.h"

namespace myna::capi {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kRecommended = std::numeric_limits<double>::quiet_NaN();
constexpr myna_generate_options kDefaults{.thinking = -1,
                                          .reasoning_budget = -1,
                                          .top_k = -1,
                                          .temperature = kRecommended,
                                          .top_p = kRecommended,
                                          .min_p = kRecommended,
                                          .repetition_penalty = kRecommended,
                                          .presence_penalty = kRecommended,
                                          .frequency_penalty = kRecommended,
                                          .seed = -1};

class Writing final : public TaskJob<GenerationUpdate> {
 public:
  Writing(const myna_model& model, std::shared_ptr<LoadedLanguageModel> loaded, ChatPrompt prompt, bool is_chat)
      : TaskJob(nullptr, model.scheduler, start_generation(*model.scheduler, std::move(loaded), {std::move(prompt)})),
        is_chat_(is_chat) {}

 private:
  void receive(GenerationUpdate update) override {
    Reply& reply = update.delta.reply;
    if (!reply.reasoning.empty()) emit({.type = MYNA_EVENT_REASONING, .text = std::move(reply.reasoning)});
    if (!reply.content.empty()) emit({.type = MYNA_EVENT_TEXT, .text = std::move(reply.content)});
    info_.prompt_tokens = update.usage.prompt_tokens;
    info_.cached_tokens = update.usage.cached_tokens;
    info_.generated_tokens = update.usage.generated_tokens;
    info_.finish_reason = update.finish_reason;
    if (is_chat_ && !update.finish_reason.empty()) {
      info_.message = update.message.dump(-1, ' ', false, Json::error_handler_t::replace);
    }
  }

  bool is_chat_;
};

// Null for no text.
Json read_json(const char* text, std::string_view name) {
  if (text == nullptr || *text == '\0') return {};
  try {
    return parse_client_json(text);
  } catch (const Error& error) {
    throw Failure(MYNA_ERROR_ARGUMENT, fmt::format("{}: {}", name, error.what()));
  }
}

SamplingOptions read_sampling(const myna_generate_options& options, SamplingOptions sampling) {
  const auto take = [](float& setting, double given) {
    if (!std::isnan(given)) setting = static_cast<float>(given);
  };
  take(sampling.temperature, options.temperature);
  take(sampling.top_p, options.top_p);
  take(sampling.min_p, options.min_p);
  take(sampling.repetition_penalty, options.repetition_penalty);
  take(sampling.presence_penalty, options.presence_penalty);
  take(sampling.frequency_penalty, options.frequency_penalty);
  if (sampling.presence_penalty != 0 || sampling.frequency_penalty != 0) {
    sampling.penalty_window = SamplingOptions::kWholeText;  // They are OpenAI's, which count all the output.
  }
  if (options.top_k >= 0) sampling.top_k = options.top_k;
  if (options.seed >= 0) sampling.seed = options.seed;
  blaming(MYNA_ERROR_ARGUMENT, [&] { sampling.validate(); });
  return sampling;
}

// What a chat and a completion share.
ChatRequest read_request(const myna_generate_options& options, const LanguageModel& model) {
  ChatRequest request;
  request.schema = read_json(options.schema, "the schema");
  request.grammar = optional_text(options.grammar, "a grammar");
  require_argument(request.schema.is_null() || request.grammar.empty(), "expected a schema or a grammar, found both");
  GenerationOptions& generation = request.generation;
  generation.sampling = read_sampling(options, model.sampling);
  generation.stop = texts_of(options.stop, options.stop_count, "stop strings");
  std::erase(generation.stop, "");
  if (not_negative(options.max_tokens, "a limit on tokens") > 0) generation.max_tokens = options.max_tokens;
  return request;
}

void read_conversation(const char* messages, const myna_generate_options& options, ChatRequest& request) {
  request.messages = read_json(&required(messages, "messages"), "the messages");
  require_argument(request.messages.is_array() && !request.messages.empty(),
                   "expected a JSON array of at least one message");
  if (options.thinking >= 0) request.thinking = options.thinking != 0;
  if (options.reasoning_budget >= 0) request.reasoning_budget = options.reasoning_budget;

  const std::string choice = optional_text(options.tool_choice, "a tool choice", "auto");
  if (choice == "none") return;
  request.tools = read_json(options.tools, "the tools");
  request.tool_choice.required = choice == "required";
  if (choice != "auto" && choice != "required") request.tool_choice.name = choice;
}

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

void myna_generate_options_init(myna_generate_options* options, size_t size) { init_struct(options, size, kDefaults); }

myna_status myna_chat(myna_model* model, const char* messages, const myna_generate_options* options, myna_job** job) {
  return giving(job, [&] {
    const auto loaded = loaded_as<LoadedLanguageModel>(model, "a language model");
    const myna_generate_options given = read_struct(options, kDefaults, "myna_generate_options");
    ChatRequest request = read_request(given, loaded->model);
    read_conversation(messages, given, request);
    ChatPrompt prompt = blaming(MYNA_ERROR_ARGUMENT, [&] { return loaded->chat.prepare(request); });
    return new Writing(*model, loaded, std::move(prompt), /*is_chat=*/true);
  });
}

myna_status myna_complete(myna_model* model, const char* prompt, const myna_generate_options* options, myna_job** job) {
  return giving(job, [&] {
    const auto loaded = loaded_as<LoadedLanguageModel>(model, "a language model");
    const ChatRequest request = read_request(read_struct(options, kDefaults, "myna_generate_options"), loaded->model);
    ChatPrompt plain{.tokens = encode_prompt(loaded->model.tokenizer, required_text(prompt, "a prompt")),
                     .options = request.generation};
    plain.options.constraint.grammar = blaming(MYNA_ERROR_ARGUMENT, [&] {
      return request.schema.is_null() ? request.grammar : json_schema_to_gbnf(request.schema);
    });
    return new Writing(*model, loaded, std::move(plain), /*is_chat=*/false);
  });
}
