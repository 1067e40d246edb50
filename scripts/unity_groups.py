"""Sorts C++ sources into groups that can each be compiled as one file, and prints a group on each line.

Most of a file's compile time goes to instantiating the templates that its neighbours instantiate too, and a group does
that once. But its files then see each other's private names, so a file never joins one that declares any of those.
This relies on clang-format, which starts only the declarations at namespace scope in the first column.
"""

import argparse
import functools
import re
from dataclasses import dataclass
from pathlib import Path

MOST_FILES = 8  # Larger groups save little more, and leave cores idle at the end of a build.

INCLUDE = re.compile(r'^#\s*include "(.+)"', re.MULTILINE)
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DECLARATION = re.compile(r"^(?!template |static_assert|TEST|INSTANTIATE_|namespace [\w:]* ?\{)[\w\[].*", re.MULTILINE)
TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
FIRST_NAME = re.compile(r"\b([A-Za-z_]\w*)(?: final)?(?:[({;,\[]| [={]| : |$)")
FURTHER_NAME = re.compile(r", (\w+) =")
REACHES_OTHER_FILES = re.compile(r"^(#define |using enum |using namespace (?!std::\w*literals))", re.MULTILINE)


def included_files(source: Path) -> set[Path]:
    """The source and the project's headers that it includes, however indirectly."""
    found, pending = {source}, [source]
    while pending:
        file = pending.pop()
        for name in INCLUDE.findall(file.read_text()):
            candidates = (folder / name for folder in (file.parent, Path("src"), Path("tests")))
            header = next(filter(Path.is_file, candidates), None)
            if header and header not in found:
                found.add(header)
                pending.append(header)
    return found


def declarations(code: str) -> set[tuple[str, str]]:
    """Each name, with its line if that is an alias, since the same alias may be repeated."""
    found = set()
    for line in DECLARATION.findall(code):
        plain, removed = line, 1
        while removed:
            plain, removed = TEMPLATE_ARGUMENTS.subn("", plain)
        alias = line if line.startswith(("using ", "namespace ")) else ""
        found |= {(name, alias) for name in FIRST_NAME.findall(plain)[:1] + FURTHER_NAME.findall(plain)}
    return found


@functools.cache
def declarations_in(file: Path) -> set[tuple[str, str]]:
    return declarations(file.read_text())


@dataclass
class Source:
    path: Path
    private: set[tuple[str, str]]
    visible: set[tuple[str, str]]  # In the file and in the project's headers that it includes.

    @classmethod
    def read(cls, path: Path) -> "Source":
        private = declarations("".join(ANONYMOUS_NAMESPACE.findall(path.read_text())))
        return cls(path, private, set().union(*map(declarations_in, included_files(path))))

    def disturbs(self, other: "Source") -> bool:
        aliases = dict(self.private)
        return any(name in aliases and (not alias or alias != aliases[name]) for name, alias in other.visible)


def sort_into_groups(paths: list[Path]) -> list[list[Source]]:
    groups: list[list[Source]] = []
    for source in (Source.read(path) for path in sorted(paths) if not REACHES_OTHER_FILES.search(path.read_text())):
        for group in groups:
            if len(group) < MOST_FILES and not any(source.disturbs(other) or other.disturbs(source) for other in group):
                group.append(source)
                break
        else:
            groups.append([source])
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="*", help="the script runs in the checkout's root")
    for group in sort_into_groups(parser.parse_args().sources):
        print("|".join(str(source.path) for source in group))


if __name__ == "__main__":
    main()
