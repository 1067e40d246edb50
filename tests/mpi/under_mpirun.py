"""Splits a trained model among ranks on this machine, which talk through shared memory or the loopback interface."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import CHAT_MODEL, PATIENCE, PROGRAM, receive, wait_until

# Several chunks, whose repeats bring guesses.
PROMPT = "".join(f"Day {day}: the myna sang, and the parrot answered it.\n" for day in range(1, 25))
COMPLETE = ["complete", "-m", CHAT_MODEL, "--temperature", "0"]
ENDLESS = [*COMPLETE, "-p", "One, two,", "--logit-bias", "0=-inf", "--logit-bias", "2=-inf"]
SERVE = ["serve", "--llm", CHAT_MODEL, "--host", "127.0.0.1", "--port", "0", "--quiet"]
ENVIRONMENT = os.environ | {
    "HF_HUB_OFFLINE": "1",
    "MYNA_DEVICE": "cpu",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def command(ranks, arguments, transport="vader"):
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "--mca", "btl", f"self,{transport}", "-n", str(ranks)]
    return [*(launcher if ranks > 1 else []), str(PROGRAM), *arguments, "--threads", "1"]


def run(words):
    return subprocess.run(
        words, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
    )


def status_of(pid):
    """The fields of /proc/PID/stat from the state on, or nothing once the process has ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return [] if fields[0] == "Z" else fields
    return []


def cpu_seconds(pid):
    return sum(map(int, status_of(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


class Job:
    """Has begun to write once it is made."""

    def __init__(self, ranks, arguments):
        self.process = subprocess.Popen(
            command(ranks, arguments), env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )
        self.start = self.process.stdout.readline() if arguments[0] == "serve" else self.process.stdout.read(1)
        assert self.start
        self.pids = [self.process.pid]
        if ranks > 1:
            children = [folder.name for folder in Path("/proc").glob("[0-9]*") if self.is_parent_of(folder.name)]
            self.pids = sorted(map(int, children), key=self.rank_of)
            assert len(self.pids) == ranks

    def is_parent_of(self, pid):
        return status_of(pid)[1:2] == [str(self.process.pid)]

    @staticmethod
    def rank_of(pid):
        return int(re.search(rb"OMPI_COMM_WORLD_RANK=(\d+)", Path(f"/proc/{pid}/environ").read_bytes())[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE)

    def end(self):
        """Waits until all processes have ended, and returns the status."""
        status = self.process.wait(PATIENCE)
        wait_until(lambda: not any(map(status_of, self.pids)))
        return status

    def send(self, **fields):
        connection = http.client.HTTPConnection(self.start.partition("://")[2].strip(), timeout=PATIENCE)
        connection.request("POST", "/v1/completions", json.dumps({"model": "default", "temperature": 0} | fields))
        return connection

    def complete(self, prompt):
        return receive(self.send(prompt=prompt, max_tokens=12)).json()


def completion(ranks, transport="vader"):
    result = run(command(ranks, [*COMPLETE, "-p", PROMPT, "-n", "24", "--json", "--logprobs", "2"], transport))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def alone():
    return completion(1)


@pytest.mark.parametrize(("ranks", "transport"), [(2, "vader"), (3, "tcp")])
def test_ranks_give_the_text_and_probabilities_of_one_process(alone, ranks, transport):
    split = completion(ranks, transport)
    assert split["text"] == alone["text"]
    assert split["tokens"] == alone["tokens"]
    assert split["usage"]["prompt_tokens"] > 256
    assert split["usage"]["accepted_tokens"] > 0


def test_a_server_gives_the_same_answers_in_half_the_memory_and_rests():
    prompts = ["The capital of France is", "One, two, three,", PROMPT[:200], PROMPT[:200] + "Then"]
    texts, peaks = {}, {}
    for ranks in (1, 2):
        with Job(ranks, [*SERVE, "--precision", "f32", "--idle-timeout", "0.1"]) as job, ThreadPoolExecutor() as pool:
            texts[ranks] = [reply["choices"][0]["text"] for reply in pool.map(job.complete, prompts)]
            peaks[ranks] = [peak_memory(pid) for pid in job.pids]
            if ranks == 1:
                continue
            time.sleep(1)
            before = sum(map(cpu_seconds, job.pids))
            time.sleep(3)
            assert sum(map(cpu_seconds, job.pids)) - before < 0.1

            # The model has outlived its idle time, and so has its cache.
            assert job.complete(prompts[2])["usage"]["prompt_tokens_details"]["cached_tokens"] > 32
            os.kill(job.pids[0], signal.SIGTERM)
            assert job.end() == 0
    print("peak resident KiB:", peaks)
    assert texts[2] == texts[1]
    assert max(peaks[2]) < 0.6 * peaks[1][0]


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("arguments", [ENDLESS, SERVE], ids=["complete", "serve"])
def test_a_lost_rank_ends_the_job_with_an_error(arguments, rank):
    with Job(2, arguments) as job, contextlib.ExitStack() as connections:
        if arguments is SERVE:
            connection = job.send(prompt="One, two,", max_tokens=4000, stream=True, logit_bias={0: -100, 2: -100})
            connections.callback(connection.close)
            assert connection.getresponse().read(5) == b"data:"
        os.kill(job.pids[rank], signal.SIGKILL)
        assert job.end() != 0


@pytest.mark.parametrize(
    ("arguments", "sent"), [(ENDLESS, signal.SIGINT), (SERVE, signal.SIGTERM), (SERVE, signal.SIGKILL)]
)
def test_a_signal_to_mpirun_ends_all_ranks(arguments, sent):
    with Job(2, arguments) as job:
        job.process.send_signal(sent)
        assert job.end() != 0


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ([], ["--precision", "f16"], "rank 1: the model, its adapters, precision or context differ"),
        ([], ["-m", "./missing.gguf"], "missing.gguf"),
        (["-m", "./missing.gguf"], [], "missing.gguf"),
        (["--context", "4"], ["--context", "4"], "the maximum context length is 4"),
        (["--gpu-layers", "1"], ["--gpu-layers", "1"], "cannot be used under mpirun"),
    ],
)
def test_an_error_on_any_rank_ends_the_job(first, second, message):
    words = command(2, [*COMPLETE, "-p", "One, two, three,", "-n", "1"])
    at = words.index("-n")
    each = ["-n", "1", *words[at + 2 :]]
    result = run([*words[:at], *each, *first, ":", *each, *second])
    assert result.returncode != 0
    assert message in result.stderr


def test_ranks_may_each_run_a_whole_model():
    arguments = [*COMPLETE, "-p", "One, two, three,", "-n", "2"]
    text = run(command(1, arguments)).stdout.strip()
    result = run(["env", "MYNA_NO_SPLIT=1", *command(2, arguments)])
    assert text
    assert (result.returncode, sorted("".join(result.stdout.split()))) == (0, sorted("".join(text.split()) * 2))


def test_a_server_splits_only_one_model():
    result = run(command(2, [*SERVE, "--llm", f"other={CHAT_MODEL}"]))
    assert result.returncode != 0
    assert "at most one --llm" in result.stderr
