"""The features that are timed. FEATURES lists them, and the functions before it each set up one kind of trial."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import speech

from timings import checks, yardsticks
from timings.fronts import COMMAND_LINE, C, command_line, fronts
from timings.trial import Request, Trial, number_in, process
from timings.workbench import Workbench

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SMALL = "qwen3-0.6b-q4_k_m.gguf"
LARGE = "qwen3-8b-q4_k_m.gguf"
EXPERTS = "qwen3-30b-a3b-4-layers-q4_k_m.gguf"
RECURRENT = "qwen3.5-0.8b-q4_k_m.gguf"
QWEN_TTS = "qwen3-tts-0.6b"

# Text


def tokenizing(bench: Workbench, letters: int) -> Trial:
    text, model = bench.passage(letters, start=0), bench.random(SMALL)
    request = Request("tokenize", model, [text])
    file = bench.written("text.txt", text)
    rivals = yardsticks.tiktoken(bench, request)
    rivals |= yardsticks.llama_tool(bench, "tokenize", "-m", model, "-f", file, "--ids", "--no-escape", read=json.loads)
    return Trial(fronts(bench, request), rivals, checks.tokenized(text), is_exact=True)


def templating(bench: Workbench, turns: int) -> Trial:
    variables = bench.conversation(turns)
    myna = process([bench.build / "myna", "template", bench.template, "--input", variables], str)
    rival = yardsticks.library(bench, "Jinja2", "jinja2", Request("template", bench.template, [str(variables)]))
    return Trial({COMMAND_LINE: myna}, rival, checks.holds(bench.sentences[2 * turns - 2]), is_exact=True)


def embedding(bench: Workbench, texts: list[str]) -> Trial:
    request = Request("embed", bench.trained(EMBEDDER), texts)
    return Trial(
        fronts(bench, request), yardsticks.onnx_runtime(bench, request, EMBEDDER), checks.unit_vectors, is_exact=True
    )


def reranking(bench: Workbench, count: int, letters: int) -> Trial:
    documents = [bench.passage(letters, start=300 + 20 * index) for index in range(count)]
    request = Request("rerank", bench.trained(RERANKER), documents, query=bench.passage(60))
    return Trial(fronts(bench, request), yardsticks.onnx_runtime(bench, request, RERANKER), checks.first_is_best)


# Language models. Random weights repeat themselves when they are greedy, and speculation would then flatter Myna.


def generation(model: Path, prompts: list[str], tokens: int, **options: object) -> Request:
    return Request("complete", model, prompts, {"max_tokens": tokens, "seed": 1, **options})


def beside_llama(bench: Workbench, request: Request) -> Trial:
    check = checks.wrote(int(str(request.options["max_tokens"])))
    return Trial(fronts(bench, request), yardsticks.llama_completion(bench, request), check)


def generating(bench: Workbench, model: str, letters: int, tokens: int, **model_options: object) -> Trial:
    request = generation(bench.random(model), [bench.passage(letters)], tokens)
    return beside_llama(bench, replace(request, model_options=model_options))


def chatting(bench: Workbench, message: str, tokens: int) -> Trial:
    return beside_llama(bench, replace(generation(bench.converted(SMOL, "Q8_0"), [message], tokens), verb="chat"))


def with_loading(trial: Trial) -> Trial:
    return replace(trial, shows_loading=True)


def steering(bench: Workbench, tokens: int, start: str = r"\s*\S", **options: object) -> Trial:
    """Generation under `options`, beside Myna's own without them. The text must match `start`."""
    trial = beside_llama(bench, generation(bench.random(SMALL), [bench.passage(40)], tokens, **options))
    plain = generating(bench, SMALL, 40, tokens)
    unsteered = yardsticks.baseline("Myna without it", plain.fronts[COMMAND_LINE], check=plain.check)
    return Trial(trial.fronts, trial.yardsticks | unsteered, checks.wrote(tokens, start))


def streams(bench: Workbench, count: int, tokens: int) -> Trial:
    prompts = [" ".join(str(1000 + 37 * index)) for index in range(count)]  # Each has 4 digits and 3 spaces.
    request = replace(generation(bench.random(SMALL), prompts, tokens), model_options={"parallel": count})
    return Trial(fronts(bench, request), yardsticks.llama_streams(bench, request, 7), checks.wrote(tokens))


def copying(bench: Workbench, letters: int, tokens: int) -> Trial:
    """A trained model goes on with a text that has begun to repeat, which is what speculation guesses."""
    prompt = f"{bench.passage(letters)}\n\n{bench.passage(60)}"
    return beside_llama(bench, generation(bench.converted(SMOL, "Q8_0"), [prompt], tokens, temperature=0))


PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 24}, "born": {"type": "string", "format": "date"}},
    "required": ["name", "born"],
    "additionalProperties": False,
}
PEOPLE = {"type": "array", "items": PERSON, "minItems": 20}
SUMS = r"""
root    ::= (word " = " sum "\n"){50}
sum     ::= product (" + " product)*
product ::= factor (" * " factor)*
factor  ::= word | [0-9]+ | "(" sum ")"
word    ::= [a-z] [a-z0-9_]*
"""

# Transcription


def transcribing(
    bench: Workbench, model: str, clips: list[speech.Clip], most_errors: float, **options: object
) -> Trial:
    request = Request(
        "transcribe", bench.trained(model), [str(clip.path) for clip in clips], {"language": "en", **options}
    )
    rival = yardsticks.whisper_cpp if model == "parakeet" else yardsticks.faster_whisper
    return Trial(fronts(bench, request), rival(bench, request, model), checks.heard(clips, most_errors))


def short_clip(bench: Workbench) -> Trial:
    """whisper.cpp starts sooner than faster-whisper, so it may be the faster on one clip."""
    clip = bench.sentences_read(1)
    trial = transcribing(bench, "base", [clip], 0.4)
    rival = yardsticks.whisper_cpp(bench, Request("transcribe", None, [str(clip.path)]), "base")
    return replace(trial, yardsticks=trial.yardsticks | rival)


def detecting(bench: Workbench, clip: speech.Clip) -> Trial:
    request, seconds = Request("detect", None, [str(clip.path)]), speech.duration(clip.path)
    rival = yardsticks.library(bench, "faster-whisper", "silero", request)
    return Trial(fronts(bench, request), rival, checks.between(0.2 * seconds, 0.95 * seconds, "s of speech"))


def decoding(bench: Workbench, clip: speech.Clip, extension: str) -> Trial:
    """No front only decodes, so this is the VAD on a compressed file, beside FFmpeg and then the VAD on samples."""
    path, plain = bench.encoded(clip, extension), detecting(bench, clip)
    parts = [yardsticks.ffmpeg_decoding(path), plain.fronts[C]]
    return Trial(
        fronts(bench, Request("detect", None, [str(path)])),
        yardsticks.baseline("ffmpeg, then Myna", *parts),
        plain.check,
    )


# Speech

CODEC_FRAME_SECONDS = 0.08
CODEC_FRAME_FLOPS = 4.961e9 / 2  # The codec multiplies 16-bit integers, whose peak is twice that of floats.
TALKER_FRAME_BYTES = 440e6 + 15 * 79e6  # In int8, the talker is read once a frame, and the code predictor 15 times.


def speaking(bench: Workbench, letters: int, extension: str) -> Trial:
    destination = bench.scratch / f"speech.{extension}"
    request = Request("speak", bench.trained("en_US-john-medium"), [bench.passage(letters)], destination=destination)
    check = checks.between(letters / 30, letters / 8, "s of speech")
    return Trial(fronts(bench, request), yardsticks.piper_tts(bench, request), check)


def speaking_with_qwen(bench: Workbench, text: str) -> Trial:
    """Random weights speak until the limit for the text's length, so the floor takes the length from the check."""
    model = bench.random(QWEN_TTS)
    request = Request("speak", model, [text], destination=bench.scratch / "speech.wav")
    frames: list[float] = []

    def check(output: list[float]) -> None:
        checks.between(len(text) / 30, 30, "s of speech")(output)
        frames.append(output[0] / CODEC_FRAME_SECONDS)

    def work() -> dict[str, float]:
        return {"memory": frames[-1] * TALKER_FRAME_BYTES, "float32": frames[-1] * CODEC_FRAME_FLOPS}

    return Trial(fronts(bench, request), yardsticks.floor(bench, model, work), check)


def decoding_codes(bench: Workbench, frames: int) -> Trial:
    codec, codes, sound = (
        bench.random(QWEN_TTS) / "speech_tokenizer",
        bench.scratch / "codes.npy",
        bench.scratch / "codes.wav",
    )
    np.save(codes, np.random.default_rng(1).integers(2048, size=(frames, 16)))
    myna = process(
        bench.myna("codec decode", "-m", codec, codes, "-o", sound), lambda _: checks.seconds_of_sound(sound), sound
    )
    floor = yardsticks.floor(bench, codec, lambda: {"float32": frames * CODEC_FRAME_FLOPS})
    seconds = frames * CODEC_FRAME_SECONDS
    return Trial({COMMAND_LINE: myna}, floor, checks.between(seconds - 0.01, seconds + 0.01, "s of sound"))


# Quantizing


def quantizing(bench: Workbench, model: Path, kind: str) -> Trial:
    request = Request("quantize", model, options={"type": kind}, destination=bench.scratch / "quantized.gguf")
    size = model.stat().st_size
    return Trial(
        fronts(bench, request),
        yardsticks.llama_quantize(bench, request),
        checks.between(0.2 * size, 0.6 * size, "bytes"),
    )


def measuring_importances(bench: Workbench, chunks: int) -> Trial:
    matrix = bench.scratch / "imatrix.gguf"
    words = ["-m", bench.converted(SMOL, "F16"), "-f", bench.written("text.txt", bench.passage(20_000))]
    words += ["--chunks", chunks, "-c", 512, "-o", matrix]

    def read(_printed: str) -> int:
        return checks.tensor_count(matrix)

    rival = yardsticks.llama_tool(bench, "imatrix", *words, "-t", bench.threads, "--no-ppl", read=read, writes=matrix)
    return Trial(
        {COMMAND_LINE: process(bench.myna("imatrix", *words), read, matrix)}, rival, checks.between(420, 422, "tensors")
    )


def calibrating(bench: Workbench, kind: str, chunks: int) -> Trial:
    """llama.cpp only weighs errors by importance, while Myna also feeds them back, which is more work."""
    model, importances = bench.converted(SMOL, "F16"), measuring_importances(bench, chunks)
    request = Request("quantize", model, options={"type": kind}, destination=bench.scratch / "quantized.gguf")
    steps = (
        importances.yardsticks,
        yardsticks.llama_quantize(bench, request, "--imatrix", bench.scratch / "imatrix.gguf"),
    )
    check = quantizing(bench, model, kind).check
    rival = yardsticks.baseline("llama.cpp", *(step["llama.cpp"] for step in steps), check=check) if all(steps) else {}
    request = replace(request, options={"type": kind, "calibrate": bench.scratch / "text.txt", "chunks": chunks})
    return Trial({COMMAND_LINE: partial(command_line, bench, request)}, rival, check)


def scoring(bench: Workbench, chunks: int) -> Trial:
    words = [
        "-m",
        bench.converted(SMOL, "Q8_0"),
        "-f",
        bench.written("text.txt", bench.passage(20_000)),
        "--chunks",
        chunks,
    ]
    myna = process(bench.myna("perplexity", *words, "--json"), lambda printed: json.loads(printed)["perplexity"])
    rival = yardsticks.llama_tool(
        bench, "perplexity", *words, "-t", bench.threads, read=lambda printed: number_in(printed, rf"\[{chunks}\]#")
    )
    return Trial({COMMAND_LINE: myna}, rival, checks.between(5, 100, "as the perplexity"), is_exact=True)


FEATURES: dict[str, Callable[[Workbench], Trial]] = {
    "tokenize/line": lambda bench: tokenizing(bench, 100),
    "tokenize/book": lambda bench: tokenizing(bench, 400_000),
    "template/1-turn": lambda bench: templating(bench, 1),
    "template/500-turns": lambda bench: templating(bench, 500),
    "generate/0.6b": lambda bench: with_loading(generating(bench, SMALL, 60, 48)),
    "generate/8b": lambda bench: with_loading(generating(bench, LARGE, 120, 8)),
    "generate/experts": lambda bench: with_loading(generating(bench, EXPERTS, 60, 32)),
    "generate/recurrent": lambda bench: generating(bench, RECURRENT, 60, 32),
    "generate/lora": lambda bench: generating(bench, SMALL, 60, 32, lora=bench.random("qwen3-0.6b-lora.gguf")),
    "generate/32-streams": lambda bench: streams(bench, 32, 16),
    "generate/speculation": lambda bench: copying(bench, 700, 100),
    "generate/sampling": lambda bench: steering(
        bench, 32, top_k=0, top_p=0.9, min_p=0, repetition_penalty=1.1, dry_multiplier=0.8
    ),
    "prompt/0.6b": lambda bench: generating(bench, SMALL, 4000, 2),
    "prompt/experts": lambda bench: generating(bench, EXPERTS, 3000, 2),
    "prompt/recurrent": lambda bench: generating(bench, RECURRENT, 3000, 2),
    "chat/135m": lambda bench: chatting(bench, "Tell a long story.", 64),
    "grammar/schema": lambda bench: steering(bench, 48, r'\[\s*\{\s*"name"\s*:', schema=PEOPLE),
    "grammar/gbnf": lambda bench: steering(bench, 48, r"[a-z][a-z0-9_ =+*()\n]*$", grammar=SUMS),
    "embed/sentence": lambda bench: embedding(bench, bench.sentences[300:301]),
    "embed/400-sentences": lambda bench: embedding(bench, bench.sentences[300:700]),
    "rerank/4-lines": lambda bench: reranking(bench, 4, 100),
    "rerank/60-passages": lambda bench: reranking(bench, 60, 900),
    "transcribe/clip": short_clip,
    "transcribe/8-clips": lambda bench: transcribing(bench, "base", bench.clips(8), 0.6),
    "transcribe/meetings": lambda bench: transcribing(bench, "base", [bench.meetings(3)], 0.5),
    "transcribe/word-times": lambda bench: transcribing(bench, "base", [bench.meetings(1)], 0.5, word_times=True),
    "transcribe/turbo": lambda bench: transcribing(bench, "turbo", [bench.sentences_read(4)], 0.3),
    "transcribe/parakeet": lambda bench: transcribing(bench, "parakeet", [bench.sentences_read(4)], 0.3),
    "vad/clip": lambda bench: detecting(bench, bench.sentences_read(1)),
    "vad/meetings": lambda bench: detecting(bench, bench.meetings(11)),
    "decode/clip-mp3": lambda bench: decoding(bench, bench.sentences_read(1), "mp3"),
    "decode/meetings-mp3": lambda bench: decoding(bench, bench.meetings(11), "mp3"),
    "decode/meetings-opus": lambda bench: decoding(bench, bench.meetings(11), "opus"),
    "decode/meetings-m4a": lambda bench: decoding(bench, bench.meetings(11), "m4a"),
    "speak/line": lambda bench: speaking(bench, 60, "wav"),
    "speak/page-mp3": lambda bench: speaking(bench, 700, "mp3"),
    "speak/qwen3-tts": lambda bench: speaking_with_qwen(bench, "Yes."),
    "codec/decode": lambda bench: decoding_codes(bench, 75),
    "quantize/135m": lambda bench: quantizing(bench, bench.converted(SMOL, "F16"), "Q5_K_M"),
    "quantize/0.6b": lambda bench: quantizing(bench, bench.random("qwen3-0.6b-f16.gguf"), "Q8_0"),
    "quantize/imatrix": lambda bench: measuring_importances(bench, 2),
    "quantize/calibrate": lambda bench: calibrating(bench, "Q4_0", 2),
    "quantize/perplexity": lambda bench: scoring(bench, 2),
}
