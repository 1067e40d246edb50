"""Rivals and floors. Each function gives no contestant if the program that it needs was not named."""

import base64
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import gguf
from measuring import run
from random_models import byte_spellings

from timings.fronts import PYTHON_WORKER, flags, worker, written_result
from timings.trial import Check, Contestant, Contestants, Measurement, Request, number_in, process, require
from timings.workbench import BENCH, Workbench, files_of

LLAMA_CONTEXT = 4096  # llama.cpp allocates its whole cache as it loads, so the model's own limit would slow it.
LLAMA_FLAGS = {
    "--max-tokens": "-n",
    "--repetition-penalty": "--repeat-penalty",
    "--json-schema": "--json-schema-file",
    "--grammar": "--grammar-file",
}

# Floors


def floor(bench: Workbench, model: Path, work: Callable[[], dict[str, float]]) -> Contestants:
    """The time of `work`, in the units of `Workbench.peaks`, at the peak rates. Loading reads the model once."""

    def measure() -> Measurement:
        seconds = sum(amount / bench.peaks[limit] for limit, amount in work().items())
        size = sum(file.stat().st_size for file in files_of(model))
        return Measurement(seconds + size / bench.peaks["memory"], seconds)

    return {"floor": measure}


def baseline(name: str, *parts: Contestant, check: Check | None = None) -> Contestants:
    """Plainer work that the feature cannot be faster than, done one part after the other."""

    def measure() -> Measurement:
        results = [part() for part in parts]
        if check and results[-1].output:
            check(results[-1].output)
        works = [result.total if result.work is None else result.work for result in results]
        return Measurement(sum(result.total for result in results), sum(works))

    return {name: measure}


def ffmpeg_decoding(path: Path) -> Contestant:
    """By FFmpeg's own clock, which leaves out the start of its process."""

    def measure() -> Measurement:
        log = run(
            ["ffmpeg", "-benchmark", "-i", path, "-ac", 1, "-ar", 16000, "-c:a", "pcm_f32le", "-f", "null", "-"]
        ).log
        return Measurement(number_in(log, "rtime=#"))

    return measure


# llama.cpp


def llama_completion(bench: Workbench, request: Request) -> Contestants:
    if not bench.llama_cpp:
        return {}
    options = [LLAMA_FLAGS.get(str(word), word) for word in flags(bench, {**request.model_options, **request.options})]
    mode = ["--jinja", "--single-turn"] if request.verb == "chat" else ["-no-cnv"]
    command = [bench.llama_cpp / "llama-completion", "-m", request.model, "-t", bench.threads, "-c", LLAMA_CONTEXT]

    def measure() -> Measurement:
        result = run([*command, *options, *mode, "--no-display-prompt", "--no-escape", "-p", request.inputs[0]])
        tokens = int(number_in(result.log, r"# runs")) + 1  # The prompt's pass gives the first token.
        work = number_in(result.log, "total time =# ms") / 1000
        return Measurement(result.seconds, work, [{"text": result.output, "tokens": tokens}])

    return {"llama.cpp": measure}


def llama_streams(bench: Workbench, request: Request, prompt_tokens: int) -> Contestants:
    """llama-batched-bench does not sample, which is in its favour."""
    if not bench.llama_cpp:
        return {}
    passes = int(str(request.options["max_tokens"])) - 1
    command = [
        bench.llama_cpp / "llama-batched-bench",
        "-m",
        request.model,
        "-t",
        bench.threads,
        "-c",
        2 * LLAMA_CONTEXT,
    ]
    command += ["-npp", prompt_tokens, "-ntg", passes, "-npl", len(request.inputs), "--output-format", "jsonl"]

    def measure() -> Measurement:
        result = run(command)
        return Measurement(result.seconds, number_in(result.output, '"t":#'))

    return {"llama.cpp": measure}


def llama_tool(
    bench: Workbench, tool: str, *words: object, read: Callable[[str], object], writes: Path | None = None
) -> Contestants:
    return {"llama.cpp": process([bench.llama_cpp / f"llama-{tool}", *words], read, writes)} if bench.llama_cpp else {}


def llama_quantize(bench: Workbench, request: Request, *words: object) -> Contestants:
    """It loads no model, so all of its time is work."""
    arguments = [*words, request.model, request.destination, request.options["type"], bench.threads]
    tools = llama_tool(bench, "quantize", *arguments, read=lambda _: written_result(request)[0])
    return {name: partial(all_work, tool) for name, tool in tools.items()}


def all_work(contestant: Contestant) -> Measurement:
    result = contestant()
    return replace(result, work=result.total)


# whisper.cpp


def whisper_cpp(bench: Workbench, request: Request, model: str) -> Contestants:
    """It takes one recording. Whisper has 5 beams there too."""
    if not bench.whisper_cpp:
        return {}
    program, *language = ["parakeet-cli"] if model == "parakeet" else ["whisper-cli", "-l", "en"]
    file = bench.use(bench.rival_models / f"ggml-{model}-q8_0.bin")
    command = [bench.whisper_cpp / program, *language, "-m", file, "-t", bench.threads, "-f", *request.inputs]

    def measure() -> Measurement:
        result = run(command)
        work = number_in(result.log, "total time =# ms") - number_in(result.log, "load time =# ms")
        return Measurement(result.seconds, work / 1000, [result.output])

    return {"whisper.cpp": measure}


# Python's libraries


def faster_whisper(bench: Workbench, request: Request, model: str) -> Contestants:
    if not bench.rival_python:
        return {}
    folder = bench.use(bench.rival_models / f"ct2-{model}")
    command = [bench.rival_python, BENCH / "run_faster_whisper.py", "--threads", bench.threads, "--batch-size", 8]
    words = "word_times" in request.options
    command += ["--beam-size", 5, *["--word-timestamps"] * words, folder, *request.inputs]

    def measure() -> Measurement:
        result = run(command)
        texts = [json.loads(line)["text"] if words else line for line in result.output.splitlines()]
        return Measurement(result.seconds, number_in(result.log, "work:# s"), texts)

    return {"faster-whisper": measure}


def piper_tts(bench: Workbench, request: Request) -> Contestants:
    """It encodes no file, which is in its favour."""
    if not bench.rival_python:
        return {}
    command = [bench.rival_python, "-P", BENCH / "run_piper_tts.py", request.model, bench.threads]

    def measure() -> Measurement:
        result = run(command, f"Hello.\n{request.inputs[0]}\n")
        _, work, audio = map(float, result.output.splitlines()[1].split())
        return Measurement(result.seconds, work, [audio])

    return {"piper-tts": measure}


def library(bench: Workbench, name: str, loader: str, request: Request) -> Contestants:
    """`loader` is a function of python_worker.py."""
    if not bench.rival_python:
        return {}
    return {name: partial(worker, bench, request, [bench.rival_python, PYTHON_WORKER, loader])}


def onnx_runtime(bench: Workbench, request: Request, model: str) -> Contestants:
    if not bench.rival_python:
        return {}
    folder = bench.use(bench.rival_models / Path(model).name)
    return library(bench, "ONNX Runtime", "onnxruntime", replace(request, model=folder))


def tiktoken(bench: Workbench, request: Request) -> Contestants:
    def write_ranks(path: Path) -> None:
        byte_of = byte_spellings()
        tokens = gguf.GGUFReader(bench.vocabulary).fields["tokenizer.ggml.tokens"].contents()
        require("<|endoftext|>" in tokens, f"{bench.vocabulary} is not Qwen's vocabulary")
        ordinary = (bytes(map(byte_of.__getitem__, token)) for token in tokens[: tokens.index("<|endoftext|>")])
        path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(ordinary)))

    return library(bench, "tiktoken", "tiktoken", replace(request, model=bench.kept("qwen.tiktoken", write_ranks)))
