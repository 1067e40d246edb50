"""The part of the benchmark that feeds `myna listen` in real time."""

import json
import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median
from typing import IO

import speech
from measuring import print_table
from scoring import word_error_rate
from setting import Setting

GAP = 1.5  # Seconds of silence around each clip.
PHRASE_PAUSE = 0.7  # A word that is followed by this much silence ends a phrase.
PACKET = 0.02  # Seconds of sound in one write, as from a microphone.


@dataclass(frozen=True)
class Commit:
    arrival: float  # On the stream's clock, as is `end`.
    end: float
    text: str


def make_stream(clips: list[speech.Clip]) -> tuple[bytes, list[speech.Word]]:
    """The clips in a row, and the last word of each phrase by the reference times."""
    sound = speech.silence(GAP)
    words: list[speech.Word] = []
    for clip in clips:
        offset = len(sound) / speech.BYTES_PER_SECOND
        words += [speech.Word(word.text, offset + word.start, offset + word.end) for word in clip.words]
        sound += speech.decode(clip.path) + speech.silence(GAP)
    next_starts = [word.start for word in words[1:]] + [math.inf]
    return sound, [word for word, start in zip(words, next_starts, strict=True) if start - word.end >= PHRASE_PAUSE]


def feed(pipe: IO[bytes], sound: bytes, start: float) -> None:
    size = len(speech.silence(PACKET))
    with pipe:
        for offset in range(0, len(sound), size):
            time.sleep(max(0, start + (offset + size) / speech.BYTES_PER_SECOND - time.monotonic()))
            pipe.write(sound[offset : offset + size])
            pipe.flush()


def listen(command: list[object], sound: bytes) -> list[Commit]:
    start = time.monotonic()
    with (
        subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
        ThreadPoolExecutor() as pool,
    ):
        assert process.stdin and process.stdout
        pool.submit(feed, process.stdin, sound, start)
        events = (event for event in map(json.loads, process.stdout) if event["type"] == "committed")
        commits = [Commit(time.monotonic() - start, event["end"], event["text"]) for event in events]
    if process.returncode != 0:
        sys.exit(f"myna listen exited with {process.returncode}")
    return commits


def delay(last_word: speech.Word, commits: list[Commit]) -> float:
    """From the word's end to the first commit that reaches it. A phrase that is never committed waits for ever."""
    return next((commit.arrival for commit in commits if commit.end > last_word.start), math.inf) - last_word.end


def live(setting: Setting) -> None:
    """the delay from a phrase's end to its commit by `myna listen`, one run in real time"""
    sound, last_words = make_stream(setting.timed_clips)
    commits = listen(setting.myna_command("--json", "--raw", "s16le:16000", verb="listen"), sound)
    delays = [delay(word, commits) for word in last_words]
    reference = " ".join(clip.transcript for clip in setting.timed_clips)
    errors = word_error_rate([reference], [" ".join(commit.text for commit in commits)])
    row = ["Myna", str(len(delays)), f"{median(delays):.2f} s", f"{max(delays):.2f} s", f"{errors:.1%}"]
    title = f"Live captions, {len(sound) / speech.BYTES_PER_SECOND:.0f} s"
    print_table(title, ["Program", "Phrases", "Median delay", "Longest delay", "Word errors"], [row])
