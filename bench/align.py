"""Prints Markdown tables of how well `myna align` times words, and of how truly it marks mismatches."""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import speech
from measuring import BUILD, positive, print_table, run
from speech import Clip, Word

PAUSE_SECONDS = 0.5  # What speech.join puts after each clip.


@dataclass(frozen=True)
class Aligned:
    words: list[Word]  # All of the text's, in order.
    not_said: set[int]  # Places among those.
    not_in_text: list[Word]
    marks: int


Aligner = Callable[[Path, str], Aligned]


def read_aligned(segments: Sequence[dict[str, Any]]) -> Aligned:
    words: list[Word] = []
    not_said: set[int] = set()
    not_in_text: list[Word] = []
    kinds = [segment.get("mismatch") for segment in segments]
    for kind, segment in zip(kinds, segments, strict=True):
        timed = [Word(word["word"], word["start"], word["end"]) for word in segment["words"]]
        if kind == "not_said":
            not_said.update(range(len(words), len(words) + len(timed)))
        (not_in_text if kind == "not_in_text" else words).extend(timed)
    marks = sum(kind is not None and kind != before for before, kind in zip([None, *kinds], kinds, strict=False))
    return Aligned(words, not_said, not_in_text, marks)


def align(command: Sequence[object], recording: Path, text: str) -> Aligned:
    output = run([*command, "--language", "en", "--format", "json", recording, "-"], given=text).output
    return read_aligned(json.loads(output)["segments"])


def time_errors(aligner: Aligner, clips: Sequence[Clip]) -> list[str]:
    """Every word counts, whether or not it was heard."""
    pairs = [
        pair
        for clip in clips
        for pair in zip(clip.words, aligner(clip.path, " ".join(word.text for word in clip.words)).words, strict=True)
    ]
    starts = [1000 * abs(known.start - found.start) for known, found in pairs]
    ends = [1000 * abs(known.end - found.end) for known, found in pairs]
    figures = statistics.median(starts), statistics.median(ends), statistics.quantiles(starts + ends, n=10)[-1]
    return [str(len(pairs)), *(f"{figure:.0f} ms" for figure in figures)]


def false_marks(aligner: Aligner, clips: Sequence[Clip]) -> list[str]:
    results = [aligner(clip.path, clip.transcript) for clip in clips]
    words = sum(len(result.words) for result in results)
    marked = sum(len(result.not_said) + len(result.not_in_text) for result in results)
    return [str(words), str(sum(result.marks for result in results)), str(marked)]


def as_paragraphs(clips: Sequence[Clip]) -> str:
    return "\n\n".join(clip.transcript for clip in clips)


def joined(clips: list[Clip], path: Path) -> Clip:
    return replace(speech.join(clips, path), transcript=as_paragraphs(clips))


def missing_paragraphs(aligner: Aligner, clips: list[Clip], scratch: Path) -> list[list[str]]:
    """One clip in ten is left out of the recording, and another out of the text."""
    unsaid, unwritten = clips[3::10], clips[8::10]
    said = [clip for clip in clips if clip not in unsaid]
    written = [clip for clip in clips if clip not in unwritten]
    result = aligner(speech.join(said, scratch / "gaps.wav").path, as_paragraphs(written))

    ends = [0.0]
    for clip in said:
        ends.append(ends[-1] + len(speech.decode(clip.path)) / speech.BYTES_PER_SECOND + PAUSE_SECONDS)

    def clip_at(word: Word) -> Clip:
        return said[sum(end <= (word.start + word.end) / 2 for end in ends[1:-1])]

    owners = [clip for clip in written for _ in clip.transcript.split()]
    marked = [owners[place] for place in result.not_said]
    heard = [clip_at(word) for word in result.not_in_text]
    kept = [(owner, word) for owner, word in zip(owners, result.words, strict=True) if owner not in unsaid]

    def row(name: str, missing: Sequence[Clip], found: Sequence[Clip]) -> list[str]:
        right = sum(clip in missing for clip in found)
        words = sum(len(clip.transcript.split()) for clip in missing)
        return [
            name,
            f"{len(set(found) & set(missing))} of {len(missing)}",
            f"{right} of {words}",
            str(len(found) - right),
        ]

    in_place = sum(clip_at(word) == owner for owner, word in kept)
    return [
        row("Not said", unsaid, marked),
        row("Not in the text", unwritten, heard),
        ["The rest, timed within their own clip", "", f"{in_place} of {len(kept)}", ""],
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", nargs="?", default="base", metavar="MODEL", help="as for myna's -m (default: base)")
    add("--speech", type=Path, required=True, help="clips, manifest.tsv and words.tsv")
    add("--field", type=Path, required=True, help="meetings/, accented/ and far-field/")
    add("--times-only", action="store_true", help="leave out the tables of marks")
    add("--threads", type=positive, default=2, metavar="N", help="(default: 2)")
    add("--myna", type=Path, default=BUILD / "myna", metavar="PROGRAM")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    aligner = partial(align, [arguments.myna, "align", "-m", arguments.model, "--threads", arguments.threads])
    clips = speech.english_clips(arguments.speech)
    meetings = [clip for clip in speech.meetings(arguments.field / "meetings") if len(clip.words) > 2]
    timed = {"Clean speech": [clip for clip in clips if clip.words], "Meetings": meetings}
    columns = ["Recordings", "Words", "Median of starts", "Median of ends", "90th percentile"]
    print_table("Errors of times", columns, ([name, *time_errors(aligner, some)] for name, some in timed.items()))
    if arguments.times_only:
        return

    read = [clip for clip in clips if clip.path.parent.name == "librispeech"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        correct = {
            "LibriSpeech": [joined(read, scratch / "read.wav")],
            "Accented": [joined(speech.listed_clips(arguments.field / "accented"), scratch / "accented.wav")],
            "Far-field": speech.listed_clips(arguments.field / "far-field"),
            "Meetings": meetings,
        }
        rows = [[title, *false_marks(aligner, some)] for title, some in correct.items()]
        print_table("Marks on a correct text", ["Recordings", "Words", "Marks", "Words marked"], rows)
        columns = ["Paragraphs", "Found", "Words", "Other words marked"]
        print_table("Missing paragraphs", columns, missing_paragraphs(aligner, read, scratch))


if __name__ == "__main__":
    main()
