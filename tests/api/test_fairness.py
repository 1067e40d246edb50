"""No client waits for another's heavy request or slow reading."""

import contextlib
import json
import select
import socket
import time

from harness import PATIENCE, wait_until
from realtime_call import Call, user_message

LONG_PROMPT = "The quick brown fox jumps over the lazy dog. " * 700  # 7,000 tokens.
SHORT = {"messages": [{"role": "user", "content": "Name a bird."}], "max_tokens": 2}
LONG_SPEECH = {"input": "It rained all day. " * 200, "response_format": "pcm", "sample_rate": 48000}  # Over 20 MB.


def has_answer(connection):
    return bool(select.select([connection.sock], [], [], 0)[0])


def slow_reader(server, body):
    """A connection with so small a buffer that the server learns of each kilobyte that is read."""
    host, port = server.address.split(":")
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(PATIENCE)
    connection.connect((host, int(port)))
    text = json.dumps(body)
    connection.sendall(f"POST /v1/audio/speech HTTP/1.1\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
    return connection


def test_a_short_chat_overtakes_a_long_prompt_and_many_choices(start_server):
    server = start_server("--parallel", 4)
    for heavy in ({"prompt": LONG_PROMPT, "max_tokens": 1}, {"prompt": "Once", "n": 8, "max_tokens": 4000}):
        with contextlib.closing(server.send("POST", "/v1/completions", heavy | {"ignore_eos": True})) as connection:
            wait_until(lambda: server.metric("jobs_running") == 1)
            assert server.request("POST", "/v1/chat/completions", SHORT).status == 200
            assert not has_answer(connection)
        wait_until(lambda: server.metric("jobs_running") == 0)


def test_a_turn_goes_before_another_calls_instructions(start_server):
    client = start_server().client()
    with (
        client.realtime.connect(model="gpt-realtime") as first,
        client.realtime.connect(model="gpt-realtime") as second,
    ):
        heavy, light = Call(first), Call(second)
        heavy.update(instructions=LONG_PROMPT)
        heavy.add(user_message("Hi"))
        heavy.send("response.create", response={"output_modalities": ["text"], "max_output_tokens": 1})
        heavy.until("response.created")
        light.add(user_message("Hi"))
        light.respond(output_modalities=["text"], max_output_tokens=1)
        heavy.send("response.cancel")
        assert heavy.until("response.done")["response"]["status"] == "cancelled"


def test_speech_that_waits_for_its_reader_holds_no_slot(start_server):
    server = start_server("--parallel", 1, "--client-timeout", PATIENCE)
    with slow_reader(server, LONG_SPEECH) as reader:
        assert reader.recv(12) == b"HTTP/1.1 200"
        assert server.request("POST", "/v1/audio/speech", {"input": "Yes."}).status == 200
        assert server.metric("jobs_running") == 1


def test_only_a_reader_that_takes_nothing_is_timed_out(start_server):
    server = start_server("--client-timeout", 1)
    with slow_reader(server, LONG_SPEECH) as steady, slow_reader(server, LONG_SPEECH):
        wait_until(lambda: server.metric("jobs_running") == 2)
        wait_until(lambda: steady.recv(4096) and server.metric("jobs_running") == 1)
        for _ in range(100):  # Twice the timeout, in which the socket's full buffer never falls by a third.
            assert steady.recv(4096)
            time.sleep(0.02)
        assert server.metric("jobs_running") == 1
