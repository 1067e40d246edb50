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
    """As sentence-transformers does it: the texts are sorted by length, and go in batches of 32."""
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    folder = Path(orders["request"]["model"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = orders["threads"]
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(512 if orders["request"]["query"] else 256)

    def run_batch(query: str, texts: list[str]) -> list[Any]:
        batch = tokenizer.encode_batch([(query, text) for text in texts] if query else texts)
        names = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        inputs = {name: np.array([getattr(each, field) for each in batch]) for name, field in names.items()}
        result = session.run(None, inputs)[0]
        if query:
            return list(result[:, 0])
        sums = np.einsum("btc,bt->bc", result, inputs["attention_mask"].astype(np.float32))
        return list(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def work(request: Json) -> list[Any]:
        texts, results = request["inputs"], dict[int, Any]()
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        for batch in (order[first : first + 32] for first in range(0, len(texts), 32)):
            results.update(zip(batch, run_batch(request["query"], [texts[index] for index in batch]), strict=True))
        return [results[index] for index in range(len(texts))]

    return work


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
