#pragma once

#include <array>
#include <string_view>

#include "support/agent_template.h"

namespace myna::fuzz {

// A chat template for each way of writing tool calls.
inline constexpr auto kCallTemplates = std::to_array<std::string_view>({
    "",  // ChatML, in whose text calls are written for it.
    test::kAgentTemplate,

    // A tag for each argument, where only the schema tells 7 from "7".
    R"({{ tools | tojson }}{# <![CDATA[ #}{% for m in messages %}<|{{ m.role }}|>
{%- if m.reasoning_content %}<mull>{{ m.reasoning_content }}</mull>{% endif %}{{ m.content }}
{%- for c in m.tool_calls %}<run {{ c.function.name }}>{% for k, v in c.function.arguments.items() %}
{{- '<set ' + k + '>\n' + (v if v is string else v | tojson) + '\n</set>' }}{% endfor %}</run>
{%- endfor %}<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt }})",

    // Tags that name the type, calls that are counted, and markers around the answer.
    R"({{ tools | tojson }}{% for m in messages %}<|{{ m.role }}|>
{%- if m.content %}<|START_TEXT|>{{ m.content }}<|END_TEXT|>{% endif %}
{%- for c in m.tool_calls %}<do>{{ c.function.name }}:{{ loop.index0 }}{% for k, v in c.function.arguments.items() %}
{{- '<arg ' + k + (' string>' + v if v is string else ' number>' + v | tojson) }}</arg>{% endfor %}</do>
{%- endfor %}<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt }})",

    // Python's notation.
    R"({{ tools | tojson }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{{ '<calls>[' if m.tool_calls }}
{%- for c in m.tool_calls %}{{ c.function.name }}({% for k, v in c.function.arguments.items() %}
{{- k }}={{ "'" + v + "'" if v is string else v }}{{ ', ' if not loop.last }}{% endfor %}){{ ', ' if not loop.last }}
{%- endfor %}{{ ']</calls>' if m.tool_calls }}<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt }})",

    // Literals whose strings have no escapes, one call a turn, and no system role.
    R"({{ tools | tojson }}{% for m in messages if m.role != 'system' %}<|{{ m.role }}|>{{ m.content }}
{%- for c in (m.tool_calls or [])[:1] %}<call>{{ c.function.name }}{ {%- for k, v in c.function.arguments | dictsort %}
{{- k }}:{{ '<q>' + v + '<q>' if v is string else v }}{{ ',' if not loop.last }}{% endfor %}}</call>
{%- endfor %}<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt }})",

    // A list of objects that end with their ids.
    R"({{ tools | tojson }}{% for m in messages %}[{{ m.role | upper }}]{{ m.content }}{% if m.tool_calls %}[CALLS][
{%- for c in m.tool_calls %}{{ raise_exception('id') if c.id | length != 9 }}
{{- dict(c.function, id=c.id) | tojson }}{{ ', ' if not loop.last }}{% endfor %}]
{%- endif %}</s>{% endfor %}{{ '[ASSISTANT]' if add_generation_prompt }})",

    // Channels, with a recipient for a call.
    R"({{ tools | tojson }}{% for m in messages %}<|start|>{{ m.role }}
{%- if m.thinking %}<|channel|>analysis<|message|>{{ m.thinking }}<|end|><|start|>assistant{% endif %}
{%- if m.tool_calls %}{% set f = m.tool_calls[0].function %}
{{- ' to=functions.' + f.name + '<|channel|>commentary json<|message|>' + f.arguments | tojson }}<|call|>
{%- else %}<|channel|>final<|message|>{{ m.content }}<|end|>{% endif %}
{%- endfor %}{{ '<|start|>assistant' if add_generation_prompt }})",

    // Elements that are named after their keys, and nest.
    R"({{ tools | tojson }}{% macro element(k, v) %}<ns><{{ k }}>{% if v is mapping %}{% for a, b in v.items() %}
{{- element(a, b) }}{% endfor %}{% elif v is iterable and v is not string %}{% for b in v %}{{ element('li', b) }}
{%- endfor %}{% else %}{{ v }}{% endif %}<ns></{{ k }}>{% endmacro %}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}
{%- for c in m.tool_calls %}<run {{ c.function.name }}>{% for k, v in c.function.arguments.items() %}{{ element(k, v) }}
{%- endfor %}</run>{% endfor %}<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt }})",
});

}  // namespace myna::fuzz
