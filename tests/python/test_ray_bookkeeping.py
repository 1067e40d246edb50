"""What myna.ray does without Ray: finding files, saving rows, counting deaths. tests/ray has the rest."""

import io
import json
import os
import re
from pathlib import Path

import myna
import pytest
from myna.ray import Pool, _inputs, _results
from myna.ray.__main__ import main
from myna.ray._inputs import find_recordings, path_from_text, path_to_text, read_manifest, select_pending
from myna.ray._ledger import Ledger, plan_groups
from myna.ray._pool import actors_that_fit, model_options_for
from myna.ray._results import COLUMNS, Results


def row(path, error=None):
    return dict.fromkeys(COLUMNS) | {"path": str(path), "error": error}


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def save(output, *rows):
    with Results(output) as results:
        results.add(list(rows))
        results.finish()


def test_a_folder_is_searched_as_the_command_line_does(tmp_path):
    for name in ["b.WAV", "a.mp3", "notes.txt", ".hidden.wav", ".cache/x.wav", "deep/er/c.mkv"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    found = find_recordings([tmp_path, tmp_path / "notes.txt", tmp_path / ("x" * 300)], pytest.fail)
    names = [str(path.relative_to(tmp_path)) for path in found]
    assert names == ["a.mp3", "b.WAV", "deep/er/c.mkv", "notes.txt", "x" * 300]

    source = (Path(__file__).parents[2] / "src/cli/inputs.cpp").read_text()
    assert set(re.findall(r'"(\.\w+)"', source)) == _inputs.MEDIA_EXTENSIONS


def test_a_manifest_may_have_a_bom_crlf_and_any_bytes(monkeypatch):
    manifest = b"\xef\xbb\xbfa.wav\r\n\r\n \n b \x0c.wav\ncaf\xe9.wav"
    assert [os.fsencode(path) for path in read_manifest(io.BytesIO(manifest))] == [
        b"a.wav",
        b" b \x0c.wav",
        b"caf\xe9.wav",
    ]
    with pytest.raises(myna.Error, match="zero byte"):
        read_manifest(io.BytesIO("a.wav".encode("utf-16")))
    monkeypatch.setattr(_inputs, "MAX_MANIFEST_BYTES", len(manifest) - 1)
    with pytest.raises(myna.Error, match="larger"):
        read_manifest(io.BytesIO(manifest))


def test_every_name_has_a_text_of_its_own():
    paths = [Path(os.fsdecode(name)) for name in [b"/\xe9", b"/%E9", b"/\\xe9", "/é".encode(), b"/a\n?#%41\xff"]]
    texts = [path_to_text(path) for path in paths]
    assert texts[:4] == ["file:///%E9", "/%E9", "/\\xe9", "/é"]
    assert [path_from_text(text) for text in texts] == paths


def test_a_file_is_pending_once_and_under_its_known_name(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    (tmp_path / "link").symlink_to("in")
    monkeypatch.chdir(tmp_path)
    given = ["in/new", "./in//new", "link/new", "in/../in/new", "link/done", "link/failed"]
    new, done, failed = (f"{tmp_path}/in/{name}" for name in ["new", "done", "failed"])
    recordings = find_recordings(map(Path, given), pytest.fail)
    assert select_pending(recordings, known=[done, failed], done={done}) == [new, failed]


def test_results_resume_from_a_journal_cut_at_any_byte(tmp_path):
    output, journal = tmp_path / "out.jsonl", tmp_path / "out.jsonl.journal"
    rows = [row("/é\n"), row("/b", "bad")]
    with Results(output) as results:
        results.add(rows)
    assert not output.exists()
    whole = journal.read_bytes()

    for size in range(len(whole) + 1):
        journal.write_bytes(whole[:size])
        with Results(output) as results:
            assert len(results.paths) == whole[:size].count(b"\n")
            results.add([each for each in rows if each["path"] not in results.paths])
        assert journal.read_bytes() == whole


def test_a_merge_may_fail_or_be_repeated(tmp_path, monkeypatch):
    output, journal = tmp_path / "out.jsonl", tmp_path / "out.jsonl.journal"
    save(output, row("/a", "bad"), row("/b"))
    output.chmod(0o600)

    def fill_the_disk(rows, file):
        file.write(b"{")
        raise OSError("no space")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setitem(_results.FORMATS, ".jsonl", (_results.read_json_lines, fill_the_disk))
        save(output, row("/a"), row("/c"))
    assert read_rows(output) == [row("/a", "bad"), row("/b")]

    unmerged = journal.read_bytes()
    for _ in range(2):  # The second time as if killed before the journal was removed.
        journal.write_bytes(unmerged)
        save(output)
        assert read_rows(output) == [row("/b"), row("/a"), row("/c")]
        assert list(tmp_path.iterdir()) == [output]
    assert output.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("kept", [[], [row("/b")], [row("/z"), row("/b"), row("/a")]])
def test_new_rows_outlast_an_edit_of_the_output_during_the_run(tmp_path, kept):
    output = tmp_path / "out.jsonl"
    save(output, row("/a"), row("/b"))
    with Results(output) as results:
        results.add([row("/c")])
        output.write_text("".join(f"{json.dumps(each)}\n" for each in kept))
        results.finish()
        assert len(results.paths) == len(kept) + 1
    assert read_rows(output) == [*kept, row("/c")]


def test_one_run_at_a_time_writes_an_output(tmp_path):
    with Results(tmp_path / "out.jsonl"), pytest.raises(myna.Error, match="another run"):
        Results(tmp_path / "out.jsonl")


@pytest.mark.parametrize("contents", [b'{"path": "/a"}\n', b"[]\n", b"notes", b"\xff\n"])
def test_someone_elses_file_is_left_alone(tmp_path, contents):
    output = tmp_path / "out.jsonl"
    output.write_bytes(contents)
    with pytest.raises(myna.Error, match="not this command's output"):
        Results(output)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {output: contents}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("good.wav -o out.jsonl", 0, "1 rows: 0 new, 0 with an error"),
        ("good.wav -o out.csv", 2, "must end in"),
        ("good.wav -o out.jsonl --cpus 0", 2, "cpus must be"),
        ("good.wav -o out.jsonl --gpus nan", 2, "gpus must be"),
        ("-o out.jsonl", 2, "expected a file"),
        ("typo.wav -o out.jsonl", 1, "typo.wav"),
        ("empty -o out.jsonl", 1, "found no audio"),
    ],
)
def test_the_command_answers_these_without_a_cluster(tmp_path, monkeypatch, capsys, arguments, status, message):
    monkeypatch.setattr("myna.ray.__main__.transcribe_into", lambda *_: pytest.fail("it went to a cluster"))
    monkeypatch.chdir(tmp_path)
    Path("good.wav").touch()
    Path("empty").mkdir()
    save(Path("out.jsonl"), row(tmp_path / "good.wav"))
    assert main(["transcribe", *arguments.split()]) == status
    assert message in capsys.readouterr().err


def test_only_the_row_that_kills_is_given_up():
    ledger, keys, attempts = Ledger(), ["a", "poison", "b"], []

    def survives_batch():
        ledger.note_start("actor")
        for group in plan_groups(ledger.count_deaths(keys)):
            attempts.append([keys[index] for index in group])
            ledger.note_work("actor", attempts[-1])
            if "poison" in attempts[-1]:
                return False
            ledger.note_work("actor", [])
        return True

    assert [survives_batch() for _ in range(4)] == [False, False, False, True]
    assert attempts == [keys, ["a"], ["poison"], ["a"], ["poison"], ["a"], ["b"]]


def test_a_lost_node_condemns_no_text_that_its_actors_shared():
    ledger = Ledger()
    for actor in "wxyz":
        ledger.note_work(actor, ["Hello.", actor])
    for actor in "wxy":
        ledger.note_start(actor)
    assert ledger.count_deaths(["Hello.", "w", "z"]) == [1, 1, 0]


def test_an_actor_uses_what_it_reserves():
    assert model_options_for(Pool(cpus=3)) == {"device": "cpu", "threads": 3}
    assert model_options_for(Pool(gpus=0.5))["device"] == "cuda"
    pools = [Pool(cpus=3), Pool(gpus=1), Pool(gpus=0.4), Pool(cpus=8, gpus=0.1), Pool(cpus=17)]
    assert [actors_that_fit(pool, {"CPU": 16.0, "GPU": 3.0}) for pool in pools] == [5, 3, 6, 2, 0]
