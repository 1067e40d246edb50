#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/llm/language_flags.h"
#include "cli/llm/ranks.h"
#include "cli/llm/reports.h"
#include "cli/llm/text_files.h"
#include "cli/terminal.h"
#include "llm/chat/prompt.h"

namespace myna::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Arguments {
  TextSource prompt;
  bool json = false;
  int top_log_probabilities = -1;
  LanguageSettings language;
  AnswerSettings answer;
  SamplingChanges sampling;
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

void stream_text(Generator& generator, Generation& generation) {
  ModelText text;
  while (!generation.done()) {
    generator.step();
    text.print(generation.take_output().text);
  }
  if (output_is_terminal()) text.end_line();
}

void print_as_json(Generator& generator, Generation& generation, const Tokenizer& tokenizer, bool with_tokens) {
  while (!generation.done()) generator.step();
  const GenerationOutput output = generation.take_output();
  Json result{{"text", output.text},
              {"finish_reason", name_of(generation.finish_reason())},
              {"usage", usage_json(generation.usage())}};
  if (with_tokens) result["tokens"] = tokens_json(output.tokens, tokenizer);
  print_json(result);
}

int complete(const Arguments& arguments, Ring* ring) {
  const bool with_tokens = arguments.top_log_probabilities >= 0;
  require_usage(arguments.json || !with_tokens, "--logprobs needs --json");
  const std::string prompt = arguments.prompt.read(read_text);
  const std::string grammar = read_answer_grammar(arguments.answer);

  const LanguageEngine engine(arguments.language, ring);
  check_answer_grammar(arguments.answer, grammar, engine.model.tokenizer);
  Generator generator(*engine.ops, engine.model, engine.generator_options);
  const std::shared_ptr<Generation> generation = generator.start(
      encode_prompt(engine.model.tokenizer, prompt), {.sampling = arguments.sampling.applied_to(engine.model.sampling),
                                                      .constraint = {.grammar = grammar},
                                                      .max_tokens = arguments.answer.max_tokens,
                                                      .stop = arguments.answer.stop,
                                                      .top_log_probabilities = arguments.top_log_probabilities});
  if (arguments.json) {
    print_as_json(generator, *generation, engine.model.tokenizer, with_tokens);
  } else {
    stream_text(generator, *generation);
  }
  warn_if_cut_short(generation->finish_reason(), !grammar.empty());
  if (arguments.answer.stats) print_stats(generation->usage());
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
              "  myna complete -m model.gguf -f prompt.txt --json-schema person.json --temperature 0",
          .groups = {text_source_flags(arguments->prompt),
                     {"Output",
                      {{"--json", "", "Print the text, why it ended and the token counts as JSON",
                        turn_on(arguments->json)},
                       {"--logprobs", "N", "Add each token's log probability, and the N likeliest in its place",
                        integer_into(arguments->top_log_probabilities, 0, 100)}}},
                     language_model_flags(arguments->language),
                     answer_flags(arguments->answer),
                     sampling_flags(arguments->sampling),
                     speculation_flags(arguments->language)},
          .run = [arguments] {
            return run_on_ranks(arguments->language, [&](Ring* ring) { return complete(*arguments, ring); });
          }};
}

}  // namespace myna::cli
