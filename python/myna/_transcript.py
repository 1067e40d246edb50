"""What transcription gives."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    bytes: bytes  # May hold part of a character. A special token has its name, such as b"<|1.20|>".
    start: float  # Its own times if word times were asked for, otherwise its segment's.
    end: float
    probability: float
    is_special: bool


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # With its punctuation and any space before it: a segment's words add up to its text.
    start: float
    end: float
    probability: float
    overlapped: bool = False  # Whether another speaker talks at the same time.


@dataclass(frozen=True, slots=True)
class Segment:
    text: str  # Never blank, and usually with a leading space.
    language: str
    start: float
    end: float
    tokens: tuple[Token, ...] = field(repr=False)
    words: tuple[Word, ...]  # Empty unless word times were asked for.

    # Of the window that the segment was decoded in.
    window_start: float
    temperature: float
    average_log_probability: float
    compression_ratio: float
    no_speech_probability: float

    speaker: int | None = None  # Of all its words, counted from 1, if `speakers` labels them.
    ends_turn: bool = False  # With speakers="turns", whether another speaker follows.
    speaker_name: str = ""  # If `speaker` has named this voice.

    # Of a text that was aligned: where it disagrees with the recording, and where its paragraphs start.
    mismatch: Literal["not_said", "not_in_text"] | None = None
    starts_paragraph: bool = False


@dataclass(frozen=True, slots=True)
class Guess:
    """Replaces the last guess at what follows a listener's segments."""

    text: str


@dataclass(frozen=True, slots=True)
class Transcript:
    segments: tuple[Segment, ...]
    language: str  # Empty if none was given and there was no speech.
    language_probability: float
    duration: float
    document: str  # In the format that was asked for. Empty without one.
    warnings: tuple[str, ...]

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments).strip()


def read_segment(fields: dict[str, Any]) -> Segment:
    fields["tokens"] = tuple(Token(*token) for token in fields["tokens"])
    fields["words"] = tuple(Word(*word) for word in fields["words"])
    return Segment(**fields)
