"""Records tests/data/silero.json from the ONNX models and the span finder in Silero's wheels."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from recording import SAMPLE_RATE, Samples, read_clip, rounded, save
from silero_vad.utils_vad import OnnxWrapper, get_speech_timestamps

# The ONNX model in each version's wheel. The older two are the origins of whisper.cpp's files.
MODELS = {"6.3": "silero_vad_16k_op15.onnx", "6.2.0": "silero_vad.onnx", "5.1.2": "silero_vad.onnx"}
DEFAULT_VERSION = "6.3"

# Each clip follows so many zero samples. The last is speech nearly to the end of the recording.
JOIN = [
    (16000, "librivox/sense_and_sensibility_01_austen_64kb-0870.wav"),
    (1600, "librivox/sense_and_sensibility_01_austen_64kb-0880.wav"),
    (40000, "cards/001.wav"),
    (8000, "cards/005.wav"),
    (0, "librivox/sense_and_sensibility_01_austen_64kb-0890.wav"),
    (24000, "cards/004.wav"),
]

DEFAULT_OPTIONS = {
    "threshold": 0.5,
    "min_speech_duration_ms": 250,
    "min_silence_duration_ms": 100,
    "speech_pad_ms": 30,
}
OPTION_SETS: dict[str, dict[str, float]] = {
    "defaults": {},
    "short_max_speech": {"max_speech_duration_s": 2},
    "max_speech_cut_at_pauses": {"max_speech_duration_s": 8, "min_silence_duration_ms": 1000},
    "long_min_silence": {"min_silence_duration_ms": 1500},
    "large_padding": {"speech_pad_ms": 600},
    "long_min_speech": {"min_speech_duration_ms": 1500},
    "high_threshold": {"threshold": 0.95},
}


def joined_clips() -> Samples:
    return np.concatenate([part for zeros, clip in JOIN for part in (np.zeros(zeros, np.float32), read_clip(clip))])


def load_model(version: str) -> OnnxWrapper:
    with tempfile.TemporaryDirectory() as folder:
        install = ["install", "--quiet", "--no-deps", "--target", folder, f"silero-vad=={version}"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        return OnnxWrapper(str(Path(folder, "silero_vad", "data", MODELS[version])))


def main() -> None:
    audio = torch.from_numpy(joined_clips())
    models = {version: load_model(version) for version in MODELS}

    def case(changes: dict[str, float]) -> dict[str, object]:
        options = DEFAULT_OPTIONS | changes
        spans = get_speech_timestamps(audio, models[DEFAULT_VERSION], **options)
        return {"options": options, "spans": [[span["start"], span["end"]] for span in spans]}

    record = {
        "join": [{"zeros_before": zeros, "clip": clip} for zeros, clip in JOIN],
        "samples": len(audio),
        "probabilities": {
            version: rounded(model.audio_forward(audio, SAMPLE_RATE)[0]) for version, model in models.items()
        },
        "cases": {name: case(changes) for name, changes in OPTION_SETS.items()},
    }
    save("silero.json", record)


if __name__ == "__main__":
    main()
