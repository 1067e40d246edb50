"""Has a released Myna write one file of each kind that users keep, and records what it then makes of them.

Usage: record_released.py CHECKOUT, where CHECKOUT has built the targets `myna` and `myna_python` of its `test` preset.
"""

import contextlib
import hashlib
import http.server
import json
import math
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from formula import Recipe
from numpy.typing import NDArray
from recording import DATA, rounded, save
from safetensors.numpy import save_file

sys.path += [str(DATA.parent / "released"), str(DATA.parent / "ray")]
from conftest import NODE, isolate_ray
from observations import CARDS, FIXTURES, OBSERVATIONS, PROMPT, Program

Tensors = dict[str, NDArray[np.float32]]

# All weights repeat one random sequence of five levels, so the files compress to a few percent of their size. Its
# length is a prime, so that the first thousand rows of any matrix differ.
LEVELS = np.random.default_rng(1).choice([-1, -0.5, 0, 0.5, 1], 1021).astype(np.float32)
QWEN = json.loads((DATA / "qwen_tts.json").read_text())
VOCABULARY = json.loads(QWEN["files"]["vocab.json"])


def weights(recipes: dict[str, Recipe]) -> Tensors:
    """Spreads are rounded to powers of two, so that few different sequences of bytes result."""
    tensors = {}
    for name, (centre, spread, *shape) in recipes.items():
        levels = np.resize(np.roll(LEVELS, zlib.crc32(name.encode())), shape)
        tensors[name] = np.float32(centre) + np.float32(2 ** round(math.log2(spread))) * levels
    return tensors


def write_folder(folder: Path, tensors: Tensors, files: dict[str, Any]) -> Path:
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    for name, contents in files.items():
        (folder / name).write_text(contents if isinstance(contents, str) else json.dumps(contents))
    return folder


def write_language_model(folder: Path) -> Path:
    case = json.loads((DATA / "language_models.json").read_text())["cases"]["qwen3"]
    config = json.loads(case["configs"]["new"]) | {"vocab_size": len(VOCABULARY), "tie_word_embeddings": False}
    embedding = [0, 0.25, len(VOCABULARY), config["hidden_size"]]
    recipes = case["tensors"] | {"model.embed_tokens.weight": embedding, "lm_head.weight": embedding}
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "model": {"type": "BPE", "vocab": VOCABULARY, "merges": QWEN["files"]["merges.txt"].strip().splitlines()[1:]},
    }
    return write_folder(folder, weights(recipes), {"config.json": config, "tokenizer.json": tokenizer})


def write_embedder(folder: Path) -> Path:
    record = json.loads((DATA / "embedders.json").read_text())
    files = {"config.json": record["embedder"]["config"], "tokenizer.json": record["tokenizer"]}
    return write_folder(folder, weights(record["embedder"]["tensors"]), files)


def write_whisper(folder: Path) -> Path:
    """The vocabulary must have Whisper's size, but only its first tokens have a spelling and an embedding."""
    width, text_tokens, all_tokens, positions = 64, 50257, 51865, 64
    config = {"model_type": "whisper", "vocab_size": all_tokens, "num_mel_bins": 80, "d_model": width}
    config |= {"max_source_positions": 1500, "max_target_positions": positions}
    recipes = {
        "encoder.embed_positions.weight": [0, 0.25, 1500, width],
        "decoder.embed_positions.weight": [0, 16, positions, width],  # Large, so that the text does not loop.
        "decoder.embed_tokens.weight": [0, 2, all_tokens, width],
    }

    def add(name: str, centre: float, spread: float, *shape: int) -> None:
        recipes[f"{name}.weight"] = [centre, spread, *shape]
        if not name.endswith("k_proj"):
            recipes[f"{name}.bias"] = [0, 0.125, shape[0]]

    add("encoder.conv1", 0, 0.125, width, 80, 3)
    add("encoder.conv2", 0, 0.125, width, width, 3)
    for stack, attentions in {"encoder": ["self_attn"], "decoder": ["self_attn", "encoder_attn"]}.items():
        config |= {f"{stack}_attention_heads": 2, f"{stack}_layers": 1}
        for attention in attentions:
            add(f"{stack}.layers.0.{attention}_layer_norm", 1, 0.25, width)
            for projection in ("q_proj", "k_proj", "v_proj", "out_proj"):
                add(f"{stack}.layers.0.{attention}.{projection}", 0, 0.25, width, width)
        add(f"{stack}.layers.0.final_layer_norm", 1, 0.25, width)
        add(f"{stack}.layers.0.fc1", 0, 0.25, 4 * width, width)
        add(f"{stack}.layers.0.fc2", 0, 0.125, width, 4 * width)
        add(f"{stack}.layer_norm", 1, 0.25, width)

    tensors = weights({f"model.{name}": recipe for name, recipe in recipes.items()})
    printable = 94  # A byte-level vocabulary starts with ASCII's visible characters.
    tensors["model.decoder.embed_tokens.weight"][printable:] = 0
    return write_folder(folder, tensors, {"config.json": config, "vocab.json": VOCABULARY | {"last": text_tokens - 1}})


def write_qwen_tts(folder: Path) -> Path:
    talker, codec = QWEN["models"]["base"], QWEN["codec"]
    greedy = {"do_sample": False, "subtalker_dosample": False}
    files = QWEN["files"] | {"config.json": talker["config"], "generation_config.json": greedy}
    write_folder(folder, weights(talker["tensors"]), files)
    codec_tensors = weights(codec["tensors"])
    codec_tensors["decoder.decoder.6.conv.weight"] /= 8  # So that the samples do not clip.
    write_folder(folder / "speech_tokenizer", codec_tensors, {"config.json": codec["config"]})
    return folder


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves the folder `root`/NAME as the repository example/NAME."""

    root: Path

    def do_GET(self) -> None:
        name, _, _, *file = self.path.partition("?")[0].partition("/example/")[2].split("/")
        path = self.root.joinpath(name, *file)
        if path.is_dir():
            body = json.dumps([{"type": "file", "path": each.name} for each in sorted(path.iterdir())]).encode()
        else:
            body = path.read_bytes() if path.exists() else b""
        self.send_response(200 if body else 404)
        self.send_header("X-Repo-Commit", "0123456789" * 4)
        self.send_header(*(("ETag", hashlib.sha256(body).hexdigest()) if body else ("X-Error-Code", "EntryNotFound")))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815


@contextlib.contextmanager
def local_hub(root: Path) -> Iterator[str]:
    Hub.root = root
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_models(myna: Program, sources: Path) -> None:
    myna("quantize", write_language_model(sources / "language"), "--type", "Q4_K_M", "-o", "language.gguf")
    myna("quantize", write_embedder(sources / "embedder"), "--type", "Q8_0", "-o", "embedding.gguf")
    whisper = write_whisper(sources / "whisper")
    myna("quantize", whisper, "--type", "Q8_0", "-o", "whisper.gguf")
    myna("quantize", whisper, "--type", "Q5_0", "-o", "whisper.bin")
    myna("quantize", write_qwen_tts(sources / "talker"), "--type", "Q8_0", "-o", "talker.gguf")
    myna("voices", "save", "cards", CARDS / "002.wav", "-m", "talker.gguf", "--transcript", "Four queen of clubs.")

    (sources / "text").write_text(f"{PROMPT} at dawn, and the other birds answer. " * 8)
    for matrix in ("imatrix.gguf", "imatrix.dat"):
        myna("imatrix", "-m", "language.gguf", "-f", sources / "text", "--context", "64", "-o", matrix)

    (sources / "language-GGUF").mkdir()
    shutil.copy(myna.folder / "language.gguf", sources / "language-GGUF/language-Q4_K_M.gguf")
    with local_hub(sources) as address:
        online = Program(myna.path, myna.folder)
        online.variables |= {"HF_ENDPOINT": address, "HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        online("models", "pull", "example/embedder", "example/language-GGUF:Q4_K_M")


def write_archive(folder: Path) -> None:
    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.mtime = member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(FIXTURES / "files.tar.xz", "w:xz", preset=9) as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=anonymous)


def write_ray_results(checkout: Path, home: Path) -> None:
    """Each output gets two transcripts and an error, and its journal one more transcript that was never merged."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", "")
        isolate_ray(patch, home)
        patch.setenv("PYTHONPATH", str(checkout / "build/python"))  # Without the tests' injected faults.
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        cluster.add_node(include_dashboard=False, no_monitor=True, **NODE)
        command = [sys.executable, "-m", "myna.ray", "transcribe", "--address", cluster.address, "--files-from", "-"]

        def transcribe(output: Path, *clips: str) -> None:
            manifest = "\n".join(str(CARDS / clip) for clip in clips)
            flags = ["-m", "tiny", "-l", "en", "--word-timestamps", "-o", str(output)]
            subprocess.run([*command, *flags], input=manifest, text=True, check=False)  # The error's row gives 1.

        try:
            for name in ("transcripts.jsonl", "transcripts.parquet"):
                transcribe(home / name, "001.wav", "002.wav", "missing.wav")
                (home / f"{name}.draft").mkdir()  # This makes the merge fail, as a kill before it would.
                transcribe(home / name, "003.wav")
                shutil.copy(home / name, FIXTURES)
                shutil.copy(home / f"{name}.journal", FIXTURES)
        finally:
            cluster.shutdown()


def main() -> None:
    checkout = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        myna = Program(checkout / "build/myna", Path(kept))
        write_models(myna, Path(scratch))
        write_archive(myna.folder)
        expected = {name: observe(myna, name) for name, observe in OBSERVATIONS.items()}
        save("released/expected.json", {name: it | {"values": rounded(it["values"])} for name, it in expected.items()})
        write_ray_results(checkout, Path(scratch))


if __name__ == "__main__":
    main()
