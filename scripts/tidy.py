"""Runs clang-tidy, from the checkout's root, on the C++ files that differ from a commit."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = re.compile(r'^#\s*include "(.+)"', re.MULTILINE)


def git_paths(command: str, *arguments: str) -> set[Path]:
    listing = subprocess.run(["git", command, "-z", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout
    return {path for path in map(Path, listing.split("\0")) if path.is_file()}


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


def sources_to_check(base: str | None) -> list[Path]:
    """The sources that changed or whose settings did, and for each changed header one source that includes it."""
    untracked = git_paths("ls-files", "--others", "--exclude-standard")
    sources = sorted(path for path in git_paths("ls-files") | untracked if path.suffix in {".cpp", ".cu"})
    if base is None:
        return sources
    changed = git_paths("diff", "--name-only", base) | untracked
    reconfigured = {path.parent for path in changed if path.name == ".clang-tidy"}
    changed |= {source for source in sources if reconfigured.intersection(source.parents)}

    chosen = []
    for source in sorted(sources, key=lambda path: path not in changed):
        if covered := changed & included_files(source):
            chosen.append(source)
            changed -= covered
    return chosen


def passes(source: Path, build: Path) -> bool:
    # The compile commands are GCC's, and may name warnings that Clang lacks.
    command = ["clang-tidy", "--quiet", f"-p={build}", "--extra-arg=-Wno-unknown-warning-option", str(source)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"{source}:\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("base", nargs="?", help="the commit; without one, every file is checked")
    arguments = parser.parse_args()

    sources = sources_to_check(arguments.base)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(lambda source: passes(source, arguments.build), sources))
    print(f"{clean} of {len(sources)} files are clean")
    return 0 if clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
