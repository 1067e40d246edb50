"""Holds a spoken conversation with `myna serve` in real time, and prints how long replies and interruptions take."""

import argparse
import base64
import contextlib
import json
import random
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import speech
from measuring import BUILD, print_table
from websockets.sync.client import ClientConnection, connect

Event = dict[str, Any]

RATE = 24000
PACKET = 0.02  # Seconds of sound in one event, as from a microphone.
PACKET_BYTES = 2 * round(PACKET * RATE)
FADING_BYTES = 10 * PACKET_BYTES
LONGEST_SENTENCE = 5.0
LISTENING = 1.0  # Seconds of each reply that play before the next sentence interrupts it.
PATIENCE = 60.0
STAGES = {
    "silence_ms": "Silence that ends the turn",
    "transcription_ms": "Transcription, beyond the silence",
    "first_token_ms": "First token",
    "first_audio_ms": "First clause, written and spoken",
}


class Sentence(NamedTuple):
    speech: bytes  # From the first to the last 10 ms that are within 15 dB of its level, as the room benchmark has it.
    fading: bytes  # The quiet end of its last word, without which it would sound cut off.


def timed(path: Path, myna: str) -> Sentence:
    """The VAD keeps out the clicks with which some clips start and end, as in the room benchmark."""
    spans = subprocess.run([myna, "vad", "--padding", "0.1", path], check=True, capture_output=True).stdout.split()
    first, last = (2 * round(float(seconds) * RATE) for seconds in (spans[0], spans[-1]))
    sound = speech.decode(path, RATE)[first:]
    step = RATE // 100
    samples = np.frombuffer(sound[: last - first], np.int16).astype(float)
    powers = (samples[: len(samples) // step * step].reshape(-1, step) ** 2).mean(axis=1)
    loud = np.flatnonzero(powers > powers[powers > powers.max() / 1000].mean() / 10**1.5)
    start, end = 2 * step * loud[0], 2 * step * (loud[-1] + 1)
    return Sentence(sound[start:end], sound[end : end + FADING_BYTES])


class Loudspeaker:
    """Plays each reply back into the microphone, clipped and 50 to 400 ms late, until the server says to stop."""

    def __init__(self, gain: float) -> None:
        self.gain = gain
        self.delays = random.Random(0)
        self.delay = 0  # In samples.
        self.queue = np.zeros(0)

    def obey(self, event: Event) -> None:
        if event["type"] == "input_audio_buffer.speech_started":
            self.queue = self.queue[: self.delay]
        if event["type"] != "response.output_audio.delta":
            return
        if "timings" in event:
            self.delay = round(self.delays.uniform(0.05, 0.4) * RATE)
        silence = np.zeros(max(0, self.delay - len(self.queue)))
        sound = np.frombuffer(base64.b64decode(event["delta"]), np.int16).clip(-16000, 16000)
        self.queue = np.concatenate([self.queue, silence, self.gain * sound])

    def mixed_into(self, packet: bytes) -> bytes:
        samples = np.frombuffer(packet, np.int16).astype(float)
        echo, self.queue = self.queue[: len(samples)], self.queue[len(samples) :]
        samples[: len(echo)] += echo
        return samples.clip(-32767, 32767).astype(np.int16).tobytes()


class Caller:
    """Its microphone never stops. Each event gets the time of its arrival."""

    def __init__(self, connection: ClientConnection, loudspeaker: Loudspeaker, settings: Event) -> None:
        self.connection = connection
        self.loudspeaker = loudspeaker
        self.events: list[Event] = []
        self.send("session.update", session={"audio": {"input": settings}})
        while (event := json.loads(connection.recv()))["type"] != "session.updated":
            self.note(event)
        self.clock = time.monotonic()  # When the sound sent so far ends.

    def send(self, event_type: str, **fields: object) -> None:
        self.connection.send(json.dumps({"type": event_type, **fields}))

    def note(self, event: Event) -> None:
        if event["type"] == "error":
            sys.exit(event["error"]["message"])
        self.loudspeaker.obey(event)
        self.events.append({**event, "arrival": time.monotonic()})

    def say(self, sound: bytes) -> None:
        for offset in range(0, len(sound), PACKET_BYTES):
            packet = sound[offset : offset + PACKET_BYTES]
            self.clock += len(packet) / (2 * RATE)
            with contextlib.suppress(TimeoutError):
                while True:
                    self.note(json.loads(self.connection.recv(max(0, self.clock - time.monotonic()))))
            self.send("input_audio_buffer.append", audio=base64.b64encode(self.loudspeaker.mixed_into(packet)).decode())

    def keep_quiet(self, seconds: float) -> None:
        self.say(bytes(2 * round(seconds * RATE)))

    def all(self, event_type: str) -> list[Event]:
        return [event for event in self.events if event["type"] == event_type]

    def await_reply(self, since: float) -> Event:
        """The first audio of a reply that starts after that time."""
        while self.clock < since + PATIENCE:
            for event in self.all("response.output_audio.delta"):
                if "timings" in event and event["arrival"] > since:
                    return event
            self.keep_quiet(PACKET)
        last = [event for event in self.events if not event["type"].endswith(".delta")][-10:]
        sys.exit("\n".join(["a turn got no spoken reply; the last events were:", *map(json.dumps, last)]))

    def truncate(self, reply: Event, stopped_at: float) -> None:
        deltas = [event for event in self.all("response.output_audio.delta") if event["item_id"] == reply["item_id"]]
        received = sum(len(base64.b64decode(event["delta"])) for event in deltas) / (2 * RATE)
        played = min(received, stopped_at - reply["arrival"])
        self.send(
            "conversation.item.truncate", item_id=reply["item_id"], content_index=0, audio_end_ms=int(1000 * played)
        )


def converse(caller: Caller, turns: list[Sentence]) -> dict[str, list[float]]:
    """Milliseconds, by row of the table."""
    rows: dict[str, list[float]] = {}
    reply = None
    caller.keep_quiet(LISTENING)
    for turn in turns:
        onset = caller.clock
        opening = 2 * RATE  # One second.
        caller.say(turn.speech[:opening])
        starts = [event["arrival"] for event in caller.all("input_audio_buffer.speech_started")]
        stopped_at = next((arrival for arrival in starts if arrival > onset), caller.clock)
        if reply:
            caller.truncate(reply, stopped_at)
        caller.say(turn.speech[opening:])
        end, interrupted = caller.clock, reply is not None
        caller.say(turn.fading)

        reply = caller.await_reply(end)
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
        if caller.all("input_audio_buffer.speech_started")[-1]["arrival"] > reply["arrival"]:
            print("the reply was stopped while the caller was silent", file=sys.stderr)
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
    parser.add_argument("--speech", type=Path, required=True, help="the folder of clips")
    parser.add_argument("--myna", default=str(BUILD / "myna"))
    parser.add_argument("--asr", default="tiny")
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tts", default="en_US-ljspeech-medium")
    parser.add_argument("--language", default="en", help="auto to have it detected")
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--turn-detection", choices=["semantic_vad", "server_vad"], default="semantic_vad")
    parser.add_argument("--echo", type=float, default=np.inf, help="decibels below the reply; by default none")
    parser.add_argument("--myna-flags", default="", help="added to myna serve")
    options = parser.parse_args()

    # Only these clips are whole sentences.
    paths = [clip.path for clip in speech.english_clips(options.speech) if clip.path.parent.name == "librispeech"]
    short = [path for path in paths if len(speech.decode(path, RATE)) <= 2 * RATE * LONGEST_SENTENCE]
    turns = [timed(path, options.myna) for path in short[: options.turns]]
    models = ["--asr", options.asr, "--llm", options.llm, "--tts", options.tts]
    settings = {"transcription": {"language": options.language}, "turn_detection": {"type": options.turn_detection}}
    with serve([options.myna, "serve", *models, *shlex.split(options.myna_flags)]) as connection:
        rows = converse(Caller(connection, Loudspeaker(10 ** (-options.echo / 20)), settings), turns)
    print_table(
        f"Voice, {len(turns)} turns",
        ["Stage", "Median", "Longest"],
        ([name, f"{median(values):.0f} ms", f"{max(values):.0f} ms"] for name, values in rows.items()),
    )


if __name__ == "__main__":
    main()
