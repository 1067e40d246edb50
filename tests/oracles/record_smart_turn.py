"""Records tests/data/smart_turn.json from ONNX Runtime, on the model and the features in Pipecat's wheel."""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from recording import SAMPLE_RATE, SPEECH, Samples, read_clip, rounded, save

WINDOW = 8 * SAMPLE_RATE


def without_rounded_activations(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each activation passes a QuantizeLinear and a DequantizeLinear node. The weights pass only the second."""
    integers = {node.output[0] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    for node in model.graph.node:
        if integers & {*node.input[:1], *node.output}:
            node.op_type = "Identity"
            del node.input[1:], node.attribute[:]
    del model.graph.value_info[:]
    return model


def open_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """An optimized product with quantized weights would round its activations again."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def list_cases() -> list[dict[str, Any]]:
    """Each clip whole and cut short. Then one that is quiet, one that outlasts the window, and no sound at all."""
    plain = {"repeats": 1, "gain": 1, "zeros_after": 3200}
    clips = sorted(
        str(path.relative_to(SPEECH)) for name in ("cards", "librivox") for path in SPEECH.glob(f"{name}/*.wav")
    )
    cases = [
        {"clip": clip, "samples": int(share * len(read_clip(clip))), **plain} for clip in clips for share in (1, 0.6)
    ]
    last = cases[-2]
    return [*cases, last | {"gain": 0.01}, last | {"repeats": 4, "zeros_after": 0}, last | {"samples": 0}]


def window_of(case: dict[str, Any]) -> Samples:
    speech = np.tile(read_clip(case["clip"])[: case["samples"]] * np.float32(case["gain"]), case["repeats"])
    return np.pad(speech, (WINDOW, case["zeros_after"]))[-WINDOW:]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = ["install", "--quiet", "--no-deps", "--no-compile", "--target", folder, "pipecat-ai==1.19.0"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        package = Path(folder, "pipecat", "audio", "turn", "smart_turn")
        features_of = runpy.run_path(str(package / "_whisper_features.py"))["compute_whisper_log_mel_features"]
        model = onnx.load(package / "data" / "smart-turn-v3.2-cpu.onnx")
    session = open_session(without_rounded_activations(model))
    cases = list_cases()
    for case in cases:
        inputs = {"input_features": features_of(window_of(case))[None]}
        case["probability"] = rounded(session.run(None, inputs)[0][0])[0]
    save("smart_turn.json", cases)


if __name__ == "__main__":
    main()
