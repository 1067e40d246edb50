#include "cli/commands.h"
#include "cli/llm/line_reader.h"
#include "cli/llm/ranks.h"
#include "cli/llm/reports.h"
#include "cli/llm/state_flags.h"
#include "cli/loading.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "core/environment.h"
#include "formats/client_json.h"
#include "llm/generation/state_transfer.h"
#include "runtime/jobs/generation.h"
#include "runtime/jobs/saved_state.h"
#include "runtime/loaded_models.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Arguments {
  std::optional<std::string> system;
  bool stats = false;
  StateFiles state;
  ModelSpec model;
  ChatRequest request{.truncate = true};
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

// People type a file's name as they would in a shell, and terminals quote a file that is dropped on them.
std::filesystem::path typed_path(std::string_view text) {
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  if (is_quoted) return text.substr(1, text.size() - 2);
  return text.starts_with("~/") ? home_folder() / text.substr(2) : std::filesystem::path(text);
}

class Conversation {
 public:
  Conversation(std::shared_ptr<LoadedLanguageModel> model, ChatRequest opening, bool stats)
      : model_(std::move(model)), request_(std::move(opening)), opening_(request_.messages), stats_(stats) {}

  void run() {
    if (reader_.is_interactive())
      print_note(
          "Ctrl-C stops an answer, /clear starts afresh, /save FILE and /load FILE keep it, and Ctrl-D leaves.\n");
    while (const std::optional<std::string> text = reader_.read_message("> ")) {
      const std::string_view words = trim(*text);
      if (words == "/exit") return;
      if (words == "/clear") {
        request_.messages = opening_;
        forget_states(scheduler_, model_, 0);  // Otherwise /save would still write the old tokens.
      } else if (!words.empty() && !exchange_or_forget(*text)) {
        return;
      }
    }
  }

  // The file's notes are the messages.
  void save(const std::filesystem::path& path) {
    const std::string notes = request_.messages.dump(-1, ' ', false, Json::error_handler_t::replace);
    save_state(scheduler_, model_, {path}, notes, print_warning);
  }

  void load(const std::filesystem::path& path) {
    forget_states(scheduler_, model_, 0);
    const std::string notes = load_state(scheduler_, model_, {path}, print_warning).notes;
    require(notes.starts_with('['), "{} holds no conversation, since `myna chat` did not save it", path.string());
    request_.messages = parse_client_json(notes);
  }

 private:
  // False if the line is neither /save nor /load.
  bool save_or_load(std::string_view line) {
    const std::string_view command = line.substr(0, line.find_first_of(" \t"));
    if (command != "/save" && command != "/load") return false;
    const std::filesystem::path path = typed_path(trim(line.substr(command.size())));
    require(!path.empty(), "{} needs a file's name", command);
    command == "/save" ? save(path) : load(path);
    print_note(fmt::format("[{} {} messages]\n", command == "/save" ? "saved" : "loaded", request_.messages.size()));
    return true;
  }

  // Someone at a terminal can try another message, so a failure costs them only this one.
  bool exchange_or_forget(const std::string& text) {
    const Json before = request_.messages;
    try {
      return save_or_load(trim(text)) || exchange(text);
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
    for (Json calls = answer(fitted()); !calls.empty(); calls = answer(free_to_answer(fitted()))) {
      for (const Json& call : calls) {
        const std::optional<std::string> result = reader_.read_message("result> ");
        if (!result || trim(*result) == "/exit") return false;
        request_.messages.push_back(
            {{"role", "tool"}, {"tool_call_id", call["id"]}, {"name", call["function"]["name"]}, {"content", *result}});
      }
    }
    return true;
  }

  // Turns that are left out are forgotten, so each is reported once.
  const ChatRequest& fitted() {
    if (request_.truncate) drop_oldest_turns(*model_, request_, model_->context, print_warning);
    return request_;
  }

  // If a call were demanded after its result too, the calls would never end.
  static ChatRequest free_to_answer(ChatRequest request) {
    request.tool_choice = {.none = request.tool_choice.none};
    return request;
  }

  // Prints a reply, adds it to the history, and returns its calls.
  Json answer(const ChatRequest& request) {
    constexpr std::chrono::milliseconds kPatience{50};  // Then Ctrl-C is looked for again.
    const CtrlC ctrl_c;
    const WarningSink warn_once = std::exchange(warn_of_template_, [](std::string_view) {});
    Task<GenerationUpdate> task = start_generation(scheduler_, model_, {prepare_chat(*model_, request, warn_once)});
    GenerationUpdate whole;
    ReplyPrinter printer;
    std::vector<std::string> warnings;  // They would break into a line of the reply.
    while (!task.ended() && !ctrl_c.was_pressed()) {
      auto update = task.take(kPatience, [&](std::string_view line) { warnings.emplace_back(line); });
      if (!update) continue;
      printer.print(update->delta.reply);
      whole.append(std::move(*update));
    }
    printer.finish();
    if (whole.finish_reason.empty()) {
      print_note("[stopped]\n");
      whole.delta.reply.tool_calls.clear();
    }
    std::ranges::for_each(warnings, print_warning);
    if (stats_) print_stats(whole.usage);

    const Json message = assistant_message(whole.delta.reply);
    request_.messages.push_back(message);
    return message.value("tool_calls", Json::array());
  }

  std::shared_ptr<LoadedLanguageModel> model_;
  Scheduler scheduler_;
  WarningSink warn_of_template_ = print_warning;
  ChatRequest request_;
  Json opening_;
  bool stats_;
  LineReader reader_;
};

int chat(const Arguments& arguments, Ring* ring) {
  if (!arguments.state.save.empty()) require_place_for_state(arguments.state.save);
  const auto model = load_as<LoadedLanguageModel>(arguments.model, load_context(ring));
  ChatRequest request = arguments.request;
  request.generation.sampling = model->model.sampling;
  if (arguments.system) request.messages.push_back({{"role", "system"}, {"content", valid_utf8(*arguments.system)}});
  answer_grammar(request, model->model.tokenizer);  // A bad one is refused before anyone has typed a message.
  Conversation conversation(model, std::move(request), arguments.stats);
  if (!arguments.state.load.empty()) conversation.load(arguments.state.load);
  conversation.run();
  if (!arguments.state.save.empty()) conversation.save(arguments.state.save);
  return kSuccess;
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
          .groups = {{"Conversation",
                      {{"-s,--system", "TEXT", "The system message", text_into(arguments->system)}},
                      bind_options(arguments->request, kChatFields)
                          .without({"add_generation_prompt", "continue_final_message"})},
                     arguments->state.flags(),
                     language_model_flags(arguments->model),
                     {"Answer", {stats_flag(arguments->stats)}, answer_options(arguments->request)},
                     sampling_flags(arguments->model)},
          .run = [arguments] {
            return run_on_ranks(arguments->model, [&](Ring* ring) { return chat(*arguments, ring); });
          }};
}

}  // namespace myna::cli
