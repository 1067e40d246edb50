"""OpenAI's Responses API. Every answer and event is held to the official client's types."""

import json
from typing import Literal

import openai
import pydantic
import pytest
from harness import CITY, FRANCE, TOOLS
from openai.types.responses import InputTokenCountResponse, Response, ResponseItemList, ResponseStreamEvent

WEATHER = {"type": "function", "name": "weather", "parameters": CITY, "strict": True}
CALLING = {"tools": [WEATHER], "tool_choice": "required", "parallel_tool_calls": False, "max_output_tokens": 80}
REASONING = {"reasoning_budget": 4, "grammar": 'root ::= "Paris"', "max_output_tokens": 30}


def post(server, key="unused", **fields):
    body = {"model": "gpt-5", "input": FRANCE, "temperature": 0, "max_output_tokens": 12} | fields
    return server.request("POST", "/v1/responses", body, {"Authorization": f"Bearer {key}"})


def create(server, **fields):
    return post(server, **fields).parsed(Response)


def count(server, **fields):
    return server.request("POST", "/v1/responses/input_tokens", fields).parsed(InputTokenCountResponse).input_tokens


def without_ids(response):
    return [item.model_dump(exclude={"id", "call_id"}) for item in response.output]


def steps(events):
    """The types of the events, with a run of deltas as one."""
    types = [event.type.removeprefix("response.") for event in events]
    return [kind for kind, last in zip(types, [None, *types], strict=False) if kind != last]


def test_the_answer_is_that_of_a_chat(server, client):
    messages = [{"role": "system", "content": "You know geography."}, {"role": "user", "content": FRANCE}]
    chat = client.chat.completions.create(model="", messages=messages, temperature=0, max_tokens=12)
    response = create(server, instructions="You know geography.", metadata={"a": "b"}, top_p=0.7)
    assert (response.status, response.output_text) == ("completed", chat.choices[0].message.content)
    assert "Paris" in response.output_text
    usage = response.usage
    assert (usage.input_tokens, usage.output_tokens) == (chat.usage.prompt_tokens, chat.usage.completion_tokens)
    assert usage.input_tokens_details.cached_tokens > 0
    assert (response.instructions, response.metadata, response.top_p) == ("You know geography.", {"a": "b"}, 0.7)
    assert count(server, instructions="You know geography.", input=FRANCE) == usage.input_tokens


@pytest.mark.parametrize(
    ("fields", "part"),
    [
        ({}, ["content_part.added", "output_text.delta", "output_text.done", "content_part.done"]),
        (CALLING, ["function_call_arguments.delta", "function_call_arguments.done"]),
    ],
    ids=["text", "call"],
)
def test_a_stream_builds_the_whole_response(server, fields, part):
    events = post(server, stream=True, **fields).named_events(ResponseStreamEvent)
    assert steps(events) == ["created", "in_progress", "output_item.added", *part, "output_item.done", "completed"]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    [item] = events[-1].response.output
    assert {event.item_id for event in events if hasattr(event, "item_id")} == {item.id}
    deltas = [event.delta for event in events if hasattr(event, "delta")]
    assert len(deltas) > 1
    assert "".join(deltas) == (item.arguments if fields else item.content[0].text)
    assert without_ids(events[-1].response) == without_ids(create(server, **fields))


def test_a_limit_leaves_it_incomplete(server):
    *_, last = post(server, stream=True, max_output_tokens=2).named_events(ResponseStreamEvent)
    assert (last.type, last.response.incomplete_details.reason) == ("response.incomplete", "max_output_tokens")
    assert (last.response.status, last.response.output[0].status) == ("incomplete", "incomplete")
    assert last.response.usage.output_tokens == 2


def test_a_schema_binds_the_answer_that_the_client_streams(client):
    class Capital(pydantic.BaseModel):
        city: Literal["Paris", "Rome"]

    with client.responses.stream(model="", input=FRANCE, text_format=Capital, temperature=0) as stream:
        assert stream.get_final_response().output_parsed == Capital(city="Paris")


def test_log_probabilities_spell_the_text(server):
    [part] = create(server, top_logprobs=2, max_output_tokens=4).output[0].content
    assert "".join(token.token for token in part.logprobs) == part.text
    assert {len(token.top_logprobs) for token in part.logprobs} == {2}


def test_a_call_and_its_output_are_those_of_a_chat(server, client):
    first = create(server, input="What is the weather in Rome?", **CALLING)
    [call] = first.output
    assert json.loads(call.arguments)["city"] in ("Paris", "Rome")
    function = {"name": "weather", "arguments": call.arguments}
    messages = [
        {"role": "user", "content": "What is the weather in Rome?"},
        {"role": "assistant", "tool_calls": [{"id": call.call_id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": call.call_id, "content": "Sunny"},
    ]
    chat = client.chat.completions.create(model="", messages=messages, tools=TOOLS, max_tokens=1)

    output = {"type": "function_call_output", "call_id": call.call_id, "output": "Sunny"}
    for history in (
        {"input": [output], "previous_response_id": first.id},
        {"input": [messages[0], call.to_dict(), output]},
        {"input": [messages[0], {"type": "item_reference", "id": call.id}, output]},
    ):
        assert count(server, tools=[WEATHER | {"strict": False}], **history) == chat.usage.prompt_tokens


def test_a_conversation_goes_on_without_its_instructions(server, client):
    first = create(server, instructions="You know geography.")
    second = create(server, input="And of Italy?", previous_response_id=first.id)
    turns = [("user", FRANCE), ("assistant", first.output_text), ("user", "And of Italy?")]
    spelled = create(server, input=[{"role": role, "content": text} for role, text in turns])
    assert (second.output_text, second.usage.input_tokens) == (spelled.output_text, spelled.usage.input_tokens)

    client.responses.delete(first.id)  # The client goes on to use this connection.
    assert server.request("GET", f"/v1/responses/{first.id}").status == 404
    assert server.request("GET", f"/v1/responses/{second.id}").parsed(Response) == second
    listed = server.request("GET", f"/v1/responses/{second.id}/input_items").parsed(ResponseItemList)
    assert [(item.role, item.content[0].text) for item in listed.data] == turns[::-1]
    pages = client.responses.input_items.list(second.id, order="asc", limit=2)
    assert (len(pages.data), [item.content[0].text for item in pages]) == (2, [text for _, text in turns])


def test_the_store_is_bounded_and_apart_for_each_key(start_server):
    server = start_server("--api-key", "ann,bob", "--max-responses", 2, "--max-response-store", 1)

    def made(key, **fields):
        return create(server, key=key, max_output_tokens=1, **fields)

    def is_kept(key, response):
        return server.request("GET", f"/v1/responses/{response.id}", None, {"X-Api-Key": key}).status == 200

    bobs, *anns = made("bob"), made("ann"), made("ann"), made("ann"), made("ann", store=False)
    assert [is_kept("ann", response) for response in (*anns, bobs)] == [False, True, True, False, False]
    assert post(server, "ann", previous_response_id=bobs.id).error()["code"] == "previous_response_not_found"
    assert post(server, "ann", input=[{"id": bobs.output[0].id}]).error()["param"] == "input[0].id"
    assert server.request("DELETE", f"/v1/responses/{bobs.id}", None, {"X-Api-Key": "ann"}).status == 404

    large = [made("ann", user="x" * size) for size in (600_000, 600_000, 1_100_000)]
    assert [is_kept("ann", response) for response in large] == [False, True, False]
    assert [response.store for response in large] == [True, True, False]
    assert is_kept("bob", bobs)


@pytest.mark.parametrize("as_summary", [False, True])
def test_reasoning_is_an_item_that_can_be_sent_back(thinking_server, as_summary):
    fields = REASONING | {
        "include": ["reasoning.encrypted_content"],
        "reasoning": {"summary": "auto"} if as_summary else {},
    }
    events = post(thinking_server, stream=True, **fields).named_events(ResponseStreamEvent)
    response = events[-1].response
    reasoning, _ = response.output
    [part] = reasoning.summary if as_summary else reasoning.content
    delta = f"response.reasoning_{'summary_' * as_summary}text.delta"
    assert "".join(event.delta for event in events if event.type == delta) == part.text != ""
    assert response.output_text == "Paris"
    assert 0 < response.usage.output_tokens_details.reasoning_tokens < response.usage.output_tokens

    def tokens(item, **more):
        turns = [{"role": "user", "content": FRANCE}, *item, {"role": "assistant", "content": "Paris"}]
        return count(thinking_server, input=[*turns, {"role": "user", "content": "Why?"}], **more)

    packed = {"type": "reasoning", "summary": [], "encrypted_content": reasoning.encrypted_content}
    assert tokens([packed]) == tokens([reasoning.to_dict() | {"encrypted_content": None}]) > tokens([])
    assert tokens([packed], reasoning={"context": "current_turn"}) == tokens([])
    assert len(create(thinking_server, **REASONING, reasoning={"effort": "none"}).output) == 1


def test_only_truncation_lets_a_conversation_outgrow_the_context(thinking_server):
    def turns(numbers):
        said = [(role, f"Turn {number} of this.") for number in numbers for role in ("user", "assistant")]
        return [{"role": role, "content": text} for role, text in [("system", "Be kind."), *said, ("user", "Now?")]]

    assert post(thinking_server, input=turns(range(10, 50))).error()["code"] == "context_length_exceeded"
    reply = post(thinking_server, input=turns(range(10, 50)), truncation="auto", max_output_tokens=1)
    assert "earliest messages were left out" in reply.json()["warnings"][0]
    lengths = [count(thinking_server, input=turns(range(first, 50))) for first in range(10, 50)]
    # Whole turns go, and up to half of those that would fit.
    assert reply.parsed(Response).usage.input_tokens in [length for length in lengths if 128 < length < 256]


def test_a_failure_in_mid_stream_ends_it_with_the_proper_events(start_server):
    server = start_server("--request-timeout", 0.2, "--keep-alive", 0.01)
    server.request("POST", "/tokenize", {"content": ""})  # This loads the model.
    fields = {"stream": True, "ignore_eos": True, "max_output_tokens": 8000}
    *_, error, failed = post(server, **fields).named_events(ResponseStreamEvent)
    assert (error.type, error.code, failed.response.status) == ("error", "timeout", "failed")
    with pytest.raises(openai.APIError, match="took longer"):
        list(server.client().responses.create(model="", input=FRANCE, stream=True, extra_body=fields))


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"background": True}, "background"),
        ({"conversation": "conv_1"}, "conversation"),
        ({"context_management": [{"type": "compaction"}]}, "context_management"),
        ({"moderation": {"model": "omni-moderation-latest"}}, "moderation"),
        ({"prompt": {"id": "pmpt_1"}}, "prompt"),
        ({"reasoning": {"mode": "pro"}}, "reasoning.mode"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"tools": [WEATHER | {"defer_loading": True}]}, "tools[0].defer_loading"),
        ({"tools": [WEATHER], "tool_choice": {"type": "file_search"}}, "tool_choice.type"),
        ({"text": {"format": {"type": "json_schema", "name": "x"}}}, "text.format.schema"),
        ({"input": []}, "input"),
        ({"input": [{"type": "web_search_call", "id": "ws_1"}]}, "input[0].type"),
        ({"input": [{"role": "user", "content": [{"type": "input_image"}]}]}, "input[0].content[0]"),
        ({"input": [{"role": "user", "content": [{"type": "input_file"}]}]}, "input[0].content[0].type"),
        ({"max_output_tokens": 0}, "max_output_tokens"),
    ],
    ids=str,
)
def test_a_field_that_cannot_be_honoured_is_named(server, fields, param):
    reply = post(server, **fields)
    assert (reply.status, reply.error()["param"]) == (400, param)


def test_a_result_without_its_call_is_refused(server):
    result = {"type": "function_call_output", "call_id": "lost", "output": "1"}
    reply = server.request("POST", "/v1/responses", {"input": [result], "max_output_tokens": 1})
    assert (reply.status, "lost" in reply.error()["message"]) == (400, True)


def test_a_last_message_is_continued_on_request(server):
    def tokens(**fields):
        messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "1, 2, 3,"}]
        return server.request("POST", "/v1/responses/input_tokens", {"input": messages} | fields).json()["input_tokens"]

    assert tokens(continue_final_message=True) < tokens()
