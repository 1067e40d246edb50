"""The beta protocol, through the official client's beta classes and held to their types."""

import base64
import contextlib
import json

import pydantic
import pytest
import websockets.sync.client
from harness import PATIENCE, plain
from openai.types.beta.realtime import RealtimeServerEvent
from realtime_call import YOUNG_MAN, speech

EVENT_TYPES = pydantic.TypeAdapter(RealtimeServerEvent)
BRIDGE = {
    "turn_detection": {"type": "server_vad"},
    "input_audio_format": "g711_ulaw",
    "output_audio_format": "g711_ulaw",
    "input_audio_transcription": {"model": "whisper-1", "language": "en"},
    "voice": "alloy",
    "modalities": ["text", "audio"],
    "temperature": 0,
    "max_response_output_tokens": 12,
}


class BetaCall:
    def __init__(self, socket):
        self.socket = socket
        self.events = []

    def send(self, event_type, **fields):
        self.socket.send(json.dumps({"type": event_type, **fields}))

    def until(self, event_type):
        while True:
            event = json.loads(self.socket.recv(PATIENCE))
            self.events.append(event)
            if event["type"] == event_type:
                return event
            assert event["type"] != "error", event

    def say(self, sound):
        for start in range(0, len(sound), 160):
            self.send("input_audio_buffer.append", audio=base64.b64encode(sound[start : start + 160]).decode())


@pytest.fixture
def connect(server):
    with contextlib.ExitStack() as stack:

        def open_call(query="model=gpt-4o-realtime-preview", **options):
            url = f"ws://{server.address}/v1/realtime?{query}"
            return BetaCall(stack.enter_context(websockets.sync.client.connect(url, proxy=None, **options)))

        yield open_call


@pytest.mark.parametrize(
    "options",
    [{"additional_headers": {"OpenAI-Beta": "realtime=v1"}}, {"subprotocols": ["realtime", "openai-beta.realtime-v1"]}],
)
def test_a_client_asks_for_it_by_header_or_subprotocol(connect, options):
    session = connect(**options).until("session.created")["session"]
    assert (session["input_audio_format"], session["modalities"]) == ("pcm16", ["audio", "text"])
    assert not {"audio", "type"} & set(session)


def test_a_telephone_bridge_is_heard_and_answered(connect):
    call = connect()  # With no header, its fields give it away.
    call.send("session.update", session=BRIDGE)
    session = call.until("session.updated")["session"]
    assert all(session[key] == BRIDGE[key] for key in ("output_audio_format", "temperature", "voice"))
    call.events.clear()
    call.say(speech(YOUNG_MAN, "mulaw") + b"\xff" * 8000)
    response = call.until("response.done")["response"]

    for event in call.events:
        EVENT_TYPES.validate_python(event, strict=True)
    of_type = lambda name: [event for event in call.events if event["type"] == name]  # noqa: E731
    assert "young man" in plain(of_type("conversation.item.input_audio_transcription.completed")[0]["transcript"])
    assert [event["item"]["role"] for event in of_type("conversation.item.created")] == ["user", "assistant"]
    said = "".join(event["delta"] for event in of_type("response.audio_transcript.delta"))
    assert response["output"][0]["content"] == [{"type": "audio", "transcript": said}]
    assert response["output_audio_format"] == "g711_ulaw"

    milliseconds = sum(len(base64.b64decode(event["delta"])) for event in of_type("response.audio.delta")) // 8
    where = {"item_id": response["output"][0]["id"], "content_index": 0}
    call.send("conversation.item.truncate", **where, audio_end_ms=milliseconds + 20)
    assert "fewer than" in call.until("error")["error"]["message"]
    call.send("conversation.item.truncate", **where, audio_end_ms=milliseconds)
    call.until("conversation.item.truncated")


def test_the_official_beta_client_gets_a_written_answer(server, client):
    client = client.with_options(websocket_base_url=f"ws://{server.address}/v1")  # Or it would speak TLS.
    with client.beta.realtime.connect(model="gpt-4o-realtime-preview") as call:
        for role, part in [("assistant", "text"), ("user", "input_text")]:
            content = [{"type": part, "text": "Hello."}]
            call.conversation.item.create(item={"type": "message", "role": role, "content": content})
        call.response.create(response={"modalities": ["text"], "max_response_output_tokens": 4, "temperature": 0})
        text = ""
        while (event := call.recv()).type != "response.done":
            assert event.type != "error", event
            text += event.delta if event.type == "response.text.delta" else ""
    assert text and event.response.output[0].content[0].text == text
    assert event.response.usage.output_tokens <= 4


def test_a_transcription_session(connect):
    call = connect("intent=transcription", additional_headers={"OpenAI-Beta": "realtime=v1"})
    call.until("transcription_session.created")
    call.send("transcription_session.update", session={"input_audio_format": "g711_alaw", "turn_detection": None})
    assert call.until("transcription_session.updated")["session"]["turn_detection"] is None
    call.say(speech(YOUNG_MAN, "alaw"))
    call.send("input_audio_buffer.commit")
    assert "young man" in plain(call.until("conversation.item.input_audio_transcription.completed")["transcript"])


def test_mixed_and_bad_fields_get_an_error_that_says_why(connect):
    call = connect(additional_headers={"OpenAI-Beta": "realtime=v1"})
    for session, cause in [
        ({"input_audio_format": "opus"}, "g711_ulaw"),
        ({"modalities": ["video"]}, "modalities[0]"),
        ({"type": "realtime", "input_audio_format": "g711_ulaw"}, "under audio"),
    ]:
        call.send("session.update", session=session)
        assert cause in call.until("error")["error"]["message"]
    call.send("session.update", session={"type": "realtime"})  # A current client that still sends the header.
    assert "audio" in call.until("session.updated")["session"]
