"""What the recording scripts share: the test speech, and the form of the files they write."""

import json
import wave
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

SAMPLE_RATE = 16000
SPEECH = Path("/usr/share/pocketsphinx/test/data")
DATA = Path(__file__).resolve().parent.parent / "data"

Samples = NDArray[np.float32]


def read_clip(name: str) -> Samples:
    """A 16 kHz mono clip of pocketsphinx-testdata, scaled to [-1, 1)."""
    with wave.open(str(SPEECH / name)) as clip:
        return np.frombuffer(clip.readframes(clip.getnframes()), "<i2").astype(np.float32) / np.float32(32768)


def rounded(values: ArrayLike, digits: int = 6) -> list[float]:
    """A row of numbers with so many significant digits; 9 keep a float32 exact."""
    return [float(f"{value:.{digits}g}") for value in np.asarray(values).tolist()]


def to_json(value: object, indent: str = "") -> str:
    """JSON with each row of numbers on one line, so that files stay short and their changes readable."""
    inner = indent + " "
    if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
        items = [f"{inner}{json.dumps(key)}: {to_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "[\n" + ",\n".join(inner + to_json(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def save(name: str, record: object) -> None:
    size = (DATA / name).write_text(to_json(record) + "\n")
    print(f"{DATA / name}: {size} bytes")
