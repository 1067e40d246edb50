"""Records tests/data/jinja.json: what jinja2, as transformers sets it up, makes of small and published templates."""

import json
import zlib
from datetime import datetime
from typing import Any

from recording import DATA
from transformers.utils.chat_template_utils import _compile_jinja_template

Json = dict[str, Any]

PUBLISHED = DATA.parents[2] / "shared" / "chat-templates"
NOW = datetime.fromisoformat("2026-03-05T12:00")

VARIABLES: Json = {
    "text": "Héllo, Wörld ß😀",
    "numbers": [3, 1, 2],
    "big": 2**64 - 1,
    "table": {"b": [1.5, None, {}], "a": "x", "c": []},
    "people": [{"name": "a", "age": 40, "pet": "cat"}, {"name": "b", "age": 7}, {"name": "c", "age": 40}],
}

PROPERTIES: Json = {
    "city": {"type": "string", "description": 'A city\'s <name>, as in "Zürich"'},
    "days": {"type": "integer", "description": "How many", "minimum": 1, "default": 3},
    "unit": {"type": "string", "description": "Scale", "enum": ["C", "F"]},
    "hours": {"type": "array", "description": "Which", "items": {"type": "number"}},
    "extra": {"type": "object", "description": "More", "properties": {"wind": {"type": "boolean"}}},
}


def tool(name: str, properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {
        "type": "function",
        "function": {"name": name, "description": f"Gets the {name}.", "parameters": parameters},
    }


def say(role: str, content: object, **fields: object) -> Json:
    return {"role": role, "content": content, **fields}


def tool_turns(content: str | None, *arguments: object) -> list[Json]:
    calls = [
        {"id": f"call0000{i}", "type": "function", "function": {"name": "weather", "arguments": value}}
        for i, value in enumerate(arguments)
    ]
    results = [say("tool", '{"sky": "clear"}', tool_call_id=call["id"], name="weather") for call in calls]
    return [say("user", "Weather?"), say("assistant", content, tool_calls=calls), *results]


def conversations() -> list[Json]:
    tools = [tool("weather", PROPERTIES), tool("time", {})]
    arguments = {"city": "Zürich\n'x'", "days": 2, "hours": [1.5, 2], "extra": {"wind": True}}
    chat = [say("user", " Hi \n"), say("assistant", "Hello.", reasoning_content="Greet."), say("user", "Ça va?")]
    cases: list[Json] = [
        {"messages": chat[:1]},
        {"messages": [say("system", "Be brief."), *chat], "enable_thinking": False},
        {"messages": chat[:2], "add_generation_prompt": False, "enable_thinking": True},
        {"messages": [say("user", [{"type": "text", "text": "Hi"}])]},
        {"messages": [say("system", "Be brief."), *chat], "tools": tools},
        {"messages": tool_turns("", arguments), "tools": tools},
        {"messages": tool_turns(None, json.dumps(arguments)), "tools": tools},
        {"messages": [*tool_turns("Wait.", arguments, {}), *chat[1:]], "tools": tools},
    ]
    return [{"bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": True, **case} for case in cases]


def render(source: str, variables: Json) -> str | None:
    """None if jinja2 refuses."""
    try:
        return str(_compile_jinja_template(source).render(**variables, strftime_now=NOW.strftime))
    except Exception:  # A template can raise any of Python's errors.
        return None


def checksum(text: str | None) -> int | None:
    return None if text is None else zlib.adler32(text.encode())


def rows(items: list[Any]) -> str:
    return "[\n" + ",\n".join(json.dumps(item, ensure_ascii=False) for item in items) + "\n]"


def main() -> None:
    sources = [line.replace("⏎", "\n") for line in (DATA / "jinja_cases.txt").read_text().splitlines()]
    published = [
        [path.name, [checksum(render(path.read_text(), variables)) for variables in conversations()]]
        for path in sorted(PUBLISHED.glob("*.jinja"))
    ]
    fields = {
        "variables": json.dumps(VARIABLES, ensure_ascii=False),
        "cases": rows([[source, render(source, VARIABLES)] for source in sources]),
        "conversations": rows(conversations()),
        "published": rows(published),
    }
    (DATA / "jinja.json").write_text("{\n" + ",\n".join(f'"{key}": {text}' for key, text in fields.items()) + "\n}\n")


if __name__ == "__main__":
    main()
