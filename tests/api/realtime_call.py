"""A Realtime session through the official client, with every event held to that package's types."""

import base64
import functools
import json
import queue
import subprocess
import threading

import pydantic
import websockets
from harness import PATIENCE, SPEECH
from openai.types.realtime import RealtimeServerEvent

AUSTEN = "librivox/sense_and_sensibility_01_austen_64kb-{}.wav"
DASHWOOD = AUSTEN.format("0870")  # 7.1 s: and mister john dashwood had then leisure to consider…
YOUNG_MAN = AUSTEN.format("0880")  # 3.0 s: he was not an ill disposed young man
AMIABLE = AUSTEN.format("0930")  # 3.3 s: he might even have been made amiable himself
RATES = {"s16le": 24000, "mulaw": 8000, "alaw": 8000}
BYTES_PER_MS = 48

EVENT_TYPES = pydantic.TypeAdapter(RealtimeServerEvent)


@functools.cache
def speech(name, encoding="s16le"):
    command = [
        "ffmpeg",
        "-nostdin",
        "-v",
        "error",
        "-i",
        SPEECH / name,
        "-ar",
        str(RATES[encoding]),
        "-f",
        encoding,
        "-",
    ]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def silence(milliseconds):
    return bytes(milliseconds * BYTES_PER_MS)


def user_message(text, **fields):
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}], **fields}


def recording(sound):
    part = {"type": "input_audio", "audio": base64.b64encode(sound).decode()}
    return {"type": "message", "role": "user", "content": [part]}


class Call:
    def __init__(self, connection):
        self.connection = connection
        self.events = []
        self._arrivals = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        self.session = self.until("session.created")["session"]

    def _read(self):
        try:
            while True:
                self._arrivals.put(self.connection.recv_bytes())
        except websockets.ConnectionClosed:
            self._arrivals.put(b'{"type": "closed"}')

    def send(self, event_type, **fields):
        self.connection.send({"type": event_type, **fields})

    def next(self, expected_type=None):
        """An error that is not expected fails the test."""
        event = json.loads(self._arrivals.get(timeout=PATIENCE))
        assert event["type"] == expected_type or event["type"] not in ("error", "closed"), event
        EVENT_TYPES.validate_python(event, strict=True)
        self.events.append(event)
        return event

    def until(self, event_type):
        while (event := self.next(event_type))["type"] != event_type:
            pass
        return event

    def refusal(self, event_type, **fields):
        self.send(event_type, event_id="refused", **fields)
        error = self.until("error")["error"]
        assert error["event_id"] == "refused"
        return error

    def update(self, **session):
        self.send("session.update", session={"type": self.session["type"], **session})
        self.session = self.until("session.updated")["session"]

    def listen(self, **settings):
        self.update(audio={"input": {"transcription": {"model": "whisper-1", "language": "en"}, **settings}})

    def catch_up(self):
        """Returns once all the audio sent so far is heard, since events are answered in order."""
        self.update()

    def say(self, sound, packet=4801):  # An odd size cuts samples in two.
        for start in range(0, len(sound), packet):
            self.send("input_audio_buffer.append", audio=base64.b64encode(sound[start : start + packet]).decode())

    def add(self, item, **fields):
        self.send("conversation.item.create", item=item, **fields)
        return self.until("conversation.item.done")

    def respond(self, **response):
        self.send("response.create", response=response)
        return self.until("response.done")["response"]

    def retrieve(self, item_id):
        self.send("conversation.item.retrieve", item_id=item_id)
        return self.until("conversation.item.retrieved")["item"]

    def transcript(self):
        return self.until("conversation.item.input_audio_transcription.completed")["transcript"].lower()

    def all(self, event_type):
        return [event for event in self.events if event["type"] == event_type]

    def joined(self, event_type):
        return "".join(event["delta"] for event in self.all(event_type))

    def audio(self):
        return b"".join(base64.b64decode(event["delta"]) for event in self.all("response.output_audio.delta"))
