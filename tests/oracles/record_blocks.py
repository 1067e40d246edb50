"""Records tests/data/blocks.json: random blocks of each element type, decoded by the `gguf` package."""

import gguf
import numpy as np
from recording import rounded, save

TYPES = ["f32", "f16", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "bf16"]
TYPES += ["iq4_nl", "iq4_xs", "tq1_0", "tq2_0", "mxfp4"]
BLOCKS = 2
FLOAT_VALUES = 32  # A floating-point type's block is one value, so take more of them.


def random_case(name: str) -> dict[str, object]:
    kind = gguf.GGMLQuantizationType[name.upper()]
    block_length, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    random = np.random.default_rng(kind.value)
    blocks: list[bytes] = []
    values: list[float] = []
    while len(blocks) < (BLOCKS if block_length > 1 else FLOAT_VALUES):
        block = random.integers(0, 256, block_bytes, np.uint8)
        with np.errstate(all="ignore"):
            decoded = gguf.dequantize(block, kind)
        # Random bits may spell a scale that is infinite, or so far from 1 that errors hide in a tolerance.
        if 0.01 < np.abs(decoded).max() < 100:
            blocks.append(block.tobytes())
            values += rounded(decoded, digits=9)
    return {"name": name, "id": kind.value, "hex": b"".join(blocks).hex(), "values": values}


if __name__ == "__main__":
    save("blocks.json", [random_case(name) for name in TYPES])
