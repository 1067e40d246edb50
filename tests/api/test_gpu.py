"""The server on a GPU that is too small: the emulator of tests/cuda, which is slow, so it gets very little work."""

import pytest
from harness import EMULATOR, needs_emulator

pytestmark = needs_emulator


@pytest.fixture
def on_card(start_server):
    def start(megabytes):
        variables = {"MYNA_MODULES": str(EMULATOR), "MYNA_EMULATED_MEGABYTES": str(megabytes)}
        return start_server("--device", "cuda", environment=variables)

    return start


def test_a_request_that_does_not_fit_gets_503_and_the_next_is_answered(on_card, server):
    small = on_card(420)  # A MiniLM takes 45 MB, and its temporaries 256 MB.

    def vector(source):
        return source.request("POST", "/v1/embeddings", {"input": "cat"}).json()["data"][0]["embedding"]

    first = vector(small)
    assert first == pytest.approx(vector(server), abs=0.02)
    reply = small.request("POST", "/v1/rerank", {"query": "a", "documents": ["b"]})
    assert (reply.status, reply.error()["code"], reply.error()["type"]) == (503, "out_of_memory", "server_error")
    assert "the GPU is out of memory" in reply.error()["message"]
    assert vector(small) == first


def test_a_model_that_does_not_fit_gets_503(on_card):
    reply = on_card(20).request("POST", "/v1/embeddings", {"input": "cat"})
    assert reply.status == 503 and "the GPU is out of memory" in reply.error()["message"]


def test_a_session_that_does_not_fit_gets_an_error_event(on_card):
    small = on_card(120)  # Whisper fits, but not its caches.
    with small.client().realtime.connect(extra_query={"intent": "transcription"}) as connection:
        error = connection.recv().error
    assert (error.type, error.code) == ("server_error", "out_of_memory")
    assert small.request("GET", "/health").status == 200
