#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/llm/ranks.h"
#include "cli/llm/reports.h"
#include "cli/llm/state_flags.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "llm/generation/state_transfer.h"
#include "runtime/jobs/generation.h"
#include "runtime/jobs/saved_state.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Arguments {
  TextSource prompt;
  std::optional<std::filesystem::path> suffix_file;
  bool json = false;
  bool stats = false;
  StateFiles state;
  ModelSpec model;
  ChatRequest request;
};

const char* name_of(FinishReason reason) {
  switch (reason) {
    case FinishReason::end_token: return "end_token";
    case FinishReason::stop_string: return "stop_string";
    case FinishReason::max_tokens: return "max_tokens";
    case FinishReason::context_full: return "context_full";
    default: return "unfinished";
  }
}

Json usage_json(const GenerationUsage& usage) {
  return {{"prompt_tokens", usage.prompt_tokens},   {"generated_tokens", usage.generated_tokens},
          {"drafted_tokens", usage.drafted_tokens}, {"accepted_tokens", usage.accepted_tokens},
          {"prompt_seconds", usage.prompt_seconds}, {"generation_seconds", usage.generation_seconds}};
}

Json tokens_json(std::span<const GeneratedToken> tokens, const Tokenizer& tokenizer) {
  const auto describe = [&tokenizer](int id, float log_probability) {
    return Json{
        {"id", id}, {"text", id < tokenizer.size() ? tokenizer.pieces()[id] : ""}, {"logprob", log_probability}};
  };
  Json list = Json::array();
  for (const GeneratedToken& token : tokens) {
    Json& top = list.emplace_back(describe(token.id, token.log_probability))["top"] = Json::array();
    for (const auto& [id, log_probability] : token.top) top.push_back(describe(id, log_probability));
  }
  return list;
}

int complete(const Arguments& arguments, Ring* ring) {
  ChatRequest request = arguments.request;
  const bool with_tokens = request.generation.top_log_probabilities >= 0;
  require_usage(arguments.json || !with_tokens, "--logprobs needs --json");
  require_usage(!request.suffix || !arguments.suffix_file, "expected either --suffix TEXT or --suffix-file FILE");
  require_usage(arguments.prompt.file != "-" || arguments.suffix_file != "-", "only one text can be standard input");
  const std::string prompt = arguments.prompt.read(read_text);
  if (!arguments.state.save.empty()) require_place_for_state(arguments.state.save);
  if (arguments.suffix_file) request.suffix = read_text(*arguments.suffix_file);
  const auto model = load_as<LoadedLanguageModel>(arguments.model, load_context(ring));
  request.generation.sampling = model->model.sampling;

  Scheduler scheduler;
  if (!arguments.state.load.empty()) load_state(scheduler, model, {arguments.state.load}, print_warning);
  Task<GenerationUpdate> task = start_generation(scheduler, model, {prepare_completion(*model, prompt, request)});
  GenerationUpdate whole;
  ModelText text;
  std::vector<std::string> warnings;  // They would break into a line of the text.
  while (auto update = await_result(task, [&](std::string_view line) { warnings.emplace_back(line); })) {
    if (!arguments.json) text.print(update->delta.reply.content);
    whole.append(std::move(*update));
  }
  if (output_is_terminal()) text.end_line();

  if (arguments.json) {
    Json result{{"text", whole.delta.reply.content},
                {"finish_reason", name_of(whole.cause)},
                {"usage", usage_json(whole.usage)}};
    if (with_tokens) result["tokens"] = tokens_json(whole.delta.tokens, model->model.tokenizer);
    print_json(result);
  }
  std::ranges::for_each(warnings, print_warning);
  if (arguments.stats) print_stats(whole.usage);
  if (!arguments.state.save.empty()) save_state(scheduler, model, {arguments.state.save}, "", print_warning);
  return kSuccess;
}

}  // namespace

Command complete_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "complete",
          .summary = "Continue a text with a language model, using no chat template",
          .examples =
              "Examples:\n"
              "  myna complete -m openai-community/gpt2 -p 'Once upon a time' -n 50\n"
              "  myna complete -m ibm-granite/granite-4.0-350m -p 'def is_odd(n' --suffix ' % 2 == 1'\n"
              "  myna complete -m model.gguf -f prompt.txt --json-schema person.json --temperature 0",
          .groups = {arguments->prompt.flags(),
                     {"Filling in",
                      {{"--suffix-file", "FILE", "A file that holds the suffix", text_into(arguments->suffix_file)}},
                      bind_options(arguments->request, kInfillFields)},
                     {"Output",
                      {{"--json", "", "Print the text, why it ended and the token counts as JSON",
                        turn_on(arguments->json)},
                       {"--logprobs", "N", "Add each token's log probability, and the N likeliest in its place",
                        integer_into(arguments->request.generation.top_log_probabilities, 0, 100)}}},
                     arguments->state.flags(),
                     language_model_flags(arguments->model, {"template"}),
                     {"Answer", {stats_flag(arguments->stats)}, answer_options(arguments->request)},
                     sampling_flags(arguments->model)},
          .run = [arguments] {
            return run_on_ranks(arguments->model, [&](Ring* ring) { return complete(*arguments, ring); });
          }};
}

}  // namespace myna::cli
