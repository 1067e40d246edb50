import json
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import openai
import pydantic
import pytest
from harness import CHAT_MODEL, FRANCE, THINKING_TEMPLATE, TOOLS, pulled_model
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk


def ask(client, question=FRANCE, **options):
    usual = {"model": "gpt-4o", "messages": [{"role": "user", "content": question}], "temperature": 0, "max_tokens": 12}
    return client.chat.completions.create(**usual | options)


def answer(client, question=FRANCE, **options):
    return ask(client, question, **options).choices[0].message.content


def complete(client, prompt="The capital of France is", **options):
    return client.completions.create(**{"model": CHAT_MODEL, "prompt": prompt, "temperature": 0} | options)


def test_a_b_a_gives_a_the_same_answer_twice(client):
    first, other, again = (ask(client, question) for question in (FRANCE, "What is the capital of Italy?", FRANCE))
    ChatCompletion.model_validate(first.to_dict())
    assert "Paris" in first.choices[0].message.content
    assert "Rome" in other.choices[0].message.content
    assert again.choices == first.choices
    assert (first.model, first.choices[0].finish_reason) == (CHAT_MODEL, "stop")
    assert again.usage.prompt_tokens_details.cached_tokens > 0


def test_concurrent_requests_get_the_answers_of_lone_ones(client):
    questions = [f"Name {count} colours." for count in range(2, 6)]
    with ThreadPoolExecutor(len(questions)) as pool:
        together = list(pool.map(lambda question: answer(client, question), questions))
    assert together == [answer(client, question) for question in questions]


def test_a_stream_adds_up_to_the_whole(client):
    whole = ask(client)
    *chunks, last = ask(client, stream=True, stream_options={"include_usage": True})
    for chunk in (*chunks, last):
        ChatCompletionChunk.model_validate(chunk.to_dict())
    assert chunks[0].choices[0].delta.role == "assistant"
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.choices[0].message.content
    assert [chunk.choices[0].finish_reason for chunk in chunks] == [None] * (len(chunks) - 1) + ["stop"]
    assert (last.choices, last.usage.total_tokens) == ([], whole.usage.total_tokens)


def test_limits_on_the_text(client):
    cut = ask(client, max_completion_tokens=3)
    assert (cut.choices[0].finish_reason, cut.usage.completion_tokens) == ("length", 3)
    assert answer(client, stop=["Paris"]) == answer(client).partition("Paris")[0]


def test_a_seed_repeats_several_different_choices(client):
    first, again = (ask(client, "Invent a name.", n=3, seed=7, temperature=1.5, max_tokens=6) for _ in range(2))
    assert first.choices == again.choices
    assert len({choice.message.content for choice in first.choices}) > 1
    assert [choice.index for choice in first.choices] == [0, 1, 2]


def test_log_probabilities_and_bias(client, server):
    [token] = ask(client, max_tokens=1, logprobs=True, top_logprobs=2).choices[0].logprobs.content
    best, second = token.top_logprobs
    assert (best.token, best.logprob) == (token.token, token.logprob)
    [banned] = server.request("POST", "/tokenize", {"content": token.token}).json()["tokens"]
    assert answer(client, max_tokens=1, logit_bias={str(banned): -100}) == second.token


def test_a_schema_binds_the_answer(client):
    class Capital(pydantic.BaseModel):
        city: Literal["Paris", "Rome"]
        is_large: bool

    messages = [{"role": "user", "content": FRANCE}]
    reply = client.chat.completions.parse(model="", messages=messages, response_format=Capital, temperature=0)
    assert reply.choices[0].message.parsed.city == "Paris"
    assert answer(client, response_format={"type": "json_object"}, max_tokens=2).startswith("{")


def test_tool_arguments_are_a_string_and_streamed_calls_have_an_index(client):
    options = {"tools": TOOLS, "tool_choice": "required", "parallel_tool_calls": False, "max_tokens": 80}
    [choice] = ask(client, "What is the weather in Rome?", **options).choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content, call.function.name) == ("tool_calls", None, "weather")
    assert json.loads(call.function.arguments)["city"] in ("Paris", "Rome")

    options["tool_choice"] = {"type": "function", "function": {"name": "weather"}}
    chunks = list(ask(client, "What is the weather in Rome?", stream=True, **options))
    for chunk in chunks:
        ChatCompletionChunk.model_validate(chunk.to_dict(), strict=True)
    first, *rest = [call for chunk in chunks for call in chunk.choices[0].delta.tool_calls or []]
    assert (first.index, first.type, first.function.name) == (0, "function", "weather")
    assert first.id
    assert {(piece.index, piece.id, piece.function.name) for piece in rest} == {(0, None, None)}
    assert "".join(piece.function.arguments for piece in (first, *rest)) == call.function.arguments
    assert chunks[-1].choices[0].finish_reason == "tool_calls"


@pytest.mark.parametrize("name", ["weather", "time"])
def test_only_an_allowed_tool_is_called(client, name):
    tools = [*TOOLS, {"type": "function", "function": TOOLS[0]["function"] | {"name": "time"}}]
    allowed = {"mode": "required", "tools": [{"type": "function", "function": {"name": name}}]}
    choice = {"type": "allowed_tools", "allowed_tools": allowed}
    reply = ask(client, tools=tools, tool_choice=choice, parallel_tool_calls=False, max_tokens=80)
    assert [call.function.name for call in reply.choices[0].message.tool_calls] == [name]


def test_verbosity_is_a_sentence_of_the_system_message(client):
    def prompt_tokens(system, **options):
        messages = [{"role": "system", "content": system}, {"role": "user", "content": FRANCE}]
        return ask(client, messages=messages, max_tokens=1, **options).usage.prompt_tokens

    assert prompt_tokens("Be kind.", verbosity="low") == prompt_tokens("Be kind.\n\nKeep your answers brief.")
    assert prompt_tokens("Be kind.", verbosity="medium") == prompt_tokens("Be kind.")


@pytest.mark.parametrize(
    "field",
    [
        {"audio": {"format": "wav", "voice": "alloy"}},
        {"function_call": "auto"},
        {"moderation": {"model": "omni-moderation-latest"}},
        {"top_logprobs": 2},
        {"web_search_options": {}},
    ],
    ids=str,
)
def test_a_field_that_cannot_be_honoured_is_named(client, field):
    with pytest.raises(openai.BadRequestError) as refusal:
        ask(client, extra_body=field)
    assert [refusal.value.param] == list(field)


def test_history_with_null_content_or_string_arguments_renders(client):
    def prompt_tokens(content, arguments):
        call = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": arguments}}
        messages = [
            {"role": "user", "content": [{"type": "text", "text": "What is the weather in Rome?"}]},
            {"role": "assistant", "content": content, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": "Sunny"},
        ]
        return ask(client, messages=messages, tools=TOOLS, max_tokens=1).usage.prompt_tokens

    assert prompt_tokens(None, '{"city":"Rome"}') == prompt_tokens("", {"city": "Rome"}) > prompt_tokens(None, "{}")


def test_reasoning_is_apart_from_the_answer(start_server, tmp_path):
    for file in pulled_model(CHAT_MODEL).iterdir():
        if file.name != "chat_template.jinja":
            (tmp_path / file.name).symlink_to(file)
    (tmp_path / "chat_template.jinja").write_text(THINKING_TEMPLATE)
    client = start_server("--llm", tmp_path).client()

    options = {"extra_body": {"reasoning_budget": 4, "grammar": 'root ::= "Paris"'}, "max_tokens": 30}
    message = ask(client, **options).choices[0].message
    assert message.content == "Paris"
    assert message.reasoning_content
    deltas = [chunk.choices[0].delta.to_dict() for chunk in ask(client, stream=True, **options)]
    assert "".join(delta.get("reasoning_content", "") for delta in deltas) == message.reasoning_content
    assert ask(client, reasoning_effort="none", **options).choices[0].message.to_dict() == {
        "role": "assistant",
        "content": "Paris",
    }


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_past_the_context_is_refused(client, stream):
    with pytest.raises(openai.BadRequestError) as refusal:
        ask(client, "word " * 9000, stream=stream)
    assert refusal.value.code == "context_length_exceeded"
    assert "This model's maximum context length is 8192 tokens" in refusal.value.message  # litellm looks for this.


@pytest.mark.parametrize(
    "fault",
    [
        {"messages": []},
        {"messages": [{"content": "No role."}]},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]},
        {"temperature": -1},
        {"max_tokens": 0},
        {"max_tokens": 1.5},
        {"n": 1000},
        {"stop": [1]},
        {"logit_bias": {"99999999": 1}},
        {"tools": [{"type": "function"}]},
        {"tool_choice": "required"},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": {"$ref": "#/nowhere"}}}},
        {"extra_body": {"grammar": "root ::= ("}},
    ],
    ids=str,
)
def test_a_bad_chat_request_is_refused(client, fault):
    with pytest.raises(openai.BadRequestError):
        ask(client, **fault)


def test_completions(client):
    whole = complete(client, max_tokens=4, logprobs=1)
    [choice] = Completion.model_validate(whole.to_dict()).choices
    assert choice.text.startswith(" Paris")
    assert "".join(choice.logprobs.tokens) == choice.text
    assert (choice.finish_reason, whole.usage.completion_tokens) == ("length", 4)
    streamed = "".join(chunk.choices[0].text for chunk in complete(client, max_tokens=4, stream=True, echo=True))
    assert streamed == "The capital of France is" + choice.text


def test_completions_of_several_prompts_and_of_tokens(client, server):
    prompts = ["The capital of France is", "1, 2, 3, 4"]
    reply = complete(client, prompts, max_tokens=1)
    assert [choice.text for choice in reply.choices] == [" Paris", ","]
    tokens = [server.request("POST", "/tokenize", {"content": prompt}).json()["tokens"] for prompt in prompts]
    assert complete(client, tokens, max_tokens=1).choices == reply.choices
    assert reply.usage.prompt_tokens == sum(map(len, tokens))
    with pytest.raises(openai.BadRequestError):
        complete(client, [1 << 40])


def test_the_pieces_of_tokens_spell_the_text(server):
    text = "Smile 🦜!"
    tokens = server.request("POST", "/tokenize", {"content": text, "with_pieces": True}).json()["tokens"]
    pieces = [token["piece"] for token in tokens]
    assert b"".join(piece.encode() if isinstance(piece, str) else bytes(piece) for piece in pieces) == text.encode()
    assert server.request("POST", "/tokenize", {"content": text}).json() == {
        "tokens": [token["id"] for token in tokens]
    }
    assert server.request("POST", "/tokenize", {"content": ""}).json() == {"tokens": []}


def test_a_text_that_a_limit_cuts_out_of_its_schema_says_so(server):
    body = {"prompt": "A pet: ", "max_tokens": 1, "json_schema": {"const": "a long name for a myna"}}
    [warning] = server.request("POST", "/v1/completions", body).json()["warnings"]
    assert "may not satisfy the schema" in warning
