"""The folder of test speech, and the recordings that are made from it."""

import csv
import subprocess
import wave
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from measuring import run

SAMPLE_RATE = 16000
BYTES_PER_SECOND = 2 * SAMPLE_RATE  # Mono, 16 bits.


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Clip:
    path: Path
    transcript: str
    words: tuple[Word, ...] = ()  # Empty where no times are known.


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def word_in(row: dict[str, str]) -> Word:
    return Word(row["word"], float(row["start"]), float(row["end"]))


def english_clips(folder: Path) -> list[Clip]:
    times = read_table(folder / "words.tsv")

    def words_of(file: str) -> tuple[Word, ...]:
        return tuple(word_in(row) for row in times if row["file"] == file)

    rows = [row for row in read_table(folder / "manifest.tsv") if row["language"] == "en"]
    return [Clip(folder / row["file"], row["transcript"], words_of(row["file"])) for row in rows]


def listed_clips(folder: Path) -> list[Clip]:
    return [Clip(folder / row["file"], row["transcript"]) for row in read_table(folder / "manifest.tsv")]


def meetings(folder: Path) -> list[Clip]:
    """Each NAME.flac has its words, of all speakers in the order of their starts, in NAME.words.tsv."""
    clips = []
    for path in sorted(folder.glob("*.flac")):
        words = tuple(word_in(row) for row in read_table(path.with_suffix(".words.tsv")))
        clips.append(Clip(path, " ".join(word.text for word in words), words))
    return clips


def decode(path: Path, rate: int = SAMPLE_RATE) -> bytes:
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(path), "-ac", "1", "-ar", str(rate)]
    return subprocess.run([*command, "-f", "s16le", "-"], check=True, stdout=subprocess.PIPE).stdout


def silence(seconds: float) -> bytes:
    return bytes(2 * round(seconds * SAMPLE_RATE))


def write_wav(path: Path, pieces: Iterable[bytes]) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for piece in pieces:
            file.writeframes(piece)


def duration(path: Path) -> float:
    with wave.open(str(path)) as file:
        return int(file.getnframes()) / SAMPLE_RATE


def join(clips: list[Clip], path: Path) -> Clip:
    """The clips in one recording, each followed by half a second of silence."""
    write_wav(path, (decode(clip.path) + silence(0.5) for clip in clips))
    return Clip(path, " ".join(clip.transcript for clip in clips))


def through_telephone(clip: Clip, path: Path) -> Clip:
    """The clip after 8 kHz mu-law, at 16 kHz again so that every program hears the same samples."""
    narrow = path.with_suffix(".au")
    run(["ffmpeg", "-y", "-i", clip.path, "-ar", 8000, "-c:a", "pcm_mulaw", narrow])
    write_wav(path, [decode(narrow)])
    return Clip(path, clip.transcript)


def repeat(clip: Clip, seconds: int, path: Path) -> Path:
    run(["ffmpeg", "-y", "-stream_loop", -1, "-i", clip.path, "-t", seconds, path])
    return path
