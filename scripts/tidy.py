"""Runs clang-tidy, from the checkout's root, on the C++ files that differ from a commit."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from unity_groups import included_files, sort_into_groups


def git_paths(command: str, *arguments: str) -> set[Path]:
    listing = subprocess.run(["git", command, "-z", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout
    return {path for path in map(Path, listing.split("\0")) if path.is_file()}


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


def group_sources(sources: list[Path], build: Path) -> list[list[Path]]:
    """Sources that one target compiles under one .clang-tidy, and that can be read as one file."""
    commands = json.loads((build / "compile_commands.json").read_text())
    flags = {Path(entry["file"]): re.sub(r" -o .*", "", entry["command"]) for entry in commands}
    alike = defaultdict(list)
    for source in sources:
        settings = next(folder for folder in source.parents if (folder / ".clang-tidy").exists())
        alike[flags.get(source.resolve(), str(source)), settings].append(source)
    groups = [[member.path for member in group] for paths in alike.values() for group in sort_into_groups(paths)]
    grouped = {path for group in groups for path in group}
    return groups + [[source] for source in sources if source not in grouped]


def run_tidy(source: Path, build: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    # The compile commands are GCC's, and may name warnings that Clang lacks.
    command = ["clang-tidy", "--quiet", f"-p={build}", "--extra-arg=-Wno-unknown-warning-option", *arguments]
    return subprocess.run([*command, str(source)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def pass_together(group: list[Path], build: Path) -> bool:
    """Their texts are joined and stand in for the first, since some checks read only the main file."""
    lines: list[str] = []
    for source in group:
        included = {line for line in lines if line.startswith("#include")}
        lines += [line for line in source.read_text().splitlines() if line not in included]
    with tempfile.TemporaryDirectory() as folder:
        joined, overlay = Path(folder, "joined"), Path(folder, "overlay.json")
        joined.write_text("\n".join(lines) + "\n")
        root = {"type": "file", "name": str(group[0].resolve()), "external-contents": str(joined)}
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [root]}))
        folders = [f"--extra-arg=-iquote{source.parent.resolve()}" for source in group]
        return run_tidy(group[0], build, f"--vfsoverlay={overlay}", *folders).returncode == 0


def count_clean(group: list[Path], build: Path) -> int:
    """Most of the time goes to the headers that sources share, so each is read alone only if its group fails."""
    if len(group) > 1 and pass_together(group, build):
        return len(group)
    clean = 0
    for source in group:
        result = run_tidy(source, build)
        if result.returncode == 0:
            clean += 1
        else:
            print(f"{source}:\n{result.stdout}", flush=True)
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("base", nargs="?", help="the commit; without one, every file is checked")
    arguments = parser.parse_args()

    sources = sources_to_check(arguments.base)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(
            pool.map(lambda group: count_clean(group, arguments.build), group_sources(sources, arguments.build))
        )
    print(f"{clean} of {len(sources)} files are clean")
    return 0 if clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
