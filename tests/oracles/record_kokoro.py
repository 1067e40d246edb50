"""Records tests/data/kokoro.json from ONNX Runtime: trained Kokoro, and its graph narrowed round random weights.

Usage: record_kokoro.py VOICES, where the folder holds kokoro-af_heart.bin and kokoro-bf_emma.bin.
"""

# ruff: noqa: RUF001

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from formula import Recipe, tensor_values
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from recording import Samples, rounded, save

Json = dict[str, Any]

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
GENERATOR = "/decoder/decoder/generator/"
SINES = GENERATOR + "m_source/l_sin_gen/"
DURATIONS = "/encoder/Clip_output_0"
FRAME = 600
SAMPLE_STRIDE = 197
BAND_EDGES = [0, 4, 8, 12, 17, 23, 30, 40, 55, 75, 100, 140, 200, 300]
PHASE_MARGIN = 1e-3

# Each is a voice, a speed and phonemes. Only the first two have their sound recorded.
SPOKEN = [
    ("af_heart", 1, "ɪt tˈAks ə lˈɔŋ tˈIm tə ɡɹˈO ə tɹˈi."),
    ("bf_emma", 1.25, "kʊd juː tˈɛl miː wˌɛː ðə ʧˈɜːʧ ɪz?"),
    ("af_heart", 0.7, "jˈɛs!"),
    ("bf_emma", 1, "ˈɑːftə dˈɪnə, ðə ʧˈɪldɹən kˈaɹɪd ðɛː plˈAts tə ðə kˈɪʧɪn — “kwˈIətli” — and wɛnt WtsˈId. " * 3),
]

# The widths of the tiny network, for those of the trained one. A style keeps its 128 values.
NARROWED = {64: 4, 128: 8, 256: 16, 512: 32, 514: 34, 640: 160, 768: 128, 1024: 64, 1028: 68, 1090: 70, 2048: 128}
NARROWED |= {2180: 140}


def constant(graph: onnx.GraphProto, values: Any) -> str:
    name = f"added constant {len(graph.initializer)}"
    graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    return name


def node_giving(graph: onnx.GraphProto, output: str) -> onnx.NodeProto:
    return next(node for node in graph.node if node.output[0] == output)


def fix_noise(graph: onnx.GraphProto) -> None:
    """Puts back the excitation's noise that the export dropped, as an input, and settles the phases near pi."""
    merge = node_giving(graph, GENERATOR + "m_source/l_linear/MatMul_output_0")
    weights = next(numpy_helper.to_array(t) for t in graph.initializer if t.name == merge.input[1]).ravel()
    deviations = [
        constant(graph, np.float32(deviation) * weights / np.linalg.norm(weights)) for deviation in (0.003, 0.1 / 3)
    ]
    phase = GENERATOR + "Where_1_output_0"
    node_giving(graph, phase).output[0] = "phase"
    graph.input.append(helper.make_tensor_value_info("noise", onnx.TensorProto.FLOAT, None))
    graph.output.append(helper.make_tensor_value_info(DURATIONS, onnx.TensorProto.FLOAT, None))
    graph.node.extend(
        [
            helper.make_node("Where", [SINES + "Greater_output_0", *deviations], ["deviation"]),
            helper.make_node("Mul", ["deviation", "noise"], ["scaled noise"]),
            helper.make_node("Add", [merge.input[0], "scaled noise"], ["noisy sines"]),
            helper.make_node("Less", ["phase", constant(graph, np.float32(PHASE_MARGIN - math.pi))], ["is turned"]),
            helper.make_node("Add", ["phase", constant(graph, np.float32(2 * math.pi))], ["turned"]),
            helper.make_node("Where", ["is turned", "turned", "phase"], [phase]),
        ]
    )
    merge.input[0] = "noisy sines"


def spectrogram(samples: Samples) -> list[list[float]]:
    """In decibels, of each frame but the first, whose first samples the file scales wrongly."""
    window = np.sin(np.pi * np.arange(FRAME) / FRAME) ** 2
    power = np.abs(np.fft.rfft(samples.reshape(-1, FRAME)[1:] * window)) ** 2
    bands = np.add.reduceat(power[:, : BAND_EDGES[-1]], BAND_EDGES[:-1], axis=1)
    return [[round(level, 1) for level in row] for row in (10 * np.log10(bands + 1e-3)).tolist()]


def speak(
    session: onnxruntime.InferenceSession, ids: list[int], style: Samples, speed: float, spread: float
) -> tuple[Json, Samples]:
    inputs = {"input_ids": np.array([ids]), "style": style[None], "speed": np.array([speed], np.float32)}
    durations = session.run([DURATIONS], {**inputs, "noise": np.ones((1, 1, 1), np.float32)})[0].astype(int).ravel()
    noise = tensor_values("noise", [0, spread, 1, FRAME * int(durations.sum()), 1])
    samples = session.run(["waveform"], {**inputs, "noise": noise})[0].ravel()
    return {"ids": ids, "speed": speed, "noise": spread, "durations": durations.tolist()}, samples


def weight_names(graph: onnx.GraphProto) -> dict[str, str]:
    """What Myna's reader of ONNX files calls each of the network's tensors."""
    names = {t.name: t.name for t in graph.initializer if t.name.startswith(("encoder.", "decoder."))}
    stored = {tensor.name for tensor in graph.initializer}
    members = {"MatMul": ["weight"], "LSTM": ["input.weight", "recurrent.weight", "bias"]}
    members |= {"Conv": ["weight"], "ConvTranspose": ["weight"]}
    for node in graph.node:
        has_bias = node.op_type.startswith("Conv") and len(node.input) > 2
        module = node.input[2].removesuffix("bias") if has_bias else ".".join(node.output[0].split("/")[1:-1]) + "."
        for tensor, member in zip(node.input[1:], members.get(node.op_type, []), strict=False):
            if tensor in stored:
                names.setdefault(tensor, module + member)
    return {tensor: name for tensor, name in names.items() if ".stft." not in name}


def recipe_for(name: str, trained_shape: list[int]) -> Recipe:
    shape = [NARROWED.get(size, size) for size in trained_shape]
    if name.endswith("fc.weight"):
        shape[1] = trained_shape[1]
    if "position_embeddings" in name:
        shape[0] = trained_shape[0]
    special = {"duration_proj.linear_layer.bias": (-7, 1), "F0_proj.weight": (0, 4), "F0_proj.bias": (11, 0)}
    special |= {"F0_conv.weight": (0, 0.1), "conv_post.bias": (-1, 0.3), "duration_proj.linear_layer.weight": (0, 9)}
    special |= {"embeddings.weight": (0, 1), "embedding.weight": (0, 1), "value.weight": (0, 0.03)}
    for ending, centre_and_spread in special.items():
        if name.endswith(ending):
            return [*centre_and_spread, *shape]
    if ".alpha" in name or name.lower().endswith(("norm.weight", "gamma")):
        return [1, 0.3, *shape]
    if name.endswith(("bias", "beta")):
        return [0, 0.05, *shape]
    is_transposed = len(shape) == 2 and not name.endswith("fc.weight")
    inputs = shape[0] if is_transposed or ".ups." in name else math.prod(shape[1:])
    return [0, round(1.2 / math.sqrt(shape[2] if ".input." in name or ".recurrent." in name else inputs), 3), *shape]


def narrow(graph: onnx.GraphProto) -> dict[str, Recipe]:
    """Gives the graph small weights from the formula, and changes the sizes that its nodes hold to suit."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}

    def replace(name: str, values: Any) -> None:
        tensors[name].CopyFrom(numpy_helper.from_array(values, name))

    recipes = {}
    for stored, name in weight_names(graph).items():
        recipe = recipe_for(name, list(tensors[stored].dims))
        replace(stored, tensor_values(name, recipe))
        is_stack = name.endswith(("input.weight", "recurrent.weight"))
        recipes[name] = [*recipe[:2], recipe[2] * recipe[3], recipe[4]] if is_stack else recipe

    for node in graph.node:
        for attribute in node.attribute:
            if attribute.name in ("hidden_size", "group"):
                attribute.i = NARROWED.get(attribute.i, attribute.i)
        for index, name in enumerate(node.input):
            if name not in tensors or node.input[0] == "style":
                continue
            values = numpy_helper.to_array(tensors[name])
            if node.op_type in ("Slice", "Concat") and values.dtype == np.int64 and values.size == 1:
                size = {**NARROWED, 12: 2, 64: 64}.get(values.item(), values.item())  # Two heads of the same size.
                node.input[index] = constant(graph, np.full_like(values, size))
            elif "Reciprocal" in name:
                sine = next(n for n in graph.node if n.output[0] in node.input)  # 1 / alpha times sin(alpha x) squared.
                product = node_giving(graph, node_giving(graph, sine.input[0]).input[0])
                replace(name, 1 / numpy_helper.to_array(tensors[product.input[0]]))
            elif name.startswith("/") and values.shape[-1:] in ((256,), (512,)):  # Zero states and plain norms.
                replace(name, values[..., : NARROWED[values.shape[-1]]])
    del graph.value_info[:]
    return recipes


def session_of(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    fix_noise(model.graph)
    onnxruntime.set_default_logger_severity(3)  # It would list each constant that has been replaced.
    return onnxruntime.InferenceSession(model.SerializeToString())


def main() -> None:
    path = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    symbols = json.loads(Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_text())["model"]["vocab"]

    def ids_of(phonemes: str) -> list[int]:
        return [0, *(symbols[phoneme] for phoneme in phonemes), 0]

    session = session_of(onnx.load(path))
    trained = []
    for index, (voice, speed, phonemes) in enumerate(SPOKEN):
        styles = np.fromfile(Path(sys.argv[1]) / f"kokoro-{voice}.bin", "<f4").reshape(-1, 256)
        run, samples = speak(session, ids_of(phonemes), styles[len(phonemes) - 1], speed, 1.7)
        trained.append({"voice": voice, **run} | ({"spectrogram": spectrogram(samples)} if index < 2 else {}))

    model = onnx.load(path)
    recipes = narrow(model.graph)
    # A low pitch and loud noise keep rounding from moving the excitation's phases across pi.
    run, samples = speak(session_of(model), ids_of("hˈI ðɛɹ."), tensor_values("style", [0, 1, 256]), 1, 20)
    tiny = {"tensors": recipes, **run, "samples": rounded(samples[SAMPLE_STRIDE::SAMPLE_STRIDE], 5)}
    record = {"symbols": symbols, "stride": SAMPLE_STRIDE, "band_edges": BAND_EDGES, "trained": trained, "tiny": tiny}
    save("kokoro.json", record)


if __name__ == "__main__":
    main()
