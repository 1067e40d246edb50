"""What a `myna` program makes of the files in tests/data/released.

tests/oracles/record_released.py asks the released program, and test_stored_files.py asks today's.
"""

import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).resolve().parents[1] / "data/released"
CARDS = Path("/usr/share/pocketsphinx/test/data/cards")
EXACT = ["--precision", "f32"]  # So that the values do not depend on the processor's kernels.
PROMPT = "The myna sings"


class Program:
    """Runs in `folder`, which holds the files, the model cache and the saved voices."""

    def __init__(self, path, folder):
        self.path, self.folder = path, folder
        self.variables = {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1", "HF_HOME": str(folder)}
        self.variables |= {"MYNA_VOICES": str(folder / "voices"), "MYNA_DEVICE": "cpu", "MYNA_THREADS": "1"}

    def __call__(self, *arguments):
        variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | self.variables
        done = subprocess.run([self.path, *arguments], cwd=self.folder, env=variables, input=b"", capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout


def complete(myna, model):
    flags = ["-p", PROMPT, "-n", "12", "--temperature", "0", "--logprobs", "1", "--json", *EXACT]
    tokens = json.loads(myna("complete", "-m", model, *flags))["tokens"]
    return {"ids": [token["id"] for token in tokens], "values": [token["logprob"] for token in tokens]}


def embed(myna, model):
    return {"values": json.loads(myna("embed", "-m", model, *EXACT, PROMPT))}


def transcribe(myna, model):
    flags = ["--no-vad", "--keep-non-speech", "--language", "en", "--beam-size", "1", "--audio-context", "1500", *EXACT]
    segments = json.loads(myna("transcribe", CARDS / "001.wav", "-m", model, "--format", "json", *flags))["segments"]
    return {
        "ids": segments[0]["tokens"],
        "text": segments[0]["text"],
        "values": [segments[0]["avg_logprob"], segments[0]["temperature"]],
    }


def first_frames(pcm):
    """Every 193rd sample of the codec's first four frames, where full scale is 1."""
    return (np.frombuffer(pcm, "<i2")[: 4 * 1920 : 193] / 32768).tolist()


def speak(myna, model):
    pcm = myna("speak", "Hello there.", "-m", model, "--voice", "cards", "--format", "pcm", "-o", "-", *EXACT)
    return {"values": first_frames(pcm)}


def encode_and_decode(myna, model):
    myna("codec", "encode", CARDS / "001.wav", "-m", model, "--offset", "0.2", "--duration", "0.32", "-o", "codes.npy")
    pcm = myna("codec", "decode", "codes.npy", "-m", model, "--format", "pcm", "-o", "-", *EXACT)
    return {"ids": np.load(myna.folder / "codes.npy").ravel().tolist(), "values": first_frames(pcm)}


def read_importances(myna, matrix):
    """Each entry's name, and the mean importance of its first and last column, through llama.cpp's older format."""
    myna("imatrix", "--in-file", matrix, "-o", "copy.dat")
    names, values = [], []
    with (myna.folder / "copy.dat").open("rb") as file:
        for _ in range(int.from_bytes(file.read(4), "little")):
            names.append(file.read(int.from_bytes(file.read(4), "little")).decode())
            calls, columns = struct.unpack("<ii", file.read(8))
            values += (np.frombuffer(file.read(4 * columns), "<f4")[[0, -1]] / calls).tolist()
    return {"text": " ".join(names), "values": values}


# By the name of a file, or of a model in the cache. The voice is read with the talker.
OBSERVATIONS = {
    "language.gguf": complete,
    "embedding.gguf": embed,
    "whisper.gguf": transcribe,
    "whisper.bin": transcribe,
    "talker.gguf": speak,
    "qwen3-tts-tokenizer-f16.gguf": encode_and_decode,
    "imatrix.gguf": read_importances,
    "imatrix.dat": read_importances,
    "example/embedder": embed,
    "example/language-GGUF:Q4_K_M": complete,
    "example/language-GGUF": complete,
}
