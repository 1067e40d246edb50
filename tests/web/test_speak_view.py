import email
import io
import itertools
import re
import wave

from playwright.sync_api import expect


def speak(page, text):
    """Returns the path of the download."""
    page.get_by_label("Text to speak").fill(text)
    page.get_by_role("button", name="Speak").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="Download WAV").click()
    return started.value.path()


def seconds_of(wav):
    with wave.open(io.BytesIO(wav)) as reader:
        return reader.getnframes() / reader.getframerate()


def hear(client, wav):
    return client.audio.transcriptions.create(model="whisper-1", file=("speech.wav", wav), language="en").text.lower()


def test_text_is_played_and_downloaded_at_the_chosen_speed(visit, client):
    page = visit("speak")
    text = "The weather is lovely this morning."
    normal = speak(page, text).read_bytes()
    assert "lovely this morning" in hear(client, normal)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    expect(page.get_by_label("Position").last).to_have_value("1")

    page.get_by_label("Speed").fill("2")
    assert seconds_of(speak(page, text).read_bytes()) < 0.8 * seconds_of(normal)


def test_speech_plays_before_it_is_complete_and_can_be_stopped(visit):
    page = visit("speak")
    page.get_by_label("Text to speak").fill("This is one of very many sentences. " * 400)
    page.get_by_role("button", name="Speak").click()
    expect(page.get_by_label("Position").last).not_to_have_value("0")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#speak-status")).to_have_text("Stopped")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_chapter_goes_in_parts_and_is_played_and_saved_whole(visit):
    """The route is a stand-in that answers each part with a second of one sample value."""
    parts = []

    def speech(route, request):
        parts.append(request.post_data_json["input"])
        route.fulfill(body=bytes([len(parts), 1]) * 24000)

    page = visit("speak")
    page.route("**/v1/audio/speech", speech)
    page.evaluate("""() => {
        const start = AudioBufferSourceNode.prototype.start;
        window.played = [];
        AudioBufferSourceNode.prototype.start = function (when) {
            played.push([Math.round(when * 24000), this.buffer.length]);
            start.call(this, when);
        };
    }""")
    text = "It rained. " * 300 + "\n\n" + "Here comes Mr. Lee, walking. " * 200 + "😀" * 3000
    with wave.open(str(speak(page, text))) as reader:
        saved = reader.readframes(reader.getnframes())

    assert "".join(parts) == text
    assert [part[-9:] for part in parts[:3]] == ["ained. \n\n", "walking. ", "walking. "]
    assert max(map(len, parts)) <= 4096
    assert saved.startswith(b"\1\1" * 24000 + b"\0\0" * 14400 + b"\2\1" * 24000)
    assert saved.endswith(bytes([len(parts), 1]) * 24000)

    # From the start again, with every part at hand, so that a slow machine makes no difference.
    page.get_by_label("Position").last.fill("1")
    page.evaluate("played.length = 0")
    page.get_by_role("button", name="Play").click()
    played = page.evaluate("played")
    assert sum(length for _, length in played) == len(saved) // 2
    assert all(start + length == later for (start, length), (later, _) in itertools.pairwise(played))


def test_a_model_that_cannot_clone_says_so(visit):
    page = visit("speak")
    expect(page.locator("#clone-status")).to_contain_text("only its own voices")
    expect(page.get_by_role("button", name="Record")).to_be_disabled()


def test_a_recording_is_sent_to_be_cloned(visit, client):
    """No model of the tests can clone, so the route for voices is a stand-in."""
    fields = {}

    def voices(route, request):
        if request.method == "GET":
            route.fulfill(json={"voices": [], "can_clone": True})
            return
        head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
        for part in email.message_from_bytes(head + request.post_data_buffer).get_payload():
            fields[part.get_param("name", header="content-disposition")] = part.get_payload(decode=True)
        route.fulfill(json={"id": "voice_1", "name": "<i>Mine"})

    page = visit("chat")
    page.route("**/v1/audio/voices*", voices)
    page.get_by_role("link", name="Speak").click()
    page.get_by_label("What the clip says").fill("Go forward.")
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#clone-status")).to_contain_text(re.compile(r"(0[4-9]|1\d) of"))
    page.get_by_role("button", name="Stop recording").click()

    expect(page.locator("#speak-voice :checked")).to_have_text("<i>Mine")
    assert fields["transcript"] == b"Go forward."
    assert "go forward" in hear(client, fields["audio_sample"])
