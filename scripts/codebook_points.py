"""Usage: python3 scripts/codebook_points.py

Writes src/blocks/codebook_points.h from the grids of the `gguf` package, which are facts of the types IQ1 to IQ3.
"""

import textwrap
from pathlib import Path

import gguf.quants
import numpy as np

TYPES = ["IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S"]  # IQ1_M shares the first's grid.

HEADER = """\
#pragma once

#include <array>
#include <cstdint>

#include "core/element_type.h"

// scripts/codebook_points.py writes this file from the `gguf` package. codebook.h says how a point is laid out.
namespace myna::blocks {{

// clang-format off
// Where a type's points start in kPoints.
constexpr int first_point(ElementType type) {{
  switch (type) {{
{cases}
    default: return 0;
  }}
}}

inline constexpr std::array<std::uint32_t, {count}> kPoints{{
{numbers}
}};
// clang-format on

}}  // namespace myna::blocks
"""


def points_of(name: str) -> list[int]:
    """Each value becomes its rank among the grid's levels, in half a byte."""
    kind = getattr(gguf.quants, name)
    kind.init_grid()
    ranks = np.searchsorted(kind.grid_map, kind.grid.reshape(kind.grid_shape))
    return [sum(int(rank) << (i % 4 * 8 + i // 4 * 4) for i, rank in enumerate(point)) for point in ranks]


def header() -> str:
    cases: list[str] = []
    numbers: list[str] = []
    count = 0
    for name in TYPES:
        points = points_of(name)
        cases.append(f"    case ElementType::{name.lower()}: return {count};")
        numbers += [f"// {name}", *textwrap.wrap(" ".join(f"0x{point:08X}," for point in points), 116)]
        count += len(points)
    return HEADER.format(cases="\n".join(cases), count=count, numbers=textwrap.indent("\n".join(numbers), "    "))


if __name__ == "__main__":
    (Path(__file__).resolve().parent.parent / "src/blocks/codebook_points.h").write_text(header())
