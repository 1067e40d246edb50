#include "text/chat/chat_template.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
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

}  // namespace

struct ChatTemplate::Analysis {
  Analysis(std::string_view source, std::string_view bos, std::string_view eos)
      : source(source),
        prompter{jinja::Template(source), std::string(bos), std::string(eos)},
        dialect(chat::find_dialect(prompter)),
        format(chat::find_reply_format(prompter, dialect, source)) {
    if (format.calls && (!dialect.shows_tools || !dialect.shows_calls))
      dialect.call_example = chat::call_example(*format.calls);
  }

  std::string source;
  chat::Prompter prompter;
  chat::Dialect dialect;
  ReplyFormat format;
};

ChatTemplate::ChatTemplate(std::string_view source, std::string_view bos, std::string_view eos)
    : analysis_(std::make_shared<const Analysis>(source.empty() ? chatml : source, bos, eos)) {}

jinja::Rendering ChatTemplate::render(const chat::Json& messages, const chat::Json& tools,
                                      const ChatOptions& options) const {
  return analysis_->prompter.render(messages, tools, options, analysis_->dialect);
}

ReplyFormat ChatTemplate::reply_format(std::string_view prompt, const chat::Json& tools) const {
  ReplyFormat format = analysis_->format;
  format.starts_in_reasoning =
      !format.reasoning_open.empty() && chat::strip_end(prompt).ends_with(format.reasoning_open);
  if (tools.empty()) {
    format.calls = nullptr;
  } else {
    require(format.calls != nullptr, "the model's chat template writes tool calls in a form that cannot be parsed");
    format.tools = std::make_shared<const chat::Json>(chat::adapt_tools(tools, {}));
  }
  return format;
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
