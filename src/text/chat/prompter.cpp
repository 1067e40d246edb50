#include "text/chat/prompter.h"

#include <fmt/chrono.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/chat/markers.h"
#include "text/chat/written_calls.h"
#include "text/utf8.h"

namespace myna::chat {
namespace {

// Probes are tiny, so a template that runs away is stopped early.
constexpr jinja::Limits probe_limits = {.steps = 200'000, .value_bytes = 256 << 10};

std::string try_render(const Prompter& prompter, const Dialect& dialect, const Json& messages, const Json& tools,
                       const ChatOptions& options = {}) {
  try {
    // Markers are cut from this, and one with half a character would cut a reply's characters too.
    return valid_utf8(prompter.render(messages, tools, options, dialect, probe_limits).text);
  } catch (const Error&) {
    return "";
  }
}

// Empty if the template is to use its default.
std::string_view effort_for(const ChatOptions& options, const Dialect& dialect) {
  const std::string_view effort = options.reasoning_effort;
  if (!dialect.has_three_efforts) return effort == "none" ? "" : effort;
  if (options.enable_thinking == false || effort == "none" || effort == "minimal") return "low";
  return effort == "xhigh" || effort == "max" ? "high" : effort;
}

// Each step may rely on what the steps before it have found.
class DialectFinder {
 public:
  explicit DialectFinder(const Prompter& prompter) : prompter_(prompter) {}

  Dialect find(std::string_view source) {
    dialect_.call_style = call_style_of(source);
    dialect_.has_three_efforts = contains(source, "<|channel|>analysis");
    find_message_shape();
    find_tool_shape();
    find_call_shape();
    find_reasoning_field();
    if (dialect_.shows_calls) find_call_limits();
    const bool knows_calls = dialect_.shows_calls || dialect_.call_style != CallStyle::tagged_json;
    dialect_.shows_results = knows_calls && shows({call_, result_}, probe::result);
    return dialect_;
  }

 private:
  std::string render(const std::vector<Json>& replies) const { return probe::render(prompter_, dialect_, replies); }
  bool shows(const std::vector<Json>& replies, const char* part) const { return contains(render(replies), part); }

  // Sets `flag` only if the test fails without it and passes with it.
  template <class Test>
  static void set_if_needed(bool& flag, const Test& passes) {
    if (passes()) return;
    flag = true;
    flag = passes();
  }

  void find_message_shape() {
    const auto asks = [&] { return contains(try_render(prompter_, dialect_, question_, {}), probe::question); };
    set_if_needed(dialect_.needs_tool_list, asks);
    set_if_needed(dialect_.needs_functions_text, asks);
    set_if_needed(dialect_.content_as_parts, asks);
    const Json messages = {probe::message("system", probe::answer), question_[0]};
    dialect_.has_system_role = contains(try_render(prompter_, dialect_, messages, {}), probe::answer);

    const Json later = {messages[0], question_[0], probe::message("assistant", probe::result),
                        probe::message("system", probe::value), question_[0]};
    const std::string text = try_render(prompter_, dialect_, later, {});
    dialect_.has_later_system = contains(text, probe::answer) && contains(text, probe::value);
  }

  void find_tool_shape() {
    dialect_.shows_tools = contains(try_render(prompter_, dialect_, question_, probe::tools()), probe::name);
    Json bare = probe::tools();
    bare[0]["function"] = {{"name", probe::name}};
    bare[1]["function"]["parameters"]["properties"][probe::key].erase("description");
    dialect_.needs_descriptions = try_render(prompter_, dialect_, question_, bare).empty();
  }

  void find_call_shape() {
    // A template that prints an object without tojson gives Python's notation, and was meant for a string.
    const auto shows_arguments = [&] {
      const std::string text = render({call_});
      return contains(text, probe::value) && !contains(text, fmt::format("'{}': ", probe::key));
    };
    for (const bool as_string : {false, true}) {
      dialect_.arguments_as_string = as_string;
      dialect_.null_content_with_calls = false;
      const std::string with_empty = render({call_});
      const bool takes_empty = shows_arguments();
      dialect_.null_content_with_calls = true;
      // Null is better where it spares an empty turn, and worse where it is printed.
      if (shows_arguments() && (!takes_empty || render({call_}).size() < with_empty.size())) return;
      dialect_.null_content_with_calls = false;
      if (takes_empty) return;
    }
    dialect_.shows_calls = false;
  }

  void find_reasoning_field() {
    for (const char* field : {"reasoning_content", "thinking", "reasoning", "thought", "tool_plan"}) {
      dialect_.reasoning_field = field;
      for (Json reply : {probe::message("assistant", probe::answer), call_}) {
        reply["reasoning_content"] = probe::reasoning;
        const ChatOptions options = {.add_generation_prompt = false, .enable_thinking = true};
        if (contains(probe::render(prompter_, dialect_, Json::array({reply}), options), probe::reasoning)) return;
      }
    }
    dialect_.reasoning_field = Dialect().reasoning_field;
  }

  void find_call_limits() {
    const std::string two = render({probe::calls(2, {{probe::key, probe::value}})});
    dialect_.has_parallel_calls = contains(after(two, probe::value), probe::value);

    Json call = call_;
    call["content"] = probe::answer;
    // Gemma 4's writes such text after the results, and with it ends the turn that the model is to go on with.
    const bool is_misplaced = contains(after(render({call, result_}), probe::result), probe::answer);
    dialect_.has_content_with_calls = shows({call}, probe::value) && !is_misplaced;
    call["reasoning_content"] = probe::reasoning;
    dialect_.has_reasoning_with_content_and_calls = shows({call}, probe::value);

    call = call_;
    call["tool_calls"][0]["id"] = "call_with_a_long_id";
    dialect_.needs_short_ids = !shows({call}, probe::value);
  }

  const Prompter& prompter_;
  Json question_ = Json::array({probe::message("user", probe::question)});
  Json call_ = probe::calls(1, {{probe::key, probe::value}});
  Json result_ = {{"role", "tool"}, {"tool_call_id", probe::id}, {"content", probe::result}};
  Dialect dialect_;
};

}  // namespace

jinja::Rendering Prompter::render(const Json& messages, const Json& tools, const ChatOptions& options,
                                  const Dialect& dialect, const jinja::Limits& limits) const {
  Json context = {{"bos_token", bos}, {"eos_token", eos}, {"documents", nullptr}};
  jinja::RenderOptions settings = {.user_variables = {"messages", "tools"}, .limits = limits};
  if (options.enable_thinking) {
    for (const char* name : {"enable_thinking", "thinking"}) context[name] = *options.enable_thinking;
  }
  if (dialect.needs_functions_text) {
    Json functions = Json::array();
    for (const Json& tool : adapt_tools(tools, dialect)) functions.push_back(tool["function"]);
    context["functions"] = functions.dump(4, ' ', false, Json::error_handler_t::replace);
    context["datetime"] = fmt::format("{:%b %d %Y}", fmt::localtime(std::time(nullptr)));
    settings.user_variables.emplace_back("functions");
  }
  if (options.variables != nullptr && !options.variables->is_null()) {
    const Json& variables = *options.variables;
    require(variables.is_object(), "expected an object of template variables, found {}", variables.type_name());
    require_shallow(variables);
    context.update(variables);
    for (const auto& variable : variables.items()) {
      if (!variable.key().ends_with("_token")) settings.user_variables.push_back(variable.key());
    }
  }
  if (const std::string_view effort = effort_for(options, dialect); !effort.empty()) {
    context["reasoning_effort"] = effort;
    settings.user_variables.emplace_back("reasoning_effort");
  }
  context["add_generation_prompt"] = options.add_generation_prompt;
  context["tools"] = adapt_tools(tools, dialect);
  context["messages"] = adapt_messages(messages, tools, dialect);
  jinja::Rendering prompt = program.render(context, settings);
  if (dialect.call_style != CallStyle::tagged_json) reveal_call_markers(prompt);
  // Some of RWKV's templates leave the marker for the model to finish.
  if (options.add_generation_prompt && prompt.text.ends_with("<think")) prompt.text += '>';
  return prompt;
}

Json probe::message(const char* role, const char* content) { return {{"role", role}, {"content", content}}; }

Json probe::tools() {
  const Json parameters = {{"type", "object"},
                           {"properties", {{key, {{"type", "string"}, {"description", "A key."}}}}},
                           {"required", Json::array({key})}};
  Json list;
  for (const char* tool : {name, other_name}) {
    list.push_back(
        {{"type", "function"}, {"function", {{"name", tool}, {"description", "A tool."}, {"parameters", parameters}}}});
  }
  return list;
}

Json probe::calls(int count, const Json& arguments) {
  Json reply = message("assistant", "");
  for (int i = 0; i < count; ++i) {
    const Json function = {{"name", i == 0 ? name : other_name}, {"arguments", arguments}};
    reply["tool_calls"].push_back({{"id", i == 0 ? id : other_id}, {"function", function}});
  }
  return reply;
}

std::string probe::render(const Prompter& prompter, const Dialect& dialect, const Json& replies,
                          const ChatOptions& options) {
  Json messages = replies;
  messages.insert(messages.begin(), message("user", question));
  return try_render(prompter, dialect, messages, dialect.shows_tools ? tools() : Json(), options);
}

std::string specimen(const Prompter& prompter, const Dialect& dialect) {
  const auto asking = [](std::vector<Json> messages) {
    messages.insert(messages.begin(),
                    {probe::message("system", probe::answer), probe::message("user", probe::question)});
    return Json(messages);
  };
  Json answer = probe::message("assistant", probe::answer),
       calls = probe::calls(2, {{probe::key, probe::value}, {probe::other_key, 1}});
  answer["reasoning_content"] = calls["reasoning_content"] = probe::reasoning;
  const Json result = {{"role", "tool"}, {"tool_call_id", probe::id}, {"content", probe::answer}};
  std::string text;
  for (const Json& messages : {asking({}), asking({answer}), asking({calls}), asking({calls, result})}) {
    for (const Json& tools : {Json(), probe::tools()}) {
      try {
        jinja::Rendering rendering =
            prompter.render(messages, tools, {.enable_thinking = !tools.is_null()}, dialect, probe_limits);
        for (const auto [begin, end] : rendering.user_ranges)
          rendering.text.replace(begin, end - begin, end - begin, ' ');
        text += rendering.text + ' ';
      } catch (const Error&) {
        continue;  // The template has no place for this conversation, and so no tokens for it.
      }
    }
  }
  return text;
}

Dialect find_dialect(const Prompter& prompter, std::string_view source) { return DialectFinder(prompter).find(source); }

}  // namespace myna::chat
