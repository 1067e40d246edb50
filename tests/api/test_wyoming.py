"""Wyoming, through its own package's client. The events are those that Home Assistant's integration sends."""

import asyncio
import contextlib
import json
import socket
from urllib.parse import urlparse

import numpy as np
import pytest
from harness import AUSTEN, CARDS, PATIENCE, VOICE, Server, plain, samples_of, silence, wait_until
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong
from wyoming.tts import Synthesize, SynthesizeChunk, SynthesizeStart, SynthesizeStop, SynthesizeVoice

FORMAT = {"rate": 16000, "width": 2, "channels": 1}
SENTENCE = "Turn on the kitchen light."


class Client:
    """The package's client, made to wait."""

    def __init__(self, url, runner):
        self.run = runner.run
        self.client = AsyncClient.from_uri(url)
        self.run(self.client.connect())

    def send(self, *events):
        for event in events:
            self.run(self.client.write_event(event if isinstance(event, Event) else event.event()))

    def read(self):
        return self.run(asyncio.wait_for(self.client.read_event(), PATIENCE))

    def until(self, event_type):
        events = [self.read()]
        while events[-1].type != event_type:
            assert events[-1].type != "error", events[-1]
            events.append(self.read())
        return events

    def say(self, sound, packet=321, **audio_format):  # An odd size cuts samples in two.
        for start in range(0, len(sound), packet):
            self.send(AudioChunk(**FORMAT | audio_format, audio=sound[start : start + packet]))

    def transcript(self):
        self.send(AudioStop())
        return plain(Transcript.from_event(self.until("transcript-stop")[-2]).text)

    def failure(self):
        return Error.from_event(self.until("error")[-1])

    def close(self):
        with contextlib.suppress(OSError):
            self.run(self.client.disconnect())


def with_url(server):
    server.wyoming = server.process.stdout.readline().removeprefix("Wyoming on ").strip()
    return server


@pytest.fixture(scope="module")
def home():
    with Server("--wyoming", 0) as server:
        yield with_url(server)


@pytest.fixture
def connect():
    with asyncio.Runner() as runner, contextlib.ExitStack() as clients:
        yield lambda server: clients.enter_context(contextlib.closing(Client(server.wyoming, runner)))


def raw_socket(server):
    return socket.create_connection(("127.0.0.1", urlparse(server.wyoming).port), timeout=PATIENCE)


def heard_in(client, events):
    chunks = [AudioChunk.from_event(event) for event in events if event.type == "audio-chunk"]
    client.send(Transcribe(language="en"))
    client.say(b"".join(chunk.audio for chunk in chunks), packet=100_000, rate=chunks[0].rate)
    return client.transcript()


def test_it_describes_both_services(home, connect):
    client = connect(home)
    client.send(Event("of-the-future"), Describe(), Ping("there?"))
    info = Info.from_event(client.read())
    ((model,),), ((voice,),) = [asr.models for asr in info.asr], [tts.voices for tts in info.tts]
    assert (model.name, voice.name, voice.languages) == ("tiny", VOICE, ["en"])
    assert {"en", "de", "ja"} <= set(model.languages)
    assert all(part.installed for part in (model, voice, *info.asr, *info.tts))
    assert info.asr[0].supports_transcript_streaming and info.tts[0].supports_synthesize_streaming
    assert Pong.from_event(client.read()).text == "there?"


def test_words_come_before_the_audio_stops(home, connect):
    client = connect(home)
    client.send(Transcribe(language="en-US"), AudioStart(**FORMAT))
    client.say(samples_of(AUSTEN) + silence(1))
    assert client.until("transcript-chunk")[0].type == "transcript-start"
    client.say(samples_of(CARDS))
    client.send(AudioStop())
    *chunks, transcript, _ = client.until("transcript-stop")
    assert transcript.data["language"] == "en"
    assert "young man" in plain(transcript.data["text"]) and "hearts" in plain(transcript.data["text"])
    assert all(plain(chunk.data["text"]).startswith("he was") for chunk in chunks)  # Each replaces the last.


def test_one_connection_takes_requests_in_any_format(home, connect):
    client = connect(home)
    wide = np.repeat(np.frombuffer(samples_of(AUSTEN), "<i2").astype("<i4") << 16, 6)
    client.send(Transcribe(language="en", transcript_names=["Dashwood"], transcript_terms=["lamp"] * 2000))
    client.say(wide.tobytes(), packet=50_001, rate=48000, width=4, channels=2)
    assert "young man" in client.transcript()
    for sound in (b"", silence(2)):
        client.send(AudioStart(**FORMAT))
        client.say(sound)
        assert client.transcript() == ""


@pytest.mark.parametrize("voice", [None, SynthesizeVoice(name=VOICE), SynthesizeVoice(language="en_GB")])
def test_a_text_is_spoken(home, connect, voice):
    client = connect(home)
    client.send(Synthesize(text=SENTENCE, voice=voice))
    events = client.until("audio-stop")
    assert AudioStart.from_event(events[0]) == AudioStart(rate=22050, width=2, channels=1)
    assert heard_in(client, events) == plain(SENTENCE)


def test_a_streamed_text_is_spoken_as_it_comes_and_only_once(home, connect):
    client = connect(home)
    parts = ["Turn on the kit", "chen light. Then", " open the window."]
    client.send(SynthesizeStart(), SynthesizeChunk(parts[0]), SynthesizeChunk(parts[1]))
    events = client.until("audio-chunk")
    client.send(SynthesizeChunk(parts[2]), Synthesize("".join(parts)), SynthesizeStop())
    events += client.until("synthesize-stopped")
    others = [event.type for event in events if event.type != "audio-chunk"]
    assert others == ["audio-start", "audio-stop", "synthesize-stopped"]
    assert heard_in(client, events) == plain("".join(parts))


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([Transcribe(language="klingon")], "klingon"),
        ([Transcribe(name="absent")], "absent"),
        ([AudioChunk(16000, 1, 1, b"a")], "width"),
        ([AudioChunk(16000, 2, 1, b"aa"), AudioChunk(8000, 2, 1, b"aa")], "same format"),
        ([Synthesize("Hello.", SynthesizeVoice(name="nobody"))], "nobody"),
        ([Synthesize("Hallo.", SynthesizeVoice(language="de"))], "language"),
        ([Event("synthesize")], "text"),
        ([SynthesizeStart(), SynthesizeChunk(" " * 300_000)], "256 KiB"),
    ],
)
def test_a_bad_request_gets_an_error_that_says_why(home, connect, events, cause):
    client = connect(home)
    client.send(*events)
    assert cause in client.failure().text
    assert client.read() is None


@pytest.mark.parametrize(
    "sent",
    [
        b'POST / HTTP/1.1\r\n\r\n{"type": "describe"}\n',
        b'{"type": "ping", "payload_length": 4194305}\n',
        b'{"type": "ping", "data_length": -1}\n',
        b'{"type": "ping", "data_length": 2}\n[]',
        b" " * (1 << 20) + b" ",
    ],
    ids=range(5),
)
def test_bad_framing_ends_the_connection(home, sent):
    with raw_socket(home) as connection, connection.makefile("rb") as answer:
        connection.sendall(sent)
        header = json.loads(answer.readline())
        assert (header["type"], len(answer.read())) == ("error", header["data_length"])


def test_it_is_off_by_default_and_on_loopback_whatever_the_host(start_server):
    assert with_url(start_server("--host", "127.0.0.2", "--wyoming", 0)).wyoming.startswith("tcp://127.0.0.1:")
    server = start_server("--wyoming-host", "127.0.0.1")
    server.process.terminate()
    assert server.process.stdout.read() == ""


def test_limits_and_timeouts_hold(start_server, connect):
    server = with_url(start_server("--wyoming", 0, "--max-sessions", 1, "--max-audio", 2))
    first, second = connect(server), connect(server)
    first.send(Transcribe())
    first.until("transcript-start")
    second.send(Transcribe())
    assert second.failure().code
    first.say(silence(3), packet=100_000)
    assert "at most 2 s" in first.failure().text
    wait_until(lambda: server.metric('requests_total{route="transcribe",status="429"}') == 1)

    server = with_url(start_server("--wyoming", 0, "--client-timeout", 1))
    idle, stalled = connect(server), connect(server)
    stalled.send(Transcribe())
    assert stalled.failure().code == "timeout"
    assert idle.read() is None


def test_stopping_lets_a_request_end_and_refuses_others(start_server, connect):
    server = with_url(start_server("--wyoming", 0, "--drain-timeout", PATIENCE, "--client-timeout", PATIENCE))
    client = connect(server)
    client.send(Transcribe(language="en"))
    client.until("transcript-start")
    server.process.terminate()

    def is_refused():
        with contextlib.closing(connect(server)) as late:
            late.send(Synthesize("Hello."))
            return late.read().data.get("code") == "shutting_down"

    wait_until(is_refused)
    client.say(samples_of(AUSTEN))
    assert "young man" in client.transcript()
    assert server.process.wait(PATIENCE) == 0


def test_stopping_cuts_a_request_that_outlasts_the_wait(start_server, connect):
    server = with_url(start_server("--wyoming", 0, "--drain-timeout", 0, "--client-timeout", 2 * PATIENCE))
    client = connect(server)
    client.send(SynthesizeStart())
    client.until("audio-start")
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0
