"""The command and the stages on a cluster. `.ci/extended ray` runs these; their file's name hides them from ctest."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import myna
import myna.ray
import pyarrow.parquet as pq
import pytest

CLIPS = sorted(Path("/usr/share/pocketsphinx/test/data/cards").glob("00[1-4].wav"))
FILES = 12
PATIENCE = 600  # Seconds. Only a failing test waits this long.


@pytest.fixture(scope="session")
def texts():
    """Of CLIPS, by one process."""
    with myna.Transcriber("tiny", threads=1, offline=True) as model:
        found = [model.transcribe(clip, language="en", beam_size=1).text for clip in CLIPS]
    assert len(set(found)) == 4
    return found


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def archive(folder, texts):
    """Fills the folder, and gives each path with its text. Each worker will halt in its second batch."""
    (folder / "hold").touch()
    return [(str(shutil.copy(CLIPS[n % 4], folder / f"{n:02}.wav")), texts[n % 4]) for n in range(FILES)]


class Driver(subprocess.Popen):
    def finish(self):
        log = self.communicate(timeout=PATIENCE)[1]
        print(log)
        assert "Traceback" not in log
        self.last_line = log.splitlines()[-1]  # Ray may have had its say before.
        return self.returncode


@pytest.fixture
def start(cluster, tmp_path):
    with contextlib.ExitStack() as drivers:

        def start_driver(*arguments):
            command = ["env", "--default-signal=INT"]  # A shell's background job inherits it ignored.
            command += [sys.executable, "-m", "myna.ray", "transcribe", "--address", cluster.address, "-m", "tiny"]
            command += ["-l", "en", "--beam-size", "1", "--batch-size", "2", *arguments]
            driver = drivers.enter_context(Driver(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
            drivers.callback(driver.kill)
            return driver

        yield start_driver


def wait_until_midway(driver, folder, output):
    """Until a worker on each node has had a batch saved and is inside its next. Gives their processes by node."""
    journal, deadline = Path(f"{output}.journal"), time.monotonic() + PATIENCE
    while len(held := list(folder.glob("held.*"))) < 2 or journal.read_bytes().count(b"\n") < 4:
        assert driver.poll() is None, driver.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.2)
    workers = {node: int(process) for _, node, process in (path.name.split(".") for path in held)}
    assert len(workers) == 2
    assert not output.exists()
    return workers


def read_rows(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def paths_and_texts(path):
    return sorted((row["path"], row["text"]) for row in read_rows(path))


def count_calls(folder):
    return Counter(os.fsdecode(name) for name in (folder / "calls").read_bytes().splitlines())


def test_every_file_appears_once_after_an_actor_is_killed(start, archive, folder, tmp_path):
    output = tmp_path / "out.jsonl"
    driver = start(folder, "-o", output)
    os.kill(wait_until_midway(driver, folder, output).popitem()[1], signal.SIGKILL)
    (folder / "hold").unlink()

    assert driver.finish() == 0
    assert paths_and_texts(output) == archive
    assert max(count_calls(folder).values()) == 2
    assert driver.last_line == f"myna-ray: {output} has {FILES} rows: {FILES} new, 0 with an error"


def test_every_file_appears_once_after_a_node_is_killed(cluster, start, archive, folder, tmp_path):
    output = tmp_path / "out.parquet"
    driver = start(folder, "-o", output)
    worker = wait_until_midway(driver, folder, output)[cluster.second.node_id]
    cluster.kill_second()
    try:
        with contextlib.suppress(ProcessLookupError):
            os.kill(worker, signal.SIGKILL)
        (folder / "hold").unlink()
        assert driver.finish() == 0
    finally:
        cluster.replace_second()
    assert paths_and_texts(output) == archive
    assert max(count_calls(folder).values()) == 2


def test_a_killed_driver_resumes_without_repeating_what_it_saved(start, archive, folder, tmp_path):
    output = tmp_path / "out.parquet"
    driver = start(folder, "-o", output)
    wait_until_midway(driver, folder, output)
    driver.kill()
    driver.wait()
    saved = [Path(row["path"]).name for row in read_rows(tmp_path / "out.parquet.journal")]
    (folder / "hold").unlink()

    assert start(folder, "-o", output).finish() == 0
    assert paths_and_texts(output) == archive
    assert [count_calls(folder)[name] for name in saved] == [1] * 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.parquet"]


def test_a_changed_file_or_option_replaces_its_rows(start, texts, folder, tmp_path):
    first, second = (str(shutil.copy(clip, folder)) for clip in CLIPS[:2])
    output = tmp_path / "out.parquet"
    assert start(folder, "-o", output).finish() == 0
    shutil.copy(CLIPS[2], second)
    assert start(folder, "-o", output).finish() == 0
    assert paths_and_texts(output) == [(first, texts[0]), (second, texts[2])]
    assert count_calls(folder) == {CLIPS[0].name: 1, CLIPS[1].name: 2}

    assert start(folder, "-o", output, "--word-timestamps").finish() == 0
    assert [bool(row["segments"][0]["words"]) for row in read_rows(output)] == [True, True]


def test_speakers_are_labelled(start, tmp_path):
    model = next((Path(__file__).parents[2] / ".cache/senko/models").glob("*/campplus_cn_en_common.pt"))
    assert start(CLIPS[1], "-o", "out.parquet", "--speakers", "auto", "--speaker-model", model).finish() == 0
    assert [segment["speaker"] for segment in read_rows(tmp_path / "out.parquet")[0]["segments"]] == [1]


def holds(new, old):
    """Whether all of the old value is in the new one, whose dicts may have further keys."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_the_released_programs_parquet_output_and_journal_are_resumed(start, texts, tmp_path):
    for name in ("transcripts.parquet", "transcripts.parquet.journal"):
        shutil.copy(Path(__file__).parents[1] / "data/released" / name, tmp_path)
    output = tmp_path / "transcripts.parquet"
    before = read_rows(output) + read_rows(tmp_path / "transcripts.parquet.journal")
    new = str(shutil.copy(CLIPS[3], tmp_path))

    assert start(*CLIPS[:3], new, "-o", output, "--adopt-rows").finish() == 1  # It has a row for a missing file.
    rows = {row["path"]: row for row in read_rows(output)}
    assert rows.pop(new)["text"] == texts[3]
    assert len(rows) == len(before) == 4
    assert all(holds(rows[row["path"]], row) for row in before)
    assert rows[str(CLIPS[0])]["segments"][0]["words"][-1]["text"].strip(" .") == "clubs"


def test_ctrl_c_keeps_what_was_saved(start, archive, folder, tmp_path):
    driver = start(folder, "-o", "out.jsonl")
    wait_until_midway(driver, folder, tmp_path / "out.jsonl")
    driver.send_signal(signal.SIGINT)
    assert driver.finish() == 130
    assert len(set(paths_and_texts(tmp_path / "out.jsonl.journal")) & set(archive)) == 4
    assert not (tmp_path / "out.jsonl").exists()


def test_bad_files_become_rows_and_can_be_tried_again(start, texts, folder, tmp_path):
    good = ["poison's neighbour.wav", '-ü "$(x)" %41\\.wav', os.fsdecode(b"caf\xe9.wav")]
    bad = ["empty.wav", os.fsdecode(b"missing\xff.wav"), "pipe.wav", "x" * 300]
    for name in ["poison.wav", *good]:
        shutil.copy(CLIPS[0], folder / name)
    (folder / "empty.wav").touch()
    os.mkfifo(folder / "pipe.wav")
    lines = [os.fsencode(f"in/{name}") for name in ["poison.wav", *good, *bad, f"../in/{good[0]}"]]
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    command = ["--files-from", "list", "-o", "out.parquet", "--actors", "1"]

    assert start(*command).finish() == 1
    rows = read_rows(tmp_path / "out.parquet")
    names = [f"{folder}/{good[0]}", f"{folder}/{good[1]}", f"file://{folder}/caf%E9.wav"]
    assert {row["path"]: row["text"] for row in rows if row["error"] is None} == dict.fromkeys(names, texts[0])
    errors = {Path(row["path"]).name: row["error"] for row in rows if row["text"] is None}
    assert len(rows) == 8
    assert errors.keys() == {"poison.wav", "empty.wav", "missing%FF.wav", "pipe.wav", "x" * 300}
    assert all(errors.values())
    assert errors["poison.wav"] == "its worker died 3 times"
    assert count_calls(folder)["poison.wav"] == 3

    shutil.copy(CLIPS[1], folder / "empty.wav")
    assert start(folder / "empty.wav", "-o", "out.parquet", "--retry-failed").finish() == 1
    again = read_rows(tmp_path / "out.parquet")
    assert again[:-1] == [row for row in rows if row["path"] != f"{folder}/empty.wav"]
    assert (again[-1]["text"], again[-1]["error"]) == (texts[1], None)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["-l", "elvish"], 2, "elvish"),
        (["-m", "poison"], 1, "died 3 times while loading"),
        (["--gpus", "1"], 1, "no node has"),
        (["--address", "no-port"], 2, "no-port"),
    ],
)
def test_a_fault_that_is_no_files_own_ends_the_run(start, tmp_path, flags, status, message):
    driver = start(CLIPS[0], "-o", "out.jsonl", *flags)
    assert driver.finish() == status
    assert driver.last_line.startswith("myna-ray: ")
    assert message in driver.last_line
    assert "Error" not in driver.last_line
    assert not list(tmp_path.iterdir())


def test_a_broken_actor_ends_the_run_and_blames_no_file(start, folder, tmp_path):
    driver = start(shutil.copy(CLIPS[0], folder / "breaker.wav"), CLIPS[1], "-o", "out.jsonl", "--actors", "1")
    assert driver.finish() == 1
    assert driver.last_line == "myna-ray: the device is lost"
    assert list(tmp_path.iterdir()) == [folder]


def test_an_actor_whose_gpu_fails_is_replaced(start, texts, folder, tmp_path):
    assert start(shutil.copy(CLIPS[0], folder / "unlucky.wav"), "-o", "out.jsonl", "--actors", "1").finish() == 0
    assert (folder / "lost").exists()
    assert [row["text"] for row in read_rows(tmp_path / "out.jsonl")] == [texts[0]]


def test_ray_joins_no_batches(cluster):
    import pyarrow as pa
    import ray
    from myna.ray._cluster import run_stage

    def count_rows(dataset, pool):
        return dataset.map_batches(
            lambda batch: pa.table({"rows": [len(batch)]}), batch_size=pool.batch_size, batch_format="pyarrow"
        )

    try:
        tasks = list(run_stage(count_rows, [f"/{n}" for n in range(33)], myna.ray.Pool(actors=4), cluster.address))
    finally:
        ray.shutdown()
    assert sorted([row["rows"] for row in task] for task in tasks) == [[1], [8], [8], [8], [8]]


def test_stages_speak_and_hear_it_again(cluster):
    import ray

    with ray.init(cluster.address):
        lines = ray.data.from_items([{"line": "Good morning."}, {"line": None}])
        pool = myna.ray.Pool(actors=1)
        spoken = myna.ray.speak(lines, "en_US-ljspeech-medium", column="line", format="flac", pool=pool, seed=1)
        spoken = spoken.materialize()
        assert {row["line"]: row["error"] for row in spoken.take_all()} == {
            "Good morning.": None,
            None: "expected text, found NoneType",
        }
        heard = myna.ray.transcribe(
            spoken.select_columns(["line", "audio"]), "tiny", column="audio", language="en", format="srt"
        )
        rows = {row["line"]: row for row in heard.take_all()}

    morning = rows["Good morning."]
    assert morning["audio"].startswith(b"fLaC")
    assert [word["text"].strip(" .!").lower() for word in morning["segments"][0]["words"]] == ["good", "morning"]
    assert " --> " in morning["document"]
    assert 0.5 < morning["duration"] < 3
    assert rows[None]["error"] == "expected a path or a file's bytes, found NoneType"
