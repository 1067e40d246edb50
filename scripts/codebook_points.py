"""Usage: python3 scripts/codebook_points.py

Writes src/blocks/codebook_points.h from the grids of the `gguf` package, which are facts of the types IQ1 to IQ3.
"""

import textwrap
from pathlib import Path

import gguf.quants
import numpy as np

TYPES = ["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"]  # IQ1_M has the grid of IQ1_S.

HEAD = """\
#pragma once

#include <array>
#include <cstdint>

// scripts/codebook_points.py writes this file from the `gguf` package. codebook.h says how a point is laid out.
namespace myna::blocks {

// clang-format off
"""

TAIL = """\
// clang-format on

}  // namespace myna::blocks
"""


def points_of(name: str) -> list[int]:
    """Each value becomes its rank among the grid's levels, in half a byte."""
    kind = getattr(gguf.quants, name)
    kind.init_grid()
    ranks = np.searchsorted(kind.grid_map, kind.grid.reshape(kind.grid_shape))
    return [sum(int(rank) << (i % 4 * 8 + i // 4 * 4) for i, rank in enumerate(point)) for point in ranks]


def definition_of(name: str) -> str:
    points = points_of(name)
    numbers = textwrap.indent(textwrap.fill(" ".join(f"0x{point:08X}," for point in points), 116), "    ")
    constant = "".join(word.capitalize() for word in name.split("_"))
    return f"inline constexpr std::array<std::uint32_t, {len(points)}> k{constant}Points{{\n{numbers}\n}};\n"


if __name__ == "__main__":
    header = Path(__file__).resolve().parent.parent / "src/blocks/codebook_points.h"
    header.write_text(HEAD + "\n".join(map(definition_of, TYPES)) + TAIL)
