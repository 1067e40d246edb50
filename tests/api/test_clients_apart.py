"""One client can neither see what another has left in the server, nor use up the server's room."""

import contextlib

import openai
import pytest
from harness import CARDS, form, wait_until
from realtime_call import Call, user_message

SECRET = "The code for the garden gate at the back of the house is 4821, so keep it safe."


def post(server, key, path, body):
    return server.request("POST", path, body, {"Authorization": f"Bearer {key}"})


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/completions", {"prompt": SECRET}),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": SECRET}]}),
    ],
)
def test_a_key_finds_only_its_own_prompts_in_the_cache(start_server, path, body):
    server = start_server("--api-key", "first,second")

    def cached(key):
        usage = post(server, key, path, body | {"max_tokens": 1}).json()["usage"]
        return usage["prompt_tokens_details"]["cached_tokens"]

    assert (cached("first"), cached("second")) == (0, 0)
    assert cached("first") == cached("second") > 15


def test_a_conversation_prefills_its_history_for_its_own_key(start_server):
    server = start_server("--api-key", "first,second")

    def connect(key):
        return openai.OpenAI(base_url=f"http://{server.address}/v1", api_key=key).realtime.connect(model="gpt-realtime")

    def cached(call):
        reply = call.respond(instructions=SECRET, output_modalities=["text"], max_output_tokens=1, conversation="none")
        return reply["usage"]["input_token_details"]["cached_tokens"]

    with connect("second") as owners, connect("first") as others:
        owner, other = Call(owners), Call(others)
        owner.update(instructions=SECRET)
        owner.add(user_message("Hi"))
        owner.respond(output_modalities=["text"], max_output_tokens=1)
        other.add(user_message("Hi"))
        assert cached(other) < 10 < cached(owner)


def test_uploads_together_have_a_limit_that_spares_small_requests(start_server):
    server = start_server("--max-upload", 4, "--max-body", 1, "--max-total-upload", 5)
    body, headers = form(file=CARDS.read_bytes() + bytes(3_800_000))

    def is_refused_beside_another():
        # The other sends all but its last bytes, and so holds its share. It may lose the race, so this is repeated.
        with contextlib.closing(
            server.send("POST", "/inference", body[:-20], headers | {"Content-Length": str(len(body))})
        ):
            reply = server.request("POST", "/inference", body, headers)
            assert server.upload("/inference", CARDS.read_bytes()).status == 200
        return reply.status == 503 and reply.error()["code"] == "too_many_uploads"

    wait_until(is_refused_beside_another)
    wait_until(lambda: server.request("POST", "/inference", body, headers).status == 200)


def test_a_huge_prompt_is_refused_before_it_is_tokenized(server):
    for path, body in (
        ("/v1/completions", {"prompt": "word " * 3_000_000}),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": "word " * 3_000_000}]}),
    ):
        error = server.request("POST", path, body).error()
        assert error["code"] == "context_length_exceeded"
        assert "far more tokens" in error["message"]  # Its tokens were never counted.
