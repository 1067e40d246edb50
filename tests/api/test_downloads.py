"""The default models are downloaded at their first request, here from a stand-in for the hub."""

import contextlib
import http.server
import json
import threading
import time

import pytest
from harness import MODELS, PATIENCE, receive

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


class Hub(http.server.BaseHTTPRequestHandler):
    """It refuses Qwen's models. Of all others, each file is huge, and comes slowly unless the hub is busy."""

    def do_HEAD(self):
        if self.server.is_busy:
            self.send_response(429)
            self.send_header("Retry-After", "300")
            self.end_headers()
            self.server.is_sending.set()
            return
        self.send_response(403 if "Qwen" in self.path else 200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", "b" * 64)
        if "/resolve/" in self.path and "Qwen" not in self.path:
            self.send_header("Content-Length", str(1 << 30))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if "/tree/" in self.path or "Qwen" in self.path:
            names = ("config.json", "tokenizer.json", "model.safetensors")
            self.wfile.write(json.dumps([{"type": "file", "path": name} for name in names]).encode())
            return
        self.server.is_sending.set()
        with contextlib.suppress(ConnectionError):
            while self.wfile.write(bytes(1024)):
                time.sleep(0.01)


@pytest.fixture
def hub():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as running:
        running.is_busy = False
        running.is_sending = threading.Event()
        threading.Thread(target=running.serve_forever).start()
        yield running
        running.shutdown()


@pytest.fixture
def bare_server(start_server, hub, tmp_path):
    """As after an installation: no flags, and no models."""
    variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
    variables |= {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    return start_server(environment=variables | dict.fromkeys([*MODELS, "HF_HUB_OFFLINE", "HF_TOKEN"]))


def test_a_default_that_cannot_be_downloaded_is_named_to_client_and_operator(bare_server):
    reply = bare_server.request("POST", "/v1/chat/completions", HELLO)
    assert (reply.status, reply.error()["code"]) == (503, "model_unavailable")
    assert "Qwen3-0.6B" in reply.error()["message"]
    assert reply.error()["message"] in bare_server.log.read_text()
    assert bare_server.request("GET", "/health").status == 200


@pytest.mark.parametrize("is_busy", [False, True])
def test_sigterm_ends_a_download(bare_server, hub, is_busy):
    hub.is_busy = is_busy
    waiting = bare_server.send("POST", "/v1/embeddings", {"input": "a"})
    assert hub.is_sending.wait(PATIENCE)
    bare_server.process.terminate()
    assert "stopping" in receive(waiting).error()["message"]
    assert bare_server.process.wait(PATIENCE) == 0
