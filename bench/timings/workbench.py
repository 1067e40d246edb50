"""The programs, models, texts and recordings that trials use. What is missing is made on first use, and kept."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import speech
from measuring import run
from microbenchmarks import myna_bench

from timings.trial import require

BENCH = Path(__file__).resolve().parent.parent


def files_of(model: Path) -> list[Path]:
    return [path for path in [model, *model.rglob("*")] if path.is_file()]


@dataclass
class Workbench:
    build: Path
    threads: int
    store: Path
    text_file: Path
    clip_folder: Path
    meeting_folder: Path
    template: Path
    vocabulary: Path
    llama_cpp: Path | None
    whisper_cpp: Path | None
    rival_python: Path | None
    rival_models: Path
    scratch: Path
    files_in_use: set[Path] = field(default_factory=set)

    def myna(self, verb: str, *flags: object) -> list[object]:
        return [self.build / "myna", *verb.split(), *flags, "--threads", self.threads]

    def use(self, path: Path) -> Path:
        require(path.exists(), f"{path} does not exist")
        self.files_in_use.add(path)
        return path

    def warm_files(self) -> None:
        """Reads into memory the files that were asked for since the last call, and frees that memory again.

        Otherwise the first program would wait for the disk, and in a virtual machine for the host to supply its pages.
        """
        contents = [np.fromfile(file, np.uint8) for path in self.files_in_use for file in files_of(path)]
        contents.clear()
        self.files_in_use.clear()

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """`make` writes the file in another folder, so that an interrupted run leaves no half of it in the store."""
        path = self.store / name
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            unfinished = self.store / "unfinished" / name
            unfinished.parent.mkdir(parents=True, exist_ok=True)
            make(unfinished)
            unfinished.replace(path)
        return self.use(path)

    def written(self, name: str, text: str) -> Path:
        (self.scratch / name).write_text(text)
        return self.scratch / name

    # Models

    def trained(self, name: str) -> Path:
        def link(path: Path) -> None:
            path.symlink_to(run([self.build / "myna", "models", "pull", name]).output.strip())

        return self.kept(f"{Path(name).name}.link", link).readlink()

    def random(self, name: str) -> Path:
        script = [sys.executable, BENCH / "random_models.py", "--vocabulary", self.vocabulary]
        return self.kept(name, lambda path: run([*script, name, path.parent]))

    def converted(self, name: str, kind: str) -> Path:
        file = f"{Path(name).name}-{kind}.gguf".lower()
        return self.kept(file, lambda path: run(self.myna("quantize", name, "--type", kind, "-o", path)))

    @cached_property
    def peaks(self) -> dict[str, float]:
        """What all threads can do in a second: operations in `float32` and `int8`, and bytes read from `memory`."""
        records = myna_bench(self.build / "bench" / "myna_bench", "^peak/")
        return {name.removeprefix("peak/"): record["rate"] for name, record in records.items()}

    # Texts

    @cached_property
    def sentences(self) -> list[str]:
        return re.split(r"(?<=[.?!]) ", " ".join(self.text_file.read_text().split()))

    def passage(self, letters: int, start: int = 300) -> str:
        """As many whole words as fit in so many letters, from the sentence `start` on."""
        return " ".join(self.sentences[start:])[:letters].rpartition(" ")[0]

    def conversation(self, turns: int) -> Path:
        """The variables of a chat template, with a tool for every ten turns."""
        messages = [{"role": ("user", "assistant")[i % 2], "content": self.sentences[i]} for i in range(2 * turns - 1)]
        parameters = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
        functions = [{"name": f"find_{i}", "parameters": parameters} for i in range(turns // 10)]
        tools = [{"type": "function", "function": function} for function in functions]
        variables = {"messages": messages, "tools": tools, "add_generation_prompt": True}
        return self.written("conversation.json", json.dumps(variables))

    # Recordings

    def clips(self, count: int) -> list[speech.Clip]:
        return speech.listed_clips(self.clip_folder)[:count]

    def joined(self, name: str, clips: list[speech.Clip]) -> speech.Clip:
        path = self.kept(f"{name}-{len(clips)}.wav", lambda path: speech.join(clips, path))
        return speech.Clip(path, " ".join(clip.transcript for clip in clips))

    def sentences_read(self, count: int) -> speech.Clip:
        return self.joined("sentences", self.clips(count))

    def meetings(self, count: int) -> speech.Clip:
        return self.joined("meetings", speech.meetings(self.meeting_folder)[-count:])

    def encoded(self, clip: speech.Clip, extension: str) -> Path:
        """The clip in stereo at 48 kHz, as films and podcasts have it."""
        command = ["ffmpeg", "-y", "-i", clip.path, "-ac", 2, "-ar", 48000]
        return self.kept(f"{clip.path.stem}.{extension}", lambda path: run([*command, path]))

    def silence(self) -> Path:
        return self.kept("silence.wav", lambda path: speech.write_wav(path, [speech.silence(0.5)]))
