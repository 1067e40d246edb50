"""Anthropic's Messages API. Every answer and event is held to the official client's types."""

import json

import anthropic
import pytest
from anthropic.types import ErrorResponse, Message, MessageTokensCount, ModelInfo, RawMessageStreamEvent
from harness import CHAT_MODEL, CITY, FRANCE, PATIENCE, TOOLS, strictly

WEATHER = {"name": "weather", "input_schema": CITY}
CALLING = {"tools": [WEATHER], "tool_choice": {"type": "any", "disable_parallel_tool_use": True}, "max_tokens": 80}
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 4}, "grammar": 'root ::= "Paris"', "max_tokens": 30}
QUESTION = {"role": "user", "content": FRANCE}
USUAL = {"model": "claude-sonnet-4-5", "messages": [QUESTION], "max_tokens": 12}


def connect(server, key="unused"):
    http = anthropic.DefaultHttpxClient(trust_env=False)
    return anthropic.Anthropic(base_url=server.url, api_key=key, max_retries=0, timeout=PATIENCE, http_client=http)


def post(server, **fields):
    return server.request("POST", "/v1/messages?beta=true", USUAL | {"temperature": 0} | fields)


def create(server, **fields):
    return post(server, **fields).parsed(Message)


def count(server, **fields):
    return server.request("POST", "/v1/messages/count_tokens", USUAL | fields).parsed(MessageTokensCount).input_tokens


def blocks(message):
    return [
        block.model_dump(include={"type", "text", "name", "input", "thinking", "signature"})
        for block in message.content
    ]


def test_the_answer_is_that_of_a_chat(server, client):
    messages = [{"role": "system", "content": "You know geography."}, QUESTION]
    chat = client.chat.completions.create(model="", messages=messages, temperature=0, max_tokens=12)
    message = create(server, system=[{"type": "text", "text": "You know geography."}])
    assert [block.text for block in message.content] == [chat.choices[0].message.content]
    assert (message.model, message.stop_reason, message.stop_sequence) == (CHAT_MODEL, "end_turn", None)
    usage = message.usage
    assert usage.cache_read_input_tokens > 0
    assert usage.input_tokens + usage.cache_read_input_tokens == chat.usage.prompt_tokens
    assert count(server, system="You know geography.") == chat.usage.prompt_tokens


@pytest.mark.parametrize("kind", ["text", "tool_use", "thinking"])
def test_a_stream_builds_the_whole_message(server, thinking_server, kind):
    fields = {"text": {}, "tool_use": CALLING, "thinking": THINKING}[kind]
    server = thinking_server if kind == "thinking" else server
    whole = create(server, **fields)
    assert (whole.content[0].type, whole.stop_reason) == (kind, "tool_use" if kind == "tool_use" else "end_turn")

    events = post(server, stream=True, **fields).named_events(RawMessageStreamEvent)
    bounds = [(f"content_block_{end}", index) for index in range(len(whole.content)) for end in ("start", "stop")]
    others = [(event.type, getattr(event, "index", None)) for event in events if event.type != "content_block_delta"]
    assert others == [("message_start", None), *bounds, ("message_delta", None), ("message_stop", None)]
    assert events[0].message.usage.cache_read_input_tokens == events[-2].usage.cache_read_input_tokens > 0
    with connect(server).messages.stream(**USUAL, extra_body={"temperature": 0} | fields) as stream:
        assert blocks(stream.get_final_message()) == blocks(whole)


def test_what_ended_the_text_is_reported(server):
    stopped = create(server, stop_sequences=["Berlin", "France"])
    assert (stopped.stop_reason, stopped.stop_sequence) == ("stop_sequence", "France")
    assert stopped.content[0].text == create(server).content[0].text.partition("France")[0]
    cut = create(server, max_tokens=2)
    assert (cut.stop_reason, cut.usage.output_tokens) == ("max_tokens", 2)


def test_a_last_message_of_the_assistants_is_continued(server):
    start = {"role": "assistant", "content": "The capital of France is"}
    assert create(server, messages=[QUESTION, start]).content[0].text.startswith(" Paris")


def test_a_schema_binds_the_answer(server):
    message = create(server, output_config={"format": {"type": "json_schema", "schema": CITY}}, max_tokens=30)
    assert json.loads(message.content[0].text) == {"city": "Paris"}


def test_results_follow_their_calls_as_in_a_chat(server, client):
    function = {"name": "weather", "arguments": '{"city": "Rome"}'}
    in_chat = [
        QUESTION,
        {
            "role": "assistant",
            "content": "Wait.",
            "tool_calls": [{"id": "a", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "a", "content": "Error: No such city"},
        {"role": "user", "content": "Try again.\n\nPlease."},
    ]
    call = {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Rome"}}
    result = {"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": "No such city"}
    messages = [
        QUESTION,
        {"role": "assistant", "content": [{"type": "text", "text": "Wait."}, call]},
        {"role": "user", "content": [{"type": "text", "text": "Try again."}, result]},
        {"role": "user", "content": "Please."},
    ]
    chat = client.chat.completions.create(model="", messages=in_chat, tools=TOOLS, max_tokens=1)
    assert count(server, messages=messages, tools=[WEATHER]) == chat.usage.prompt_tokens


def test_a_deferred_tool_is_shown_once_it_is_referred_to(server):
    def tokens(name, tools):
        content = [
            {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "tool_reference", "tool_name": name}]}
        ]
        search = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "search", "input": {}}]}
        return count(server, messages=[QUESTION, search, {"role": "user", "content": content}], tools=tools)

    deferred = [WEATHER | {"defer_loading": True}]
    assert tokens("weather", deferred) == tokens("weather", [WEATHER])
    assert tokens("time", deferred) == tokens("time", [])


def test_a_document_is_its_text(server):
    document = {
        "type": "document",
        "title": "Notes",
        "source": {"type": "text", "media_type": "text/plain", "data": "Hi."},
    }
    as_text = [{"role": "user", "content": "Notes\nHi."}]
    assert count(server, messages=[{"role": "user", "content": [document]}]) == count(server, messages=as_text)


def test_thinking_is_off_unless_asked_for_and_survives_being_hidden(thinking_server):
    def history_tokens(message):
        turns = [QUESTION, {"role": "assistant", "content": message.to_dict()["content"]}, QUESTION]
        return count(thinking_server, messages=turns)

    plain = create(thinking_server, **THINKING | {"thinking": None})
    shown = create(thinking_server, **THINKING)
    hidden = create(thinking_server, **THINKING | {"thinking": THINKING["thinking"] | {"display": "omitted"}})
    assert blocks(plain) == [{"type": "text", "text": "Paris"}]
    assert shown.content[0].thinking != hidden.content[0].thinking == ""
    assert history_tokens(shown) == history_tokens(hidden) > history_tokens(plain)


def test_requests_like_those_of_claude_code_share_their_prefix(server):
    def send(stamp):
        cached = {"cache_control": {"type": "ephemeral"}}
        schema = CITY | {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        return create(
            server,
            system=[
                {"type": "text", "text": f"x-anthropic-billing-header: cc_version=2.1.101; cch={stamp};"},
                {"type": "text", "text": "You are a careful programmer."} | cached,
            ],
            messages=[{"role": "user", "content": [{"type": "text", "text": FRANCE} | cached]}],
            tools=[{"name": "Read", "description": "Reads a file.", "input_schema": schema}],
            metadata={"user_id": "user_1"},
            max_tokens=32000,
            stop_sequences=[" "],
            thinking={"type": "adaptive"},
            output_config={"effort": "high"},
            context_management={"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        ).usage

    first, second = send("a5145"), send("0b3f9")
    assert second.input_tokens <= 16 < first.input_tokens


def test_models_keys_and_errors(start_server):
    server = start_server("--api-key", "secret", "--llm", f"one={CHAT_MODEL},two={CHAT_MODEL}", "--context", 64)
    client = connect(server, "secret")
    assert [model.id for model in client.models.list(limit=1)] == ["one", "two"]
    assert strictly(ModelInfo, client.models.with_raw_response.retrieve("two").read()).id == "two"

    def refusal(client, **fields):
        with pytest.raises(anthropic.APIStatusError) as caught:
            client.messages.create(**USUAL | fields)
        error = strictly(ErrorResponse, caught.value.response.text).error
        return caught.value.status_code, error.type, error.message

    assert refusal(connect(server, "wrong"))[:2] == (401, "authentication_error")
    assert refusal(client, model="three")[:2] == (404, "not_found_error")
    long = [{"role": "user", "content": "word " * 50}]
    tokens = client.messages.count_tokens(model="one", messages=long).input_tokens
    expected = (400, "invalid_request_error", f"prompt is too long: {tokens} tokens > 63 maximum")
    assert refusal(client, messages=long) == refusal(client, messages=long, stream=True) == expected


def test_a_failure_in_mid_stream_is_an_error_event(start_server):
    server = start_server("--request-timeout", 0.2, "--keep-alive", 0.01)
    server.request("POST", "/tokenize", {"content": ""})  # This loads the model.
    stream = connect(server).messages.create(
        **USUAL | {"max_tokens": 8000}, stream=True, extra_body={"ignore_eos": True}
    )
    with pytest.raises(anthropic.APIStatusError, match="timeout_error"):
        list(stream)


def saying(block):
    return {"messages": [{"role": "user", "content": [block]}]}


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"container": "container_1"}, "container"),
        ({"mcp_servers": [{"type": "url"}]}, "mcp_servers"),
        ({"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}, "context_management.edits[0]"),
        ({"output_config": {"task_budget": {"total": 9}}}, "output_config.task_budget"),
        ({"thinking": {"type": "between_tools"}}, "thinking.type"),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "tools[0].type"),
        ({"tools": [WEATHER | {"allowed_callers": ["code_execution_20250825"]}]}, "tools[0].allowed_callers"),
        ({"messages": []}, "messages"),
        (saying({"type": "image"}), "messages[0].content[0]"),
        (saying({"type": "document", "source": {"type": "base64"}}), "messages[0].content[0].source.type"),
        (saying({"type": "document", "citations": {"enabled": True}}), "messages[0].content[0].citations.enabled"),
    ],
    ids=str,
)
def test_a_field_that_cannot_be_honoured_is_named(server, fields, param):
    reply = post(server, **fields)
    assert reply.status == 400
    assert param in strictly(ErrorResponse, reply.body).error.message
