"""Running a server on this machine, and posting requests to it."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

HOST = "127.0.0.1"


@dataclass(frozen=True)
class ChatTiming:
    first_token: float  # Seconds.
    tokens: int  # Generated.


def is_healthy(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(HOST, port)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False


@contextlib.contextmanager
def serving(*command: object) -> Iterator[int]:
    """Runs a server on a free port, which it yields."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(word) for word in (*command, "--host", HOST, "--port", port)]
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(words, stdout=log, stderr=log) as process:
        try:
            while not is_healthy(port):
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"{words[0]} exited with {process.returncode}:\n{log.read()}")
                time.sleep(0.002)
            yield port
        finally:
            process.terminate()


def post(port: int, route: str, body: bytes, content_type: str = "application/json") -> bytes:
    """Gives the body of the answer, and ends the benchmark if that is an error."""
    with contextlib.closing(http.client.HTTPConnection(HOST, port)) as connection:
        connection.request("POST", route, body, {"Content-Type": content_type})
        response = connection.getresponse()
        answer = response.read()
    if response.status != 200:
        sys.exit(f"{route} answered {response.status}: {answer.decode(errors='replace')}")
    return answer


def time_chat(port: int, request: Mapping[str, object]) -> ChatTiming:
    """Streams a chat to its end."""
    body = json.dumps({**request, "stream": True, "stream_options": {"include_usage": True}})
    with contextlib.closing(http.client.HTTPConnection(HOST, port)) as connection:
        start = time.perf_counter()
        connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            sys.exit(f"a chat was answered with {response.status}: {response.read().decode(errors='replace')}")
        # Parsing waits until the end, since the client shares the server's processors.
        events = [(time.perf_counter() - start, line[6:]) for line in response if line.startswith(b"data: {")]
    first_token = next(
        seconds
        for seconds, event in events
        if any(choice["delta"].get("content") or choice["finish_reason"] for choice in json.loads(event)["choices"])
    )
    return ChatTiming(first_token, json.loads(events[-1][1])["usage"]["completion_tokens"])


def post_form(port: int, route: str, fields: Mapping[str, object], file: bytes) -> bytes:
    start = "--boundary\r\nContent-Disposition: form-data; name="
    head = "".join(f'{start}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
    body = f'{head}{start}"file"; filename="clip"\r\n\r\n'.encode() + file + b"\r\n--boundary--\r\n"
    return post(port, route, body, "multipart/form-data; boundary=boundary")
