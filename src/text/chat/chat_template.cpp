#include "text/chat/chat_template.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "text/chat/call_syntax.h"
#include "text/chat/format_finder.h"
#include "text/chat/markers.h"
#include "text/chat/prompter.h"

namespace myna {
namespace {

constexpr std::string_view chatml = R"(
{%- for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %})";

// A template that only puts quotation marks around a string would show the model calls that cannot be read back.
char unescaped_quote(const chat::Prompter& prompter, const chat::Dialect& dialect, const CallSyntax::Fields& fields) {
  if (!fields.are_literals() || !fields.raw_quote().empty() || dialect.arguments_as_string) return 0;
  const std::string value = chat::probe::value + fields.string.close + chat::probe::value;
  const chat::Json calls = chat::Json::array({chat::probe::calls(1, {{chat::probe::key, value}})});
  const bool is_bare = chat::contains(chat::probe::render(prompter, dialect, calls), value + fields.string.close);
  return is_bare ? fields.string.close[0] : '\0';
}

}  // namespace

struct ChatTemplate::Analysis {
  Analysis(std::string_view source, std::string_view bos, std::string_view eos)
      : source(source),
        prompter{jinja::Template(source), std::string(bos), std::string(eos)},
        dialect(chat::find_dialect(prompter, source)),
        format(chat::find_reply_format(prompter, dialect, source)),
        layout(chat::find_turn_layout(prompter, dialect, format)) {
    if (format.calls && format.calls->fields)
      dialect.unescaped_quote = unescaped_quote(prompter, dialect, *format.calls->fields);
    const bool knows_calls = dialect.shows_calls || dialect.call_style != chat::CallStyle::tagged_json;
    if (format.calls && (!dialect.shows_tools || !knows_calls))
      dialect.call_example = chat::call_example(*format.calls);
  }

  std::string source;
  chat::Prompter prompter;
  chat::Dialect dialect;
  ReplyFormat format;
  chat::TurnLayout layout;
};

ChatTemplate::ChatTemplate(std::string_view source, std::string_view bos, std::string_view eos)
    : analysis_(std::make_shared<const Analysis>(source.empty() ? chatml : source, bos, eos)) {}

jinja::Rendering ChatTemplate::render(const chat::Json& messages, const chat::Json& tools,
                                      const ChatOptions& options) const {
  try {
    return analysis_->prompter.render(messages, tools, options, analysis_->dialect);
  } catch (const Error&) {
    if (tools.empty()) throw;
    // Templates that write tools as Python or TypeScript fail on some valid schemas, such as `true` or a list of types.
    return analysis_->prompter.render(messages, chat::with_plain_schemas(tools), options, analysis_->dialect);
  }
}

ReplyFormat ChatTemplate::reply_format(std::string_view prompt, const chat::Json& tools) const {
  ReplyFormat format = analysis_->format;
  format.starts_in_reasoning =
      !format.reasoning_open.empty() && chat::strip_end(prompt).ends_with(format.reasoning_open);
  if (chat::is_marker(format.content_open) && prompt.ends_with(format.content_open)) format.start_in_answer();
  // Granite 3.3 puts its answer between these tags only if its template has asked for them.
  constexpr std::string_view answer_tags = "<response></response>";
  if (chat::contains(analysis_->source, answer_tags) && chat::contains(prompt, answer_tags)) {
    format.other_content_opens = {"<response>"};
    format.turn_close = "</response>";
  }
  if (tools.empty()) {
    format.calls = nullptr;
  } else {
    require(format.calls != nullptr, "the model's chat template writes tool calls in a form that cannot be parsed");
    format.tools = std::make_shared<const chat::Json>(chat::adapt_tools(tools, {}));
  }
  return format;
}

std::string ChatTemplate::begin_reply(const chat::Json& message, jinja::Rendering& prompt, ReplyFormat& format) const {
  return chat::begin_reply(message, analysis_->layout, prompt, format);
}

std::string ChatTemplate::specimen() const {
  std::string text = chat::specimen(analysis_->prompter, analysis_->dialect);
  text += analysis_->format.reasoning_open + ' ' + analysis_->format.reasoning_close;
  for (const std::string_view marker : chat::find_markers(analysis_->source)) text.append(" ").append(marker);
  return text;
}

const std::string& ChatTemplate::source() const { return analysis_->source; }

ChatAbilities ChatTemplate::abilities() const {
  const chat::Dialect& dialect = analysis_->dialect;
  return {.system_role = dialect.has_system_role,
          .tools = dialect.shows_tools,
          .tool_calls = dialect.shows_calls,
          .parallel_tool_calls = dialect.shows_calls && dialect.has_parallel_calls,
          .can_call_tools = analysis_->format.calls != nullptr,
          .reasoning = !analysis_->format.reasoning_close.empty()};
}

}  // namespace myna
