"""Old compilers and libraries are refused with a clear message, before anything is installed."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ROWS = [line.split() for line in (ROOT / "cmake/oldest-versions.txt").read_text().splitlines() if line[0] != "#"]
OLDEST = {row[0]: row[1] for row in ROWS}
PACKAGES = {row[0]: row[2] for row in ROWS if len(row) == 3}


def run_setup(folder, offered, **variables):
    """Runs scripts/setup on a mock Debian that offers these versions. Returns the result and the calls of apt-get."""
    versions = {package: offered.get(name, OLDEST[name]) for name, package in PACKAGES.items()}
    cases = "".join(f"'{package}') echo '  Candidate: 7:{version}-1';; " for package, version in versions.items())
    mocks = {
        "dpkg-query": "",
        "apt-cache": f"case $2 in {cases}esac",
        "apt-get": f"echo $1 >>{folder}/calls",
        "sudo": '"$@"',
    }
    for name, body in mocks.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    environment = {"PATH": f"{folder}:{os.environ['PATH']}", **variables}
    result = subprocess.run([ROOT / "scripts/setup"], env=environment, capture_output=True, text=True)
    return result, (folder / "calls").read_text().split()


def run_cmake(folder, script):
    (folder / "script.cmake").write_text(f"cmake_minimum_required(VERSION {OLDEST['CMake']})\n{script}")
    command = ["cmake", f"-DCMAKE_MODULE_PATH={ROOT}/cmake", "-P", "script.cmake"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_setup_installs_the_oldest_versions(tmp_path):
    result, calls = run_setup(tmp_path, {})
    assert (result.returncode, calls) == (0, ["update", "install"])


@pytest.mark.parametrize("name", PACKAGES)
def test_setup_installs_nothing_if_one_is_older(tmp_path, name):
    result, calls = run_setup(tmp_path, {name: "1.10"})
    assert (result.returncode, calls) == (1, ["update"])
    assert f"needs {name} {OLDEST[name]} or newer, but this system's {PACKAGES[name]} is 1.10-1" in result.stderr


def test_setup_leaves_a_chosen_compiler_to_cmake(tmp_path):
    result, calls = run_setup(tmp_path, {"GCC": "9"}, CXX="g++-14")
    assert (result.returncode, calls) == (0, ["update", "install"])


@pytest.mark.parametrize(("name", "identifier"), [("GCC", "GNU"), ("Clang", "Clang")])
def test_cmake_refuses_an_old_compiler(tmp_path, name, identifier):
    script = f"set(CMAKE_CXX_COMPILER_ID {identifier})\nset(CMAKE_CXX_COMPILER_VERSION 9.4)\ninclude(Versions)"
    assert f"Myna needs {name} {OLDEST[name]} or newer, but found 9.4" in run_cmake(tmp_path, script).stderr


@pytest.mark.parametrize(
    ("version", "is_refused"), [("4.4.2-0ubuntu0", True), ("n5.0", True), ("10.0", False), ("N-1234-gabc", False)]
)
def test_cmake_reads_the_release_of_ffmpeg(tmp_path, version, is_refused):
    (tmp_path / "libavutil").mkdir()
    (tmp_path / "libavutil/ffversion.h").write_text(f'#define FFMPEG_VERSION "{version}"\n')
    result = run_cmake(tmp_path, f"include(Versions)\nmyna_require_ffmpeg_version({tmp_path})")
    assert (result.returncode != 0, "Myna needs FFmpeg" in result.stderr) == (is_refused, is_refused)


def test_cmake_asks_for_the_version_in_the_table():
    assert (
        re.match(r"cmake_minimum_required\(VERSION (.*)\)", (ROOT / "CMakeLists.txt").read_text())[1] == OLDEST["CMake"]
    )
