"""Many clients send `myna serve` small mixed requests, a fifth of them malformed or dropped midway.

It fails on a crash, on an answer that differs from the one given alone, on work that is left over, or if memory grows.
"""

import argparse
import collections
import json
import random
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from harness import SPEECH, Server, form, wait_until

MOST_GROWTH = 1.1  # From the peak of the run's first half to that of its second.
VARYING_FIELDS = re.compile(r"(.*_)?(id|at|duration)|created|timings|usage|sequence_number")


def sound_requests():
    """Each is a path, a body and headers."""
    chats = [
        {"messages": [{"role": "user", "content": f"What is {count} times 2?"}], "max_tokens": 3, "temperature": 0}
        for count in range(4)
    ]
    greedy = {"temperature": 0, "num_predict": 3}
    in_other_protocols = [
        ("/v1/responses", {"input": "What is 4 times 2?", "max_output_tokens": 3, "temperature": 0}),
        ("/v1/messages", chats[1]),
        ("/api/chat", {"messages": chats[2]["messages"], "options": greedy}),
        ("/api/generate", {"prompt": "What is 5 times 2?", "options": greedy}),
    ]
    documents = ["Cats purr.", "Rain falls."]
    as_json = [
        *(("/v1/chat/completions", chat | {"stream": stream}) for chat in chats for stream in (False, True)),
        *((path, body | {"stream": stream}) for path, body in in_other_protocols for stream in (False, True)),
        *(("/api/embed", {"input": text}) for text in documents),
        ("/v1/messages/count_tokens", chats[0]),
        *(("/v1/completions", {"prompt": text, "max_tokens": 2, "seed": 1}) for text in documents),
        *(("/v1/embeddings", {"input": text}) for text in documents),
        *(("/v1/rerank", {"query": query, "documents": documents}) for query in ("Pets", "Weather")),
        *(("/v1/audio/speech", {"input": "Yes.", "response_format": name}) for name in ("pcm", "mp3")),
        ("/tokenize", {"content": "A soak."}),
        ("/detokenize", {"tokens": [100, 200, 300]}),
        ("/apply-template", chats[0]),
        ("/embeddings", {"content": documents}),
        *(("/completion", {"prompt": "Once", "n_predict": 3, "seed": 1, "mirostat": version}) for version in (0, 2)),
    ]
    clips = [(SPEECH / f"cards/00{number}.wav").read_bytes() for number in (1, 3)]
    return [
        *((path, json.dumps(body).encode(), {}) for path, body in as_json),
        *(("/v1/audio/transcriptions", *form(file=clip, stream=stream)) for clip in clips for stream in (False, True)),
    ]


def parse_lasting(text):
    """JSON without its ids, times and counts of cached tokens."""
    return json.loads(
        text,
        object_hook=lambda members: {
            name: value for name, value in members.items() if not VARYING_FIELDS.fullmatch(name)
        },
    )


def essence(reply):
    """What must not depend on who else is asking. How a text is cut into pieces does."""
    assert reply.status == 200, reply.body
    if reply.headers["Content-Type"] == "application/json":
        return parse_lasting(reply.body)
    if reply.headers["Content-Type"] == "application/x-ndjson":
        lines = [json.loads(line) for line in reply.body.splitlines()]
        return "".join(line["message"]["content"] if "message" in line else line["response"] for line in lines)
    if reply.headers["Content-Type"] != "text/event-stream":
        return reply.body
    events = [parse_lasting(line[6:]) for line in reply.body.splitlines() if line.startswith(b"data: {")]
    if "choices" in events[0]:
        return "".join(event["choices"][0]["delta"].get("content", "") for event in events)
    if "message" in events[0]:
        return "".join(event.get("delta", {}).get("text", "") for event in events)
    return events[-1] if "response" in events[0] else events


def drop(server, request, chooser):
    """Leaves within the request, or soon after it."""
    path, body, headers = request
    fields = "".join(f"{name}: {value}\r\n" for name, value in (headers | {"Content-Length": len(body)}).items())
    message = f"POST {path} HTTP/1.1\r\n{fields}\r\n".encode() + body
    host, port = server.address.split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(message[: chooser.choice([chooser.randrange(len(message)), None, None])])
        time.sleep(chooser.uniform(0, 0.3))


def send_one(server, requests, answers, seed):
    """Returns the kind of request, and the server's memory after it."""
    chooser = random.Random(seed)
    index = chooser.randrange(len(requests))
    path, body, headers = requests[index]
    [kind] = chooser.choices(["sound", "malformed", "dropped"], [8, 1, 1])
    if kind == "sound":
        assert essence(server.request("POST", path, body, headers)) == answers[index], path
    elif kind == "malformed":
        broken = chooser.choice([body[: chooser.randrange(len(body) - 10)], chooser.randbytes(200)])
        reply = server.request("POST", path, broken, headers)
        error = reply.json()["error"]  # Ollama's is a plain text.
        assert reply.status == 400 and (path.startswith("/api/") or error["type"] == "invalid_request_error"), error
    else:
        drop(server, requests[index], chooser)
    return kind, server.metric("resident_bytes") / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=16)
    arguments = parser.parse_args()

    requests = sound_requests()
    with Server("--quiet") as server, ThreadPoolExecutor(arguments.clients) as clients:
        answers = [essence(server.request("POST", *request)) for request in requests]
        start = time.monotonic()
        results = clients.map(lambda seed: send_one(server, requests, answers, seed), range(arguments.requests))
        kinds, megabytes = zip(*results, strict=True)
        wait_until(lambda: server.metric("jobs_running") + server.metric("jobs_waiting") == 0)
        wait_until(lambda: server.metric("connections") == 1)

    half = len(megabytes) // 2
    early, late = max(megabytes[:half]), max(megabytes[half:])
    print(f"{dict(collections.Counter(kinds))} in {time.monotonic() - start:.0f} s, with every answer right")
    print(f"Peak memory: {early:.0f} MB in the first half, {late:.0f} MB in the second")
    assert late <= MOST_GROWTH * early


if __name__ == "__main__":
    main()
