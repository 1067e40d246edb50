import base64
import http.client
import json
import os
import random
import re
import select
import socket
import ssl
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
import websockets
import websockets.sync.client
from harness import AUSTEN, CHAT_MODEL, MODELS, PATIENCE, PROGRAM, VOICE, form, receive, silence, wait_until, wav
from openai.types import Model

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
ENDLESS = {"prompt": "Once", "max_tokens": -1, "ignore_eos": True}
SHORT = {"prompt": "Once", "max_tokens": 1}


def loaded(server):
    return {model["id"] for model in server.request("GET", "/v1/models").json()["data"] if model["loaded"]}


def connect(server):
    host, port = server.address.split(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def open_websocket(server, **options):
    url = f"ws{server.url.removeprefix('http')}/v1/realtime?intent=transcription"
    return websockets.sync.client.connect(url, proxy=None, open_timeout=PATIENCE, **options)


def next_event(websocket):
    return json.loads(websocket.recv(PATIENCE))["type"]


def test_models_are_listed(client):
    models = [Model.model_validate(model.to_dict()) for model in client.models.list()]
    assert [model.id for model in models][:3] == [CHAT_MODEL, "tiny", VOICE]
    assert client.models.retrieve(CHAT_MODEL).role == "language"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("nothing")


def test_a_request_names_only_what_is_served(client, tmp_path):
    for name in (EMBEDDER, "tiny", "openai-community/gpt2", str(tmp_path)):
        with pytest.raises(openai.NotFoundError) as refusal:
            client.completions.create(model=name, prompt="Once")
        assert refusal.value.code == "model_not_found"


def test_models_load_on_demand_and_give_way_to_the_budget(start_server):
    server = start_server("--embedder", f"first={EMBEDDER},second={EMBEDDER}", "--memory-budget", 1)
    assert loaded(server) == set()
    for asked, used in (("second", "second"), ("default", "first")):
        assert server.request("POST", "/v1/embeddings", {"model": asked, "input": "a"}).json()["model"] == used
        wait_until(lambda used=used: loaded(server) == {used})


def test_an_idle_model_is_dropped_and_comes_back(start_server):
    server = start_server("--idle-timeout", 0.05)
    first = server.request("POST", "/v1/embeddings", {"input": "a"}).json()
    assert "data" in first, first
    wait_until(lambda: loaded(server) == set())
    assert server.request("POST", "/v1/embeddings", {"input": "a"}).json() == first


def test_a_broken_model_fails_only_its_own_requests(start_server, tmp_path):
    (tmp_path / "broken.gguf").write_bytes(b"GGUF")
    server = start_server("--llm", tmp_path / "broken.gguf")
    reply = server.request("POST", "/v1/completions", SHORT | {"model": "broken.gguf"})
    assert (reply.status, reply.error()["code"]) == (503, "model_unavailable")
    assert "cannot load broken.gguf" in server.log.read_text()
    assert server.request("POST", "/v1/embeddings", {"input": "a"}).status == 200


@pytest.fixture
def tiny_models(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "data/released/files.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_a_model_that_is_overwritten_in_use_is_loaded_again(start_server, tiny_models):
    [talker] = tiny_models.rglob("talker.gguf")
    server = start_server("--tts", talker)

    def status():
        return server.request("POST", "/v1/audio/speech", {"input": "Hi.", "response_format": "pcm"}).status

    contents = talker.read_bytes()
    assert status() == 200
    talker.write_bytes(contents[:100])
    assert status() == 503
    talker.write_bytes(contents)
    assert status() == 200


def test_a_request_starts_from_the_operators_sampling_and_may_replace_it(server, start_server):
    def text(host, **fields):
        body = {"prompt": "cat cat cat cat cat dog cat cat cat cat", "max_tokens": 8, "temperature": 0} | fields
        return host.request("POST", "/v1/completions", body).json()["choices"][0]["text"]

    [dog] = server.request("POST", "/tokenize", {"content": " dog"}).json()["tokens"]
    tuned = start_server("--frequency-penalty", 2, "--penalty-window", 1, "--logit-bias", f"{dog}=50")
    assert text(tuned) == " dog" * 8
    assert text(tuned, logit_bias={}) == text(server, frequency_penalty=2, penalty_window=1)
    assert text(tuned, logit_bias={}) != text(server, frequency_penalty=2)


def test_a_draft_model_with_another_vocabulary_fails_the_load(start_server, tiny_models):
    server = start_server("--draft-model", next(tiny_models.rglob("language.gguf")))
    reply = server.request("POST", "/v1/completions", SHORT)
    assert (reply.status, "vocabulary" in reply.error()["message"]) == (503, True)


def test_a_full_queue_answers_429_and_clients_that_leave_free_it(start_server):
    server = start_server("--parallel", 1, "--max-requests", 2, "--keep-alive", 0.05)
    running = server.send("POST", "/v1/completions", ENDLESS)
    wait_until(lambda: server.metric("jobs_running") == 1)
    queued = server.send("POST", "/v1/completions", ENDLESS | {"stream": True})
    stream = queued.getresponse()
    assert stream.readline() == b": keep-alive\n"
    assert server.metric("jobs_waiting") == 1
    with pytest.raises(openai.RateLimitError):
        server.client().completions.create(model="", **SHORT)

    stream.close()
    queued.close()
    wait_until(lambda: server.metric("jobs_waiting") == 0)
    running.close()
    wait_until(lambda: server.metric('jobs_total{outcome="cancelled"}') == 2)
    assert server.request("POST", "/v1/completions", SHORT).status == 200
    wait_until(lambda: server.metric('requests_total{route="/v1/completions",status="499"}') == 2)
    assert server.metric("generated_tokens_total") == 1


def test_others_are_served_while_many_texts_compile_a_large_grammar(start_server):
    server = start_server("--keep-alive", PATIENCE)
    assert server.request("POST", "/v1/embeddings", {"input": "a"}).status == 200
    grammar = "root ::= " + " | ".join(f'"w{number}"' for number in range(70_000))
    large = server.send("POST", "/v1/completions", SHORT | {"n": 64, "grammar": grammar, "stream": True})
    wait_until(lambda: server.metric("jobs_running") == 1)
    assert server.request("POST", "/v1/embeddings", {"input": "a"}).status == 200
    assert not select.select([large.sock], [], [], 0)[0]
    large.close()


def test_huge_texts_to_tokenize_do_not_take_their_memory_all_at_once(start_server):
    server = start_server()

    def peak_after(count, text):
        waiting = [server.send("POST", "/tokenize", {"content": text}) for _ in range(count)]
        # Replies come in any order, and the server gives up on one that nobody reads.
        with ThreadPoolExecutor(count) as readers:
            assert [reply.status for reply in readers.map(receive, waiting)] == [200] * count
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])

    idle = peak_after(1, "a")
    one, four = (peak_after(count, "a" * 4_000_000) for count in (1, 4))
    if one == idle:
        pytest.skip("the peak of loading the model hides that of a prompt, as under ThreadSanitizer")
    assert four - idle < 2.5 * (one - idle)


def test_a_request_runs_out_of_time(start_server):
    server = start_server("--request-timeout", 0.5)
    reply = server.request("POST", "/v1/completions", ENDLESS)
    assert (reply.status, reply.error()["code"]) == (504, "timeout")
    with pytest.raises(openai.APIError, match="took longer"):
        list(server.client().completions.create(model="", prompt="Once", stream=True, extra_body=ENDLESS))


def test_a_stalled_client_is_let_go(start_server):
    server = start_server("--client-timeout", 0.5)
    for start in (b"", b"GET /health HTTP/1.1\r\nHo", b"POST /tokenize HTTP/1.1\r\nContent-Length: 9\r\n\r\n{"):
        with connect(server) as stalled:
            stalled.sendall(start)
            assert stalled.makefile("rb").read().startswith(b"HTTP/1.1 400" if start else b"")


def test_limits_on_size(start_server):
    server = start_server("--max-body", 1, "--max-upload", 1, "--max-audio", 10)
    text = json.dumps({"input": "a" * (1 << 20)}).encode()
    upload, headers = form(file=wav(silence(40)))
    assert server.request("POST", "/v1/embeddings", text).status == 413
    assert server.request("POST", "/v1/embeddings", iter([text] * 8)).status == 413  # In chunks, with no stated length.
    assert server.request("POST", "/inference", upload, headers).error()["code"] == "request_too_large"
    assert server.request("POST", "/inference", iter([upload]), headers).error()["code"] == "request_too_large"
    assert server.upload("/inference", wav(silence(10))).status == 200
    for seconds in (10.5, 20):
        assert server.upload("/inference", wav(silence(seconds))).error()["code"] == "audio_too_long"


def test_the_limit_on_connections(start_server):
    server = start_server("--max-connections", 2)
    held = [server.send("GET", "/health") for _ in range(2)]
    assert [connection.getresponse().read() for connection in held] == [b'{"status":"ok"}'] * 2
    assert server.request("GET", "/health").error()["code"] == "too_many_connections"
    for connection in held:
        connection.close()
    wait_until(lambda: server.request("GET", "/health").status == 200)


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b'{"content": "\xff"}', b'{"a": 1e999}', b'{"a":' + b"[" * 100_000, b"{" + b'"a":1,' * 2000],
    ids=lambda body: str(body[:16]),
)
def test_bad_json_is_refused(server, body):
    reply = server.request("POST", "/tokenize", body)
    assert (reply.status, reply.error()["code"]) == (400, "invalid_json")


def test_a_field_of_any_wrong_type_is_the_clients_fault(server):
    chat = "model messages tools tool_choice response_format stop seed n logit_bias stream_options chat_template_kwargs"
    routes = {
        "/v1/chat/completions": ({"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}, chat),
        "/v1/completions": (SHORT, "prompt echo logprobs json_schema grammar suffix best_of top_k"),
        "/v1/embeddings": ({"input": "a"}, "input dimensions encoding_format"),
        "/v1/rerank": ({"query": "a", "documents": ["b"]}, "query documents top_n"),
        "/v1/audio/speech": ({"input": "Hi"}, "input voice speed seed language stream_format"),
    }
    values = [True, -7, 1e30, "\0", [], [None], [[]], [{}], {}, {"type": 1}, {"function": []}, [{"role": 1, "text": 1}]]
    chooser = random.Random(8)
    for path, (usual, names) in routes.items():
        for name in names.split():
            for value in chooser.sample(values, 4):
                reply = server.request("POST", path, usual | {name: value})
                assert reply.status in (200, 400, 404), (name, value, reply.body)


def test_unknown_routes_and_methods(server):
    for method, path, status in (("GET", "/v1/nothing", 404), ("POST", "/nothing", 404), ("GET", "/tokenize", 405)):
        reply = server.request(method, path)
        assert (reply.status, reply.error()["type"]) == (status, "invalid_request_error")


def test_api_keys(start_server):
    server = start_server(environment={"MYNA_API_KEY": "first,second"})
    assert server.client("second").models.list().data
    with pytest.raises(openai.AuthenticationError):
        server.client("secon").audio.transcriptions.create(model="", file=AUSTEN)
    statuses = {path: server.request("GET", path).status for path in ("/", "/health", "/metrics", "/v1/models")}
    assert statuses == {"/": 200, "/health": 200, "/metrics": 401, "/v1/models": 401}


def test_other_origins_and_hosts_are_refused_unless_allowed(start_server):
    server = start_server("--allow-origin", "https://app.test/", "--allow-host", "myna.test")
    for headers, status in (
        ({"Origin": server.url}, 200),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "localhost:80"}, 200),
        ({"Host": "[::1]:80"}, 200),
        ({"Host": "Myna.test", "Origin": "http://myna.test"}, 200),
        ({"Host": "other.test", "Origin": "http://other.test"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
    ):
        reply = server.request("GET", "/v1/models", headers=headers)
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, None), headers
    asked = {"Origin": "https://app.test", "Access-Control-Request-Headers": "authorization"}
    reply = server.request("OPTIONS", "/v1/embeddings", headers=asked)
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (204, "https://app.test")
    assert reply.headers["Access-Control-Allow-Headers"] == "authorization"


def test_a_websocket_needs_the_key_and_an_allowed_origin(start_server):
    server = start_server("--api-key", "secret")
    as_browser = {"subprotocols": ["realtime", "openai-insecure-api-key.secret"]}
    for options in (as_browser | {"origin": server.url}, {"additional_headers": {"Authorization": "Bearer secret"}}):
        with open_websocket(server, **options) as websocket:
            assert next_event(websocket) == "session.created"
    for options, status in (({}, 401), (as_browser | {"origin": "https://other.test"}, 403)):
        with pytest.raises(websockets.InvalidStatus) as refusal, open_websocket(server, **options):
            pass
        assert refusal.value.response.status_code == status
    assert server.request("GET", "/v1/realtime").status == 426
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    upgrade |= {"Sec-WebSocket-Key": base64.b64encode(bytes(16)), "Authorization": "Bearer secret"}
    assert server.request("GET", "/v1/realtime", headers=upgrade | {"Host": "other.test"}).status == 403


@pytest.fixture
def certificate(tmp_path):
    files = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files


def test_tls(start_server, certificate):
    server = start_server("--tls-cert", certificate[0], "--tls-key", certificate[1])
    client = server.client(verify=ssl.create_default_context(cafile=certificate[0]))
    assert "young man" in client.audio.transcriptions.create(model="", file=AUSTEN).text
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        server.request("GET", "/health")


def test_a_websocket_over_tls_is_read_while_it_is_written_and_says_goodbye(start_server, certificate):
    server = start_server("--tls-cert", certificate[0], "--tls-key", certificate[1])
    append = json.dumps({"type": "input_audio_buffer.append", "audio": base64.b64encode(bytes(4800)).decode()})
    with open_websocket(server, ssl=ssl.create_default_context(cafile=certificate[0]), max_queue=None) as websocket:
        for _ in range(200):
            websocket.send(append)
            websocket.send('{"type": "input_audio_buffer.clear"}')
        assert [next_event(websocket) for _ in range(201)] == ["session.created"] + ["input_audio_buffer.cleared"] * 200
        server.process.terminate()
        with pytest.raises(websockets.ConnectionClosedOK) as closing:
            next_event(websocket)
        assert closing.value.rcvd.code == 1001
    assert server.process.wait(PATIENCE) == 0


def test_a_unix_socket_replaces_a_stale_one_and_is_removed(start_server, tmp_path):
    path = tmp_path / "socket"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    server = start_server("--socket", path)
    connection = http.client.HTTPConnection("myna")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(str(path))
    connection.request("GET", "/health")
    assert receive(connection).json() == {"status": "ok"}
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0
    assert not path.exists()


def test_sigterm_lets_a_request_finish_and_refuses_new_ones(start_server):
    server = start_server("--drain-timeout", PATIENCE)
    body = b'{"input": "a"}'
    with connect(server) as early:
        early.sendall(b"POST /v1/embeddings HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body))
        replies = early.makefile("rb")
        assert replies.readline().startswith(b"HTTP/1.1 100")
        server.process.terminate()
        wait_until(lambda: server.request("GET", "/health").status == 503)
        early.sendall(body)
        assert replies.read().startswith(b"\r\nHTTP/1.1 200")
    assert server.process.wait(PATIENCE) == 0


def test_sigterm_cuts_a_request_that_outlasts_the_drain(start_server):
    server = start_server("--drain-timeout", 0.1)
    endless = server.send("POST", "/v1/completions", ENDLESS)
    wait_until(lambda: server.metric("jobs_running") == 1)
    server.process.terminate()
    with pytest.raises(ConnectionError):
        receive(endless)
    assert server.process.wait(PATIENCE) == 0


def test_what_cannot_start_says_why(server, tmp_path):
    (tmp_path / "broken.jinja").write_text("{% if messages %}")
    for flags, environment, status, reason in (
        (["--port", server.address.split(":")[1]], {}, 1, "in use"),
        (["--llm", tmp_path / "missing.gguf"], {}, 1, "missing.gguf"),
        (["--tls-cert", tmp_path / "none", "--tls-key", tmp_path / "none"], {}, 1, "certificate"),
        (["--tls-cert", tmp_path / "none"], {}, 2, "go together"),
        (["--template", tmp_path / "broken.jinja"], {}, 1, "template"),
        (["--template", AUSTEN.parent / "fileids"], {}, 1, "never reads `messages`"),
        (["--draft-model", CHAT_MODEL, "--no-speculation"], {}, 2, "needs speculation"),
        ([], {"MYNA_API_KEY": ""}, 2, "MYNA_API_KEY"),
        ([], {"MYNA_MAX_BODY": "much"}, 2, "MYNA_MAX_BODY"),
    ):
        variables = os.environ | MODELS | {"MYNA_PORT": "0", "HF_HUB_OFFLINE": "1"} | environment
        run = subprocess.run(
            [PROGRAM, "serve", *flags], env=variables, capture_output=True, text=True, timeout=PATIENCE
        )
        assert (run.returncode, reason in run.stderr) == (status, True), run.stderr
