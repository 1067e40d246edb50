"""What the parts of the benchmark share: the programs under test, their command lines, and the speech."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import speech

# A command line that lacks only its last word, the recording. By the name that a table gives it.
Contestants = dict[str, list[object]]


@dataclass
class Setting:
    model: str
    threads: int
    rounds: int
    speech_folder: Path
    limit: int | None
    myna: Path
    myna_flags: list[str]
    myna_bench: Path
    whisper_cpp: Path | None
    faster_whisper: Path | None
    rival_models: Path
    scratch: Path

    @cached_property
    def clips(self) -> list[speech.Clip]:
        return speech.english_clips(self.speech_folder)

    @cached_property
    def timed_clips(self) -> list[speech.Clip]:
        return [clip for clip in self.clips if clip.words][: self.limit]

    @cached_property
    def long_recording(self) -> speech.Clip:
        clips = [clip for clip in self.clips if clip.path.parent.name == "librispeech"]
        return speech.join(clips[: self.limit], self.scratch / "long.wav")

    @property
    def ggml_model(self) -> Path:
        return self.rival_models / f"ggml-{self.model}-q8_0.bin"

    def myna_command(self, *flags: object, verb: str = "transcribe") -> list[object]:
        common = ["-m", self.model, "--language", "en", "--threads", self.threads]
        return [self.myna, verb, *common, *self.myna_flags, *flags]

    def whisper_cli(self, name: str, *flags: object) -> Contestants:
        """Empty without whisper.cpp. Its -nt is not passed, because that changes the decoding too."""
        if not self.whisper_cpp:
            return {}
        common = ["-m", self.ggml_model, "-l", "en", "-t", self.threads, "-np"]
        return {f"whisper.cpp Q8_0, {name}": [self.whisper_cpp / "whisper-cli", *common, *flags, "-f"]}

    def faster_whisper_cli(self, name: str, *flags: object) -> Contestants:
        """Empty without faster-whisper."""
        if not self.faster_whisper:
            return {}
        script = Path(__file__).with_name("run_faster_whisper.py")
        common = ["--threads", self.threads, self.rival_models / f"ct2-{self.model}"]
        return {f"faster-whisper int8, {name}": [self.faster_whisper, script, *flags, *common]}
