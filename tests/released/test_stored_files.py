"""Files that the released program wrote still open, and give the values that it gave."""

import json
import tarfile

import pytest
from harness import PROGRAM
from observations import FIXTURES, OBSERVATIONS, Program

EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.fixture
def myna(tmp_path):
    with tarfile.open(FIXTURES / "files.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has no filters.
        archive.extractall(tmp_path)
    return Program(PROGRAM, tmp_path)


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_a_stored_file_gives_what_it_gave(myna, name):
    expected = EXPECTED[name] | {"values": pytest.approx(EXPECTED[name]["values"], rel=1e-3, abs=2e-4)}
    assert OBSERVATIONS[name](myna, name) == expected


def test_the_cache_lists_its_models_and_removes_one(myna):
    assert b"example/embedder" in myna("models", "list")
    myna("models", "remove", "example/embedder")
    listed = myna("models", "list")
    assert b"example/embedder" not in listed
    assert b"example/language-GGUF" in listed
    assert [path.name for path in (myna.folder / "hub").glob("models--*")] == ["models--example--language-GGUF"]
