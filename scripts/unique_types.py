"""Usage: unique_types.py FILE...

Fails if two C++ files define a type of the same full name. No compiler sees that, and the linker then uses one type's
inline functions for both. It relies on clang-format's layout.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

NAMESPACE = re.compile(r"namespace ?([\w:]*) \{$")
DEFINITION = re.compile(r"(?:struct|class|union|enum class|enum) (?:alignas\(\w+\) )?([\w:]+)(?: final)? [:{]")


def linked_types(path: Path) -> Iterator[str]:
    namespaces: list[str] = []
    for line in path.read_text().splitlines():
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif "" not in namespaces and (defined := DEFINITION.match(line)):
            yield "::".join([*namespaces, defined[1]])


def main() -> None:
    files = defaultdict(set)
    for path in sys.argv[1:]:
        for name in linked_types(Path(path)):
            files[name].add(path)
    clashes = [f"{name} is defined in {' and '.join(sorted(paths))}" for name, paths in files.items() if len(paths) > 1]
    if clashes:
        sys.exit("\n".join(clashes))


if __name__ == "__main__":
    main()
