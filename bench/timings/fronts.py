"""Putting a request to Myna through the command line, HTTP, C and Python."""

import json
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from measuring import run
from servers import post, post_form, serving

from timings.checks import seconds_of_sound
from timings.trial import Contestants, Measurement, Output, Request, number_in
from timings.workbench import BENCH, Workbench

COMMAND_LINE, HTTP, C, PYTHON = FRONTS = ("Command line", "HTTP", "C", "Python")
PYTHON_WORKER = BENCH / "timings" / "python_worker.py"


def primer(bench: Workbench, request: Request) -> Request:
    """The least request of the same kind. The server loads a model only for a request, so every front gets one."""
    inputs = [str(bench.silence())] if request.verb in ("transcribe", "detect") else ["Hello."]
    options = {"max_tokens": 1} if "max_tokens" in request.options else {}
    return replace(request, inputs=inputs, options=options)


def written_result(request: Request) -> Output:
    """The seconds of speech or the bytes of a model. The file is removed, so that the next front must write its own."""
    assert request.destination
    path = request.destination
    result = seconds_of_sound(path) if request.verb == "speak" else path.stat().st_size
    path.unlink()
    return [result]


# The command line

FLAGS = {"word_times": "--word-timestamps", "schema": "--json-schema"}
DOCUMENTS = ("schema", "grammar")  # The command line takes these as files.


def flags(bench: Workbench, options: Mapping[str, object]) -> list[object]:
    words: list[object] = []
    for name, value in options.items():
        words.append(FLAGS.get(name, "--" + name.replace("_", "-")))
        if name in DOCUMENTS:
            words.append(bench.written(name, value if isinstance(value, str) else json.dumps(value)))
        elif value is not True:
            words.append(value)
    return words


def command_line(bench: Workbench, request: Request) -> Measurement:
    myna = partial(
        bench.myna, request.verb, "-m", request.model, *flags(bench, {**request.model_options, **request.options})
    )
    text = "\n".join(request.inputs)
    match request.verb:
        case "transcribe":
            result = run(myna(*request.inputs, "--format", "txt", "--output-dir", bench.scratch))
            files = [bench.scratch / f"{Path(path).stem}.txt" for path in request.inputs]
            output: Output = [file.read_text() for file in files]
            for file in files:
                file.unlink()
        case "detect":
            result = run(bench.myna("vad", text, "--json"))
            output = [sum(span["end"] - span["start"] for span in map(json.loads, result.output.splitlines()))]
        case "speak":
            result = run(myna(text, "-o", request.destination))
            output = written_result(request)
        case "complete":
            result = run(myna("-f", "-", "--json"), text)
            reply = json.loads(result.output)
            usage = reply["usage"]
            work = usage["prompt_seconds"] + usage["generation_seconds"]
            return Measurement(result.seconds, work, [{"text": reply["text"], "tokens": usage["generated_tokens"]}])
        case "chat":
            result = run(myna("--stats"), text)
            output = [{"text": result.output, "tokens": int(number_in(result.log, "generated:# tokens"))}]
        case "embed" | "rerank":
            query = ["--query", request.query] if request.query else []
            result = run(bench.myna("embed", "-m", request.model, *query), text)
            output = [json.loads(line) for line in result.output.splitlines()]
        case "tokenize":
            result = run([bench.build / "myna", "tokenize", "-m", request.model, "-f", "-"], text)
            output = [json.loads(result.output)]
        case _:
            result = run(
                bench.myna("quantize", request.model, *flags(bench, request.options), "-o", request.destination)
            )
            output = written_result(request)
    return Measurement(result.seconds, output=output)


# HTTP

MODEL_FLAGS = {"transcribe": "--asr", "speak": "--tts", "embed": "--embedder", "rerank": "--reranker"}


def ask(port: int, request: Request, inputs: Sequence[str]) -> bytes:
    """`inputs` are all of the request's if its route takes a list, and otherwise one."""
    text = inputs[0]
    fields = {("json_schema" if name == "schema" else name): value for name, value in request.options.items()}
    if request.verb == "transcribe":
        return post_form(port, "/v1/audio/transcriptions", fields, Path(text).read_bytes())
    extension = request.destination.suffix[1:] if request.destination else None
    routes: dict[str, tuple[str, dict[str, object]]] = {
        "speak": ("/v1/audio/speech", {"input": text, "response_format": extension}),
        "complete": ("/v1/completions", {"prompt": text}),
        "chat": ("/v1/chat/completions", {"messages": [{"role": "user", "content": text}]}),
        "embed": ("/v1/embeddings", {"input": inputs}),
        "rerank": ("/v1/rerank", {"query": request.query, "documents": inputs}),
        "tokenize": ("/tokenize", {"content": text}),
    }
    route, body = routes[request.verb]
    return post(port, route, json.dumps(body | fields).encode())


def ask_all(port: int, request: Request) -> list[bytes]:
    if request.verb in ("embed", "rerank") or len(request.inputs) == 1:
        return [ask(port, request, request.inputs)]
    with ThreadPoolExecutor(len(request.inputs)) as clients:
        return list(clients.map(lambda text: ask(port, request, [text]), request.inputs))


def read_answer(request: Request, body: bytes) -> Output:
    if request.destination:
        request.destination.write_bytes(body)
        return written_result(request)
    answer = json.loads(body)
    match request.verb:
        case "transcribe":
            return [answer["text"]]
        case "embed":
            return [item["embedding"] for item in answer["data"]]
        case "rerank":
            return [item["logit"] for item in sorted(answer["results"], key=lambda item: item["index"])]
        case "tokenize":
            return [answer["tokens"]]
    (choice,) = answer["choices"]
    text = choice["message"]["content"] if request.verb == "chat" else choice["text"]
    return [{"text": text, "tokens": answer["usage"]["completion_tokens"]}]


def http(bench: Workbench, request: Request) -> Measurement:
    first = primer(bench, request)
    command = bench.myna(
        "serve", MODEL_FLAGS.get(request.verb, "--llm"), request.model, *flags(bench, request.model_options)
    )
    start = time.perf_counter()
    with serving(*command) as port:
        ask_all(port, first)
        loaded = time.perf_counter()
        answers = ask_all(port, request)
        end = time.perf_counter()
    return Measurement(end - start, end - loaded, [item for body in answers for item in read_answer(request, body)])


# C and Python


def worker(bench: Workbench, request: Request, command: Sequence[object]) -> Measurement:
    """A worker reads its orders as JSON, loads the model, runs the primer, and prints the request's time and output."""
    first = None if request.verb in ("quantize", "template") else asdict(primer(bench, request))
    orders = {"request": asdict(request), "primer": first, "threads": bench.threads}
    result = run(command, json.dumps(orders, default=str))
    report = json.loads(result.output)
    return Measurement(
        result.seconds, report["seconds"], written_result(request) if request.destination else report["output"]
    )


def c(bench: Workbench, request: Request) -> Measurement:
    return worker(bench, request, [bench.build / "bench" / "c_worker"])


def python(bench: Workbench, request: Request) -> Measurement:
    return worker(
        bench, request, ["env", f"PYTHONPATH={bench.build / 'python'}", sys.executable, PYTHON_WORKER, "myna"]
    )


def fronts(bench: Workbench, request: Request) -> Contestants:
    """Those that offer the request."""
    ways: dict[str, Callable[[Workbench, Request], Measurement]] = {
        COMMAND_LINE: command_line,
        HTTP: http,
        C: c,
        PYTHON: python,
    }
    lacking = {"detect": [HTTP], "quantize": [HTTP], "tokenize": [C, PYTHON]}.get(request.verb, [])
    if request.verb == "complete" and len(request.inputs) > 1:
        lacking = [COMMAND_LINE]
    return {name: partial(way, bench, request) for name, way in ways.items() if name not in lacking}
