#pragma once

#include <string_view>

namespace myna::test {

// ChatML with reasoning and tools. Its prompt opens the reasoning, unless thinking is off.
inline constexpr std::string_view kAgentTemplate = R"(
{%- if tools %}{{ '<|im_start|>system\nTools: ' + tools | tojson + '<|im_end|>\n' }}{% endif %}
{%- for message in messages %}
  {{- '<|im_start|>' + message.role + '\n' }}
  {%- if message.reasoning_content %}{{ '<think>' + message.reasoning_content + '</think>' }}{% endif %}
  {{- message.content or '' }}
  {%- for call in message.tool_calls or [] %}
    {{- '<call>' + {'name': call.function.name, 'arguments': call.function.arguments} | tojson + '</call>' }}
  {%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
  {{- '<|im_start|>assistant\n' + ('' if enable_thinking is false else '<think>') }}
{%- endif %})";

inline constexpr std::string_view kWeatherTools = R"([{"type": "function", "function": {"name": "weather",
  "parameters": {"type": "object", "properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"],
                 "additionalProperties": false}}}])";

}  // namespace myna::test
