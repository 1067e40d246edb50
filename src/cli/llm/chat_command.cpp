#include "cli/commands.h"
#include "cli/llm/language_flags.h"
#include "cli/llm/line_reader.h"
#include "cli/llm/ranks.h"
#include "cli/llm/reports.h"
#include "cli/llm/text_files.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "llm/chat/chat.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Arguments {
  std::optional<std::string> system;
  std::filesystem::path tools, chat_template;
  ToolChoice tool_choice;
  std::optional<bool> thinking;
  std::optional<int> reasoning_budget;
  LanguageSettings language;
  AnswerSettings answer;
  SamplingChanges sampling;
};

class ReplyPrinter {
 public:
  void print(const Reply& delta) {
    reasoning_.print(delta.reasoning);
    if (!delta.content.empty() || !delta.tool_calls.empty()) reasoning_.end_line();
    answer_.print(delta.content);
    for (const ToolCall& call : delta.tool_calls) {
      answer_.end_line();
      print_json({{"name", call.name}, {"arguments", Json::parse(call.arguments)}});
    }
  }

  void finish() {
    reasoning_.end_line();
    answer_.end_line();
  }

 private:
  ModelText reasoning_{ModelText::Role::aside};
  ModelText answer_;
};

class Conversation {
 public:
  Conversation(const LanguageEngine& engine, Chat chat, ChatRequest opening, bool stats)
      : generator_(*engine.ops, engine.model, engine.generator_options),
        chat_(std::move(chat)),
        request_(std::move(opening)),
        opening_(request_.messages),
        stats_(stats) {}

  void run() {
    if (reader_.is_interactive()) print_note("Ctrl-C stops an answer, /clear starts afresh, and Ctrl-D leaves.\n");
    while (const std::optional<std::string> text = reader_.read_message("> ")) {
      const std::string_view words = trim(*text);
      if (words == "/exit") return;
      if (words == "/clear") {
        request_.messages = opening_;
      } else if (!words.empty() && !exchange_or_forget(*text)) {
        return;
      }
    }
  }

 private:
  // Someone at a terminal can try another message, so a failure costs them only this one.
  bool exchange_or_forget(const std::string& text) {
    const Json before = request_.messages;
    try {
      return exchange(text);
    } catch (const Error& error) {
      if (!reader_.is_interactive()) throw;
      print_error(error.what());
      request_.messages = before;
      return true;
    }
  }

  // False if the input ends where a tool's result is due.
  bool exchange(const std::string& text) {
    request_.messages.push_back({{"role", "user"}, {"content", text}});
    for (Json calls = answer(request_); !calls.empty(); calls = answer(free_to_answer(request_))) {
      for (const Json& call : calls) {
        const std::optional<std::string> result = reader_.read_message("result> ");
        if (!result || trim(*result) == "/exit") return false;
        request_.messages.push_back(
            {{"role", "tool"}, {"tool_call_id", call["id"]}, {"name", call["function"]["name"]}, {"content", *result}});
      }
    }
    return true;
  }

  // If a call were demanded after its result too, the calls would never end.
  static ChatRequest free_to_answer(ChatRequest request) {
    request.tool_choice = {};
    return request;
  }

  // Prints a reply, adds it to the history, and returns its calls.
  Json answer(const ChatRequest& request) {
    CtrlC ctrl_c;
    ChatTurn turn(generator_, chat_.prepare(request));
    ReplyPrinter printer;
    while (!turn.done() && !ctrl_c.was_pressed()) {
      generator_.step();
      printer.print(turn.take_delta().reply);
    }
    printer.finish();
    if (!turn.done()) print_note("[stopped]\n");
    warn_if_cut_short(turn.generation().finish_reason(), !request.grammar.empty() || !request.tools.empty());
    if (stats_) print_stats(turn.generation().usage());

    Json message = turn.message();
    if (!turn.done()) message.erase("tool_calls");
    request_.messages.push_back(message);
    return message.value("tool_calls", Json::array());
  }

  Generator generator_;
  Chat chat_;
  ChatRequest request_;
  Json opening_;
  bool stats_;
  LineReader reader_;
};

ChatRequest opening_request(const Arguments& arguments) {
  ChatRequest request{.tool_choice = arguments.tool_choice,
                      .grammar = read_answer_grammar(arguments.answer),
                      .thinking = arguments.thinking,
                      .reasoning_budget = arguments.reasoning_budget,
                      .generation = {.max_tokens = arguments.answer.max_tokens, .stop = arguments.answer.stop}};
  if (arguments.system) request.messages.push_back({{"role", "system"}, {"content", valid_utf8(*arguments.system)}});
  if (!arguments.tools.empty()) request.tools = read_json(arguments.tools);
  return request;
}

int chat(const Arguments& arguments, Ring* ring) {
  ChatRequest request = opening_request(arguments);
  const std::string jinja = arguments.chat_template.empty() ? "" : read_text(arguments.chat_template);
  require(arguments.chat_template.empty() || !jinja.empty(), "the template file is empty");
  const LanguageEngine engine(arguments.language, ring);
  const Tokenizer& tokenizer = engine.model.tokenizer;
  check_answer_grammar(arguments.answer, request.grammar, tokenizer);
  if (jinja.empty() && tokenizer.chat_template(false).empty()) {
    print_warning("the model has no chat template, so ChatML is assumed; `myna complete` may suit it better");
  }
  request.generation.sampling = arguments.sampling.applied_to(engine.model.sampling);
  Conversation(engine, Chat(tokenizer, jinja), std::move(request), arguments.answer.stats).run();
  return kSuccess;
}

ToolChoice parse_tool_choice(const std::string& text) {
  require_usage(!text.empty(), "expected auto, required or a tool's name, found nothing");
  if (text == "auto") return {};
  require_usage(text != "none", "to allow no calls, leave out --tools");
  return {.required = true, .name = text == "required" ? "" : text};
}

bool parse_on_or_off(const std::string& text) {
  require_usage(text == "on" || text == "off", "expected on or off, found \"{}\"", text);
  return text == "on";
}

FlagGroup conversation_flags(Arguments& arguments) {
  return {
      "Conversation",
      {{"-s,--system", "TEXT", "The system message", text_into(arguments.system)},
       {"--tools", "FILE", "A JSON array of tools, as OpenAI's API takes them; you supply their results",
        name_into(arguments.tools)},
       {"--tool-choice", "CHOICE", "auto, required, or the tool that each message must lead to [auto]",
        [&arguments](const std::string& text) { arguments.tool_choice = parse_tool_choice(text); }},
       {"--thinking", "on|off", "Whether a model that can reason does so [as its template has it]",
        [&arguments](const std::string& text) { arguments.thinking = parse_on_or_off(text); }},
       {"--reasoning-budget", "N", "End the reasoning after this many tokens",
        [&arguments](const std::string& text) { arguments.reasoning_budget = parse_integer(text, 0, kMaxCount); }},
       {"--template", "FILE", "A Jinja chat template, in place of the model's", name_into(arguments.chat_template)}}};
}

}  // namespace

Command chat_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "chat",
          .summary = "Talk with a language model",
          .examples =
              "Each line is a message. End a line with \\ to go on, or put several between \"\"\" and \"\"\".\n\n"
              "Examples:\n"
              "  myna chat -m HuggingFaceTB/SmolLM2-135M-Instruct\n"
              "  echo 'Name three birds.' | myna chat -m model.gguf --system 'Be brief.'",
          .groups = {conversation_flags(*arguments), language_model_flags(arguments->language),
                     answer_flags(arguments->answer), sampling_flags(arguments->sampling),
                     speculation_flags(arguments->language)},
          .run = [arguments] {
            return run_on_ranks(arguments->language, [&](Ring* ring) { return chat(*arguments, ring); });
          }};
}

}  // namespace myna::cli
