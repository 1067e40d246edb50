"""A job's events, as an iterator."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from myna import _native
from myna._errors import warn
from myna._native import EventType

Item_co = TypeVar("Item_co", covariant=True)

# Python runs signal handlers only between calls into the library, so no wait there is longer than this, in seconds.
LONGEST_WAIT = 0.05


@dataclass(frozen=True, slots=True)
class StreamInfo:
    """What is known of a job so far. Fields that are not its kind's, or not known yet, are zero, empty or None."""

    duration: float  # Of the recording: what its file claims, until all is read. Of speech: that made so far.
    progress: float  # From 0 to 1.
    language: str
    language_probability: float
    document: str  # At the end: the transcript in the format that was asked for.
    message: dict[str, Any] | None  # At the end of a chat: the assistant's message.
    finish_reason: str  # At the end: "stop", "length" or "tool_calls".
    prompt_tokens: int
    cached_tokens: int
    generated_tokens: int
    warnings: tuple[str, ...]


class Stream(Generic[Item_co]):
    """Gives a job's results as they are made. Closing it, dropping it or an exception in it cancels the job.

    One thread at a time may iterate; any may call `close`.
    """

    def __init__(self, job: _native.JobHandle, readers: Mapping[EventType, Callable[[Any], Item_co]]) -> None:
        self._job = job
        self._readers = readers
        self._warnings: list[str] = []
        self._ended = False

    @property
    def info(self) -> StreamInfo:
        fields = self._job.info()
        fields["message"] = json.loads(fields["message"] or "null")
        return StreamInfo(**fields, warnings=tuple(self._warnings))

    @property
    def ended(self) -> bool:
        """Whether the job is complete and all its items are taken."""
        return self._ended

    def poll(self, timeout: float = 0) -> Item_co | None:
        """The next item, or None if the stream has ended or none comes within `timeout`."""
        try:
            return self._take_item(deadline=time.monotonic() + timeout)
        except BaseException:
            self.close()
            raise

    def _take_item(self, deadline: float) -> Item_co | None:
        while not self._ended:
            wait = min(max(0, deadline - time.monotonic()), LONGEST_WAIT)
            kind, content = self._job.next(math.ceil(1000 * wait))
            if kind in self._readers:
                return self._readers[kind](content)
            if kind is EventType.WARNING:
                self._warnings.append(content)
                warn(content)
            elif kind is EventType.END:
                self._ended = True
                self.close()
            elif kind is EventType.NONE and wait == 0:
                break
        return None

    def close(self) -> None:
        """If the stream has not ended, iterating it raises CancelledError from now on, in a waiting thread too."""
        self._job.close()

    def __iter__(self) -> Iterator[Item_co]:
        return self

    def __next__(self) -> Item_co:
        item = self.poll(math.inf)
        if item is None:
            raise StopIteration
        return item

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
