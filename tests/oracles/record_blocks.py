"""Records tests/data/blocks.json: random blocks of each element type, decoded by the `gguf` package.

The package cannot decode Q1_0 and Q2_0, so the argument names llama.cpp's libggml-base.so, which can.
"""

import ctypes
import sys

import gguf
import numpy as np
from numpy.typing import NDArray
from recording import rounded, save

TYPES = ["f32", "f16", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "bf16"]
TYPES += ["iq4_nl", "iq4_xs", "tq1_0", "tq2_0", "mxfp4", "nvfp4", "q1_0", "q2_0"]
TYPES += ["iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"]
BLOCKS = 2
FLOAT_VALUES = 32  # A floating-point type's block is one value, so take more of them.


def decode(block: NDArray[np.uint8], kind: gguf.GGMLQuantizationType) -> NDArray[np.float32]:
    values = np.empty(gguf.GGML_QUANT_SIZES[kind][0], np.float32)
    try:
        values[:] = gguf.dequantize(block, kind)
    except NotImplementedError:
        decode_row = ctypes.CDLL(sys.argv[1])[f"dequantize_row_{kind.name.lower()}"]
        decode_row(block.ctypes, values.ctypes, ctypes.c_int64(values.size))
    return values


def random_case(name: str) -> dict[str, object]:
    kind = gguf.GGMLQuantizationType[name.upper()]
    block_length, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    random = np.random.default_rng(kind.value)
    blocks: list[bytes] = []
    values: list[float] = []
    while len(blocks) < (BLOCKS if block_length > 1 else FLOAT_VALUES):
        block = random.integers(0, 256, block_bytes, np.uint8)
        with np.errstate(all="ignore"):
            decoded = decode(block, kind)
        # Random bits may spell a scale that is infinite, or so far from 1 that errors hide in a tolerance.
        if 0.01 < np.abs(decoded).max() < 100:
            blocks.append(block.tobytes())
            values += rounded(decoded, digits=9)
    return {"name": name, "id": kind.value, "hex": b"".join(blocks).hex(), "values": values}


if __name__ == "__main__":
    save("blocks.json", [random_case(name) for name in TYPES])
