"""Times a request in a Python library, Myna's or a rival's. Usage: python python_worker.py LIBRARY < ORDERS

fronts.py describes the orders. Each library is imported only when it is chosen, since no Python has them all.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Work = Callable[[Json], Any]  # It answers a request with a loaded model.


def myna(orders: Json) -> Work:
    import myna

    name, threads = orders["request"]["model"], orders["threads"]
    match orders["request"]["verb"]:
        case "transcribe":
            transcriber = myna.Transcriber(name, threads=threads)

            def transcribe(request: Json) -> list[str]:
                streams = [transcriber.stream(path, **request["options"]) for path in request["inputs"]]
                return ["".join(segment.text for segment in stream) for stream in streams]

            return transcribe
        case "detect":
            detector = myna.SpeechDetector(threads=threads)
            return lambda request: [sum(span.end - span.start for span in detector.detect(request["inputs"][0]))]
        case "speak":
            speaker = myna.Speaker(name, threads=threads)
            return lambda request: speaker.save(request["inputs"][0], request["destination"], **request["options"])
        case "embed":
            embedder = myna.Embedder(name, threads=threads)
            return lambda request: embedder.embed(request["inputs"])
        case "rerank":
            reranker = myna.Reranker(name, threads=threads)
            return lambda request: reranker.score(request["query"], request["inputs"])
        case "quantize":
            return lambda request: myna.quantize(name, request["destination"], threads=threads, **request["options"])
    model = myna.LanguageModel(name, threads=threads, **orders["request"]["model_options"])

    def generate(request: Json) -> list[Json]:
        start = model.stream_chat if request["verb"] == "chat" else model.stream_completion
        streams = [start(text, **request["options"]) for text in request["inputs"]]
        return [
            {"text": "".join(delta.text for delta in stream), "tokens": stream.info.generated_tokens}
            for stream in streams
        ]

    return generate


def onnxruntime(orders: Json) -> Work:
    """The model is a folder with model.onnx and tokenizer.json."""
    sys.path.append(str(Path(__file__).parent.parent))
    from run_onnxruntime_embedder import Encoder

    folder = Path(orders["request"]["model"])
    encoder = Encoder(folder / "model.onnx", folder, orders["threads"], 512 if orders["request"]["query"] else 256)
    return lambda request: encoder.run(request["inputs"], 8, request["query"])


def silero(_orders: Json) -> Work:
    """faster-whisper's, which runs in ONNX Runtime, with the defaults of `myna vad`."""
    from faster_whisper import decode_audio
    from faster_whisper.vad import get_speech_timestamps

    def work(request: Json) -> list[float]:
        options = {"min_speech_duration_ms": 250, "min_silence_duration_ms": 100, "speech_pad_ms": 30}
        spans = get_speech_timestamps(decode_audio(request["inputs"][0]), **options)
        return [sum(span["end"] - span["start"] for span in spans) / 16000]

    return work


def tiktoken(orders: Json) -> Work:
    """The model is Qwen's vocabulary, in tiktoken's format."""
    from tiktoken import Encoding
    from tiktoken.load import load_tiktoken_bpe

    pattern = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"  # noqa: E501
    ranks = load_tiktoken_bpe(orders["request"]["model"])
    encoding = Encoding("qwen", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return lambda request: [encoding.encode_ordinary(request["inputs"][0])]


def jinja2(orders: Json) -> Work:
    """The model is a template, which is set up as transformers does it, and the input is the file of its variables."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = environment.from_string(Path(orders["request"]["model"]).read_text())
    return lambda request: [template.render(json.loads(Path(request["inputs"][0]).read_text()))]


def main() -> None:
    libraries = {load.__name__: load for load in (myna, onnxruntime, silero, tiktoken, jinja2)}
    orders = json.load(sys.stdin)
    work = libraries[sys.argv[1]](orders)
    if orders["primer"]:
        work(orders["primer"])
    start = time.perf_counter()
    output = work(orders["request"])
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "output": output}, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main()
