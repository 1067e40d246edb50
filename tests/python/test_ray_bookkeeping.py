"""What myna.ray does without Ray: finding files, saving rows, counting deaths. tests/ray has the rest."""

import io
import json
import os
import random
import shutil
from pathlib import Path

import myna
import pytest
from myna.ray import Pool, _inputs, _results
from myna.ray.__main__ import main
from myna.ray._inputs import find_recordings, name_once, path_from_text, path_to_text, read_manifest
from myna.ray._ledger import Ledger, plan_groups
from myna.ray._pool import actors_that_fit, model_options_for
from myna.ray._results import COLUMNS, COLUMNS_WITHOUT_ORIGIN, Results

RELEASED_TEXTS = ["10 of clubs.", "4 Queen of Clothes", None, "7 of clubs"]  # In tests/data/released.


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


def test_a_file_is_named_once_and_under_its_known_name(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    (tmp_path / "link").symlink_to("in")
    monkeypatch.chdir(tmp_path)
    given = ["in/new", "./in//new", "link/new", "in/../in/new", "link/done", "link/failed"]
    new, done, failed = (f"{tmp_path}/in/{name}" for name in ["new", "done", "failed"])
    recordings = find_recordings(map(Path, given), pytest.fail)
    assert name_once(recordings, known=[done, failed]) == [new, done, failed]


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
            assert len(results.saved) == whole[:size].count(b"\n")
            results.add([each for each in rows if each["path"] not in results.saved])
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
        assert len(results.saved) == len(kept) + 1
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
        ("good.wav -o out.jsonl --adopt-rows", 0, "1 rows: 0 new, 0 with an error"),
        ("good.wav -o out.csv", 2, "must end in"),
        ("good.wav -o out.jsonl --cpus 0", 2, "cpus must be"),
        ("good.wav -o out.jsonl --gpus nan", 2, "gpus must be"),
        ("-o out.jsonl", 2, "expected a file"),
        ("typo.wav -o out.jsonl", 1, "typo.wav"),
        ("empty -o out.jsonl", 1, "found no audio"),
    ],
)
def test_the_command_answers_these_without_a_cluster(tmp_path, monkeypatch, capsys, arguments, status, message):
    monkeypatch.setattr("myna.ray.__main__.transcribe_on_cluster", lambda *_: pytest.fail("it went to a cluster"))
    monkeypatch.chdir(tmp_path)
    Path("good.wav").touch()
    Path("empty").mkdir()
    save(Path("out.jsonl"), row(tmp_path / "good.wav"))
    assert main(["transcribe", *arguments.split()]) == status
    assert message in capsys.readouterr().err


class Archive:
    """Runs the command on the folder `in`, with a cluster whose transcript is a file's contents and the prompt."""

    def __init__(self, capsys):
        self._capsys = capsys
        self._clock = 10**18
        self.rows_until_interrupt = None

    def write(self, name, contents):
        """Each write has a later modification time, however coarse the file system's clock is."""
        self._clock += 10**10
        Path("in", name).write_text(contents)
        os.utime(Path("in", name), ns=(self._clock, self._clock))

    def run(self, *flags, inputs=("in",)):
        """Gives the names of the files that were transcribed."""
        self._done = []
        self.status = main(["transcribe", *inputs, "-o", "out.jsonl", *flags])
        self.log = self._capsys.readouterr().err
        return self._done

    def texts(self):
        return sorted((Path(row["path"]).name, row["text"]) for row in read_rows(Path("out.jsonl")))

    def transcribe(self, paths, _pool, flags):
        for path in map(Path, paths):
            if len(self._done) == self.rows_until_interrupt:
                raise KeyboardInterrupt
            self._done.append(path.name)
            result = {"text": path.read_text("latin-1") + (flags.prompt or "")} if path.exists() else {"error": "gone"}
            yield [dict.fromkeys(COLUMNS_WITHOUT_ORIGIN) | {"path": str(path)} | result]


@pytest.fixture
def archive(tmp_path, monkeypatch, capsys):
    archive = Archive(capsys)
    monkeypatch.setattr("myna.ray.__main__.transcribe_on_cluster", archive.transcribe)
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    archive.write("a.wav", "one")
    archive.write("b.wav", "two")
    return archive


def test_a_changed_file_is_transcribed_again(archive):
    assert archive.run() == ["a.wav", "b.wav"]
    assert archive.run() == []
    archive.write("a.wav", "uno")  # The same size.
    assert archive.run() == ["a.wav"]
    assert "replacing 1 rows whose files or settings have changed" in archive.log

    before = Path("in/b.wav").stat()
    Path("in/b.wav").write_text("longer")
    os.utime("in/b.wav", ns=(before.st_atime_ns, before.st_mtime_ns))  # The same time.
    assert archive.run() == ["b.wav"]
    assert archive.texts() == [("a.wav", "uno"), ("b.wav", "longer")]


def test_a_file_that_changes_during_a_run_is_not_done(archive, monkeypatch):
    def transcribe_and_change(*arguments):
        batches = list(archive.transcribe(*arguments))
        archive.write("a.wav", "new")
        return batches

    with monkeypatch.context() as patch:
        patch.setattr("myna.ray.__main__.transcribe_on_cluster", transcribe_and_change)
        archive.run()
    assert archive.run() == ["a.wav"]


@pytest.mark.parametrize(
    "flags",
    [
        *["-m base", "--precision f32", "--gpus 1", "-l de", "--translate", "--prompt x", "--hotwords x"],
        *["--beam-size 1", "--word-timestamps", "--no-vad"],
    ],
)
def test_other_settings_replace_every_row(archive, flags):
    archive.run()
    assert archive.run(*flags.split()) == ["a.wav", "b.wav"]
    assert archive.run(*flags.split(), "--actors", "3", "--cpus", "2", "--batch-size", "1") == []
    assert [name for name, _ in archive.texts()] == ["a.wav", "b.wav"]


@pytest.mark.parametrize(
    ("model", "file"), [("in/model.bin", "model.bin"), ("in", "model.safetensors"), ("in", "pytorch_model.bin")]
)
def test_a_local_model_that_changes_replaces_every_row(archive, model, file):
    archive.write(file, "weights")
    archive.run("-m", model)
    archive.write("notes.txt", "not part of the model")
    assert archive.run("-m", model) == []
    archive.write(file, "trained")
    assert archive.run("-m", model) == ["a.wav", "b.wav"]


def test_a_file_that_is_gone_keeps_its_transcript(archive):
    Path("list").write_text("in/a.wav\nin/b.wav\nin/c.wav")
    listed = ["--files-from", "list"]
    archive.run(inputs=listed)
    archive.write("c.wav", "three")
    Path("in/a.wav").unlink()
    assert (archive.run(inputs=listed), archive.status) == (["c.wav"], 0)

    assert (archive.run("--prompt", "!", inputs=listed), archive.status) == (["b.wav", "c.wav"], 1)
    assert "a.wav is gone, so its row keeps its earlier settings" in archive.log
    assert (archive.run("--prompt", "!"), archive.status) == ([], 0)
    assert "kept 1 rows with other or unknown settings" in archive.log
    assert archive.texts() == [("a.wav", "one"), ("b.wav", "two!"), ("c.wav", "three!")]


@pytest.mark.parametrize("seed", range(10))
def test_after_any_changes_and_interruptions_each_file_has_one_fresh_row(archive, seed):
    generator, journal = random.Random(seed), Path("out.jsonl.journal")
    for step in range(20):
        archive.write(f"{generator.randrange(6)}.wav", f"{step:02}")
        prompt = generator.choice("!?")
        archive.rows_until_interrupt = generator.choice([None, 0, 1, 3])
        archive.run("--prompt", prompt)
        if archive.status == 0:
            assert archive.texts() == sorted((file.name, file.read_text() + prompt) for file in Path("in").iterdir())
            assert archive.run("--prompt", prompt) == []
        elif journal.exists():
            os.truncate(journal, generator.randrange(journal.stat().st_size + 1))  # As if killed while writing.


@pytest.fixture
def released_inputs(archive):
    """Puts the released program's output and its unmerged journal in place, and gives the files that they cover."""
    for suffix in ("", ".journal"):
        shutil.copy(Path(__file__).parents[1] / f"data/released/transcripts.jsonl{suffix}", f"out.jsonl{suffix}")
    return [f"/usr/share/pocketsphinx/test/data/cards/00{number}.wav" for number in (1, 2, 3)]


def test_released_rows_stay_until_they_are_replaced(archive, released_inputs):
    before = read_rows(Path("out.jsonl")) + read_rows(Path("out.jsonl.journal"))
    assert [each["text"] for each in before] == RELEASED_TEXTS
    archive.rows_until_interrupt = 0
    assert (archive.run(inputs=released_inputs), archive.status) == ([], 130)
    assert "replacing 3 rows that do not record their files and settings" in archive.log

    archive.rows_until_interrupt = None
    assert archive.run(inputs=released_inputs[:1]) == ["001.wav"]
    assert "kept 3 rows with other or unknown settings" in archive.log
    *kept, replaced = read_rows(Path("out.jsonl"))
    assert kept == [each | {"stamp": None, "settings": None} for each in before if each["path"] != released_inputs[0]]
    assert replaced["stamp"].startswith(f"{Path(released_inputs[0]).stat().st_size}:")


def test_released_rows_may_be_adopted(archive, released_inputs, monkeypatch):
    monkeypatch.setattr(_results, "ROWS_IN_MEMORY", 2)  # So that the journal grows while it is read.
    assert archive.run("--adopt-rows", inputs=released_inputs) == []
    assert archive.run(inputs=released_inputs) == []
    assert [text for _, text in archive.texts()] == [*RELEASED_TEXTS[:2], RELEASED_TEXTS[3], None]
    assert archive.run("--adopt-rows", "--translate", inputs=released_inputs) == ["001.wav", "002.wav", "003.wav"]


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
