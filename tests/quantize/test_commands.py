"""Calibrates and scores a tiny random language model from the command line, on the CPU and on the GPU's emulator."""

import json
import os
import random
import re
import shutil
import struct
import subprocess

import pytest
from harness import EMULATOR, PROGRAM, needs_emulator

WIDTH, CONTEXT = 64, 32
LETTERS = "abcdefghijklmnopqrstuvwxyz"
MATRICES = [f"self_attn.{name}_proj" for name in "qkvo"] + [f"mlp.{name}_proj" for name in ("gate", "up", "down")]


def write_safetensors(path, shapes):
    chooser, header, data = random.Random(1), {}, b""
    for name, shape in shapes.items():
        is_norm = len(shape) == 1
        values = [1.0] * WIDTH if is_norm else [chooser.gauss(0, 0.1) for _ in range(shape[0] * shape[1])]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + 4 * len(values)]}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It holds a Llama of one layer in `model`, whose tokens are bytes, and two chunks of `text`."""
    root = tmp_path_factory.mktemp("quantize")
    (root / "text").write_text("".join(random.Random(2).choices(LETTERS, k=2 * CONTEXT)))
    (model := root / "model").mkdir()
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "vocab_size": 256, "max_position_embeddings": CONTEXT}
    layout = {"model_type": "llama", "num_hidden_layers": 1, "num_attention_heads": 1, "tie_word_embeddings": True}
    (model / "config.json").write_text(json.dumps(sizes | layout))
    symbols = [*range(33, 127), *range(161, 173), *range(174, 324)]  # GPT-2's spellings of the bytes.
    bytewise = {"type": "ByteLevel", "add_prefix_space": False}
    pieces = {"type": "BPE", "vocab": {chr(symbol): token for token, symbol in enumerate(symbols)}, "merges": []}
    (model / "tokenizer.json").write_text(json.dumps({"model": pieces, "pre_tokenizer": bytewise, "decoder": bytewise}))
    shapes = {"embed_tokens": [256, WIDTH], "norm": [WIDTH]}
    shapes |= {f"layers.0.{name}_layernorm": [WIDTH] for name in ("input", "post_attention")}
    shapes |= {f"layers.0.{name}": [WIDTH, WIDTH] for name in MATRICES}
    write_safetensors(model / "model.safetensors", {f"model.{name}.weight": shape for name, shape in shapes.items()})
    return root


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_emulator)])
def myna(request, folder):
    def run(command, device=request.param):
        variables = os.environ | {"MYNA_MODULES": str(EMULATOR)}
        arguments = [PROGRAM, *command.split(), "--device", device]
        done = subprocess.run(arguments, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def divergence(myna, file, **options):
    line = myna(f"perplexity -m {file} --reference model -f text -c {CONTEXT} --precision f32 --json", **options)
    return json.loads(line)["kl_divergence"]


def test_calibration_loses_less_than_plain_rounding(myna):
    myna("quantize model --type Q4_0 --pure --search plain -o plain.gguf")
    myna("quantize model --type Q4_0 --pure --calibrate text -o calibrated.gguf")
    assert 0 < divergence(myna, "calibrated.gguf", device="cpu") < 0.9 * divergence(myna, "plain.gguf", device="cpu")


def test_importances_and_scores_are_those_of_the_cpu(myna):
    myna("imatrix -m model -f text --precision f32 -o own.dat")
    myna("imatrix -m model -f text --precision f32 -o cpu.dat", device="cpu")
    for name in ("own", "cpu"):
        myna(f"quantize model --type Q4_0 --imatrix {name}.dat -o {name}.gguf")
    assert divergence(myna, "own.gguf") == pytest.approx(divergence(myna, "cpu.gguf", device="cpu"), rel=0.05)


def test_a_target_size_is_met_and_reported(myna, folder):
    myna("quantize model --target-size 40k --calibrate text -o sized.gguf --report page.html --report-text text")
    assert 36_000 < (folder / "sized.gguf").stat().st_size <= 40_000
    found = dict(re.findall(r"<td>([\w ]+)<td>[\d.]+ MB<td>([\d.]+)", (folder / "page.html").read_text()))
    assert float(found["Q8_0"]) < float(found["This file"]) < float(found["Q3_K_M"])


def test_a_model_that_lacks_a_layer_is_refused(folder, tmp_path):
    config = shutil.copytree(folder / "model", tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    done = subprocess.run([PROGRAM, "quantize", "model", "-o", "x.gguf"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "blk.1.attn_norm.weight is missing" in done.stderr, done.stderr
