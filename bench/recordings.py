"""The parts of the benchmark that transcribe files."""

import json
from statistics import median, quantiles

import speech
from measuring import Run, alternate, print_table, run
from scoring import start_errors, word_error_rate
from setting import Contestants, Setting

WHISPER_CPP_GREEDY = ["-bs", 1, "-bo", 1]


def race(title: str, contestants: Contestants, clip: speech.Clip, rounds: int) -> None:
    """Prints each contestant's medians on one recording. The first sets the unit of time."""
    results = alternate(contestants, lambda command: run([*command, clip.path]), rounds)
    unit = median(result.seconds for result in next(iter(results.values())))

    def row(name: str, runs: list[Run]) -> list[str]:
        seconds = sorted(result.seconds for result in runs)
        return [
            name,
            f"{median(seconds):.2f}",
            f"{seconds[0]:.2f} to {seconds[-1]:.2f}",
            f"{median(seconds) / unit:.2f}",
            f"{median(result.megabytes for result in runs):.0f} MB",
            f"{median(word_error_rate([clip.transcript], [result.output]) for result in runs):.1%}",
        ]

    columns = ["Program", "Seconds", "Range", "Relative time", "Peak memory", "Word errors"]
    print_table(f"{title}, {speech.duration(clip.path):.0f} s", columns, (row(*item) for item in results.items()))


def all_contestants(setting: Setting) -> Contestants:
    return {
        "Myna (beam 5)": setting.myna_command(),
        "Myna, greedy": setting.myna_command("--beam-size", 1),
        **setting.whisper_cli("greedy", *WHISPER_CPP_GREEDY),
        **setting.faster_whisper_cli("greedy"),
        **setting.faster_whisper_cli("greedy, batches of 8", "--batch-size", 8),
    }


def long(setting: Setting) -> None:
    """speed, memory and word errors on the joined LibriSpeech clips"""
    race("Joined LibriSpeech clips", all_contestants(setting), setting.long_recording, setting.rounds)


def telephone(setting: Setting) -> None:
    """the same through 8 kHz mu-law"""
    clip = speech.through_telephone(setting.long_recording, setting.scratch / "telephone.wav")
    race("Joined LibriSpeech clips through 8 kHz mu-law", all_contestants(setting), clip, setting.rounds)


def clip(setting: Setting) -> None:
    """an 11 s clip, from process start to exit"""
    contestants = {
        "Myna": setting.myna_command(),
        **setting.whisper_cli("greedy", *WHISPER_CPP_GREEDY),
        **setting.whisper_cli("its defaults"),
    }
    short = next(clip for clip in setting.clips if clip.path.name == "jfk.wav")
    race("One short clip", contestants, short, 3 * setting.rounds)  # Short runs are noisier.


def clips(setting: Setting) -> None:
    """word errors on single clips, with a shortened and a full audio context"""
    chosen = setting.clips[: setting.limit]
    contestants = {"Default": setting.myna_command(), "Full": setting.myna_command("--audio-context", 1500)}
    # Each clip gets a process of its own, so that no window holds two.
    results = [{name: run([*command, clip.path]) for name, command in contestants.items()} for clip in chosen]

    def row(name: str) -> list[str]:
        runs = [result[name] for result in results]
        errors = word_error_rate([clip.transcript for clip in chosen], [result.output for result in runs])
        return [name, f"{sum(result.seconds for result in runs):.1f}", f"{errors:.2%}"]

    print_table(f"{len(chosen)} single clips", ["Audio context", "Seconds", "Word errors"], map(row, contestants))


def words(setting: Setting) -> None:
    """the error of word starts, and what word times cost"""
    contestants = {
        "Myna": setting.myna_command("--word-timestamps", "--format", "json"),
        **setting.faster_whisper_cli("greedy", "--word-timestamps"),
    }
    total = sum(len(clip.words) for clip in setting.timed_clips)

    def heard(command: list[object], clip: speech.Clip) -> list[speech.Word]:
        listed = json.loads(run([*command, clip.path]).output)["words"]
        return [speech.Word(word["word"], word["start"], word["end"]) for word in listed]

    def row(name: str, command: list[object]) -> list[str]:
        errors = [
            1000 * error for clip in setting.timed_clips for error in start_errors(clip.words, heard(command, clip))
        ]
        return [name, f"{median(errors):.0f} ms", f"{quantiles(errors, n=10)[-1]:.0f} ms", f"{len(errors)} of {total}"]

    columns = ["Program", "Median", "90th percentile", "Words heard right"]
    print_table("Error of word starts", columns, (row(*item) for item in contestants.items()))

    costs = {"Myna": setting.myna_command(), "Myna, word times": setting.myna_command("--word-timestamps")}
    race("Cost of word times", costs, setting.long_recording, setting.rounds)


def memory(setting: Setting, lengths: tuple[int, ...] = (10, 180)) -> None:
    """peak memory and time for 3 hours against 10 minutes, one run each"""
    path = setting.scratch / "repeated.wav"
    runs = [
        run([*setting.myna_command(), speech.repeat(setting.long_recording, 60 * minutes, path)]) for minutes in lengths
    ]
    rows = (
        [
            f"{minutes} minutes",
            f"{result.seconds:.1f}",
            f"{result.seconds / minutes:.2f}",
            f"{result.megabytes:.0f} MB",
            f"{result.megabytes / runs[0].megabytes:.2f}",
        ]
        for minutes, result in zip(lengths, runs, strict=True)
    )
    print_table("Long recordings", ["Length", "Seconds", "Seconds a minute", "Peak memory", "Relative memory"], rows)
