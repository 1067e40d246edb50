"""Weights that come from a formula, which tests/support/formula.h repeats, so that none need be stored."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Recipe = list[Any]  # A tensor's centre, its spread, and then its shape.


def tensor_values(name: str, recipe: Recipe) -> NDArray[np.float32]:
    """Uniform within the spread round the centre, and seeded by the name."""
    centre, spread, *shape = recipe
    seed = 0
    for byte in name.encode():
        seed = (seed * 31 + byte) % 2**32
    values = np.empty(math.prod(shape), np.float32)
    piece = 1 << 15  # It stays in the cache.
    for first in range(0, len(values), piece):
        bits = np.arange(first, min(first + piece, len(values)), dtype=np.uint32)
        bits = bits * np.uint32(0x9E3779B1) + np.uint32(seed)
        for _ in range(2):
            bits = (bits ^ (bits >> 16)) * np.uint32(0x45D9F3B)
        values[first : first + piece] = centre + spread * (bits / 2**31 - 1)
    return values.reshape(shape)
