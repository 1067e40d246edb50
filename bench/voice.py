"""Holds a spoken conversation with `myna serve` in real time, and prints how long replies and interruptions take."""

import argparse
import base64
import contextlib
import itertools
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import speech
from measuring import BUILD, print_table
from websockets.sync.client import ClientConnection, connect

Event = dict[str, Any]

RATE = 24000
PACKET = 0.02  # Seconds of sound in one event, as from a microphone.
PACKET_BYTES = 2 * round(PACKET * RATE)
PHRASE_PAUSE = 0.2  # Clips are cut into phrases where words lie this far apart.
LISTENING = 1.0  # Seconds of each reply that play before the next phrase interrupts it.
PATIENCE = 60.0
STAGES = {
    "silence_ms": "Silence that ends the turn",
    "transcription_ms": "Transcription, beyond the silence",
    "first_token_ms": "First token",
    "first_audio_ms": "First clause, written and spoken",
}


def phrases(clip: speech.Clip) -> Iterator[bytes]:
    """Those of 1 to 10 s, cut by the reference times, so that speech starts and ends where the sound does."""
    sound = speech.decode(clip.path, RATE)
    first = clip.words[0]
    for word, following in itertools.pairwise([*clip.words, None]):
        assert word
        if following and following.start - word.end < PHRASE_PAUSE:
            continue
        if 1 <= word.end - first.start <= 10:
            yield sound[2 * round(first.start * RATE) : 2 * round(word.end * RATE)]
        first = following or first


class Caller:
    """Its microphone never stops. Each event gets the time of its arrival."""

    def __init__(self, connection: ClientConnection) -> None:
        self.connection = connection
        self.events: list[Event] = []
        self.send("session.update", session={"audio": {"input": {"transcription": {"language": "en"}}}})
        while (event := json.loads(connection.recv()))["type"] != "session.updated":
            self.note(event)
        self.clock = time.monotonic()  # When the sound sent so far ends.

    def send(self, event_type: str, **fields: object) -> None:
        self.connection.send(json.dumps({"type": event_type, **fields}))

    def note(self, event: Event) -> None:
        if event["type"] == "error":
            sys.exit(event["error"]["message"])
        self.events.append({**event, "arrival": time.monotonic()})

    def say(self, sound: bytes) -> None:
        for offset in range(0, len(sound), PACKET_BYTES):
            packet = sound[offset : offset + PACKET_BYTES]
            self.clock += len(packet) / (2 * RATE)
            with contextlib.suppress(TimeoutError):
                while True:
                    self.note(json.loads(self.connection.recv(max(0, self.clock - time.monotonic()))))
            self.send("input_audio_buffer.append", audio=base64.b64encode(packet).decode())

    def keep_quiet(self, seconds: float) -> None:
        self.say(bytes(2 * round(seconds * RATE)))

    def all(self, event_type: str) -> list[Event]:
        return [event for event in self.events if event["type"] == event_type]

    def await_reply(self) -> Event:
        """The first audio of a reply that starts from now on."""
        now = self.clock
        while self.clock < now + PATIENCE:
            for event in self.all("response.output_audio.delta"):
                if "timings" in event and event["arrival"] > now:
                    return event
            self.keep_quiet(PACKET)
        sys.exit("a turn got no spoken reply")

    def truncate(self, reply: Event, stopped_at: float) -> None:
        deltas = [event for event in self.all("response.output_audio.delta") if event["item_id"] == reply["item_id"]]
        received = sum(len(base64.b64decode(event["delta"])) for event in deltas) / (2 * RATE)
        played = min(received, stopped_at - reply["arrival"])
        self.send(
            "conversation.item.truncate", item_id=reply["item_id"], content_index=0, audio_end_ms=int(1000 * played)
        )


def converse(caller: Caller, turns: list[bytes]) -> dict[str, list[float]]:
    """Milliseconds, by row of the table."""
    rows: dict[str, list[float]] = {}
    reply = None
    caller.keep_quiet(LISTENING)
    for turn in turns:
        onset = caller.clock
        opening = 2 * RATE  # One second.
        caller.say(turn[:opening])
        starts = [event["arrival"] for event in caller.all("input_audio_buffer.speech_started")]
        stopped_at = next((arrival for arrival in starts if arrival > onset), caller.clock)
        if reply:
            caller.truncate(reply, stopped_at)
        caller.say(turn[opening:])
        end, interrupted = caller.clock, reply is not None

        reply = caller.await_reply()
        total = 1000 * (reply["arrival"] - end)
        row = {name: reply["timings"][key] for key, name in STAGES.items()}
        row["The detector's lag, packets and transport"] = total - reply["timings"]["total_ms"]
        row["**End of speech to first audio**"] = total
        if interrupted:
            row["**Onset of speech to the event that stops playback**"] = 1000 * (stopped_at - onset)
        for name, value in row.items():
            rows.setdefault(name, []).append(value)
        print(f"{total:.0f} ms", file=sys.stderr)
        caller.keep_quiet(LISTENING)
    return rows


@contextlib.contextmanager
def serve(command: list[str]) -> Iterator[ClientConnection]:
    with subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().partition("://")[2].strip() or sys.exit("myna serve did not start")
            with connect(f"ws://{address}/v1/realtime", proxy=None) as connection:
                yield connection
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, required=True, help="the folder of clips, with words.tsv")
    parser.add_argument("--myna", default=str(BUILD / "myna"))
    parser.add_argument("--asr", default="tiny")
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tts", default="en_US-ljspeech-medium")
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--myna-flags", default="", help="added to myna serve")
    options = parser.parse_args()

    clips = [clip for clip in speech.english_clips(options.speech) if clip.words]
    turns = list(itertools.islice(itertools.chain.from_iterable(map(phrases, clips)), options.turns))
    models = ["--asr", options.asr, "--llm", options.llm, "--tts", options.tts]
    with serve([options.myna, "serve", *models, *shlex.split(options.myna_flags)]) as connection:
        rows = converse(Caller(connection), turns)
    print_table(
        f"Voice, {len(turns)} turns",
        ["Stage", "Median", "Longest"],
        ([name, f"{median(values):.0f} ms", f"{max(values):.0f} ms"] for name, values in rows.items()),
    )


if __name__ == "__main__":
    main()
