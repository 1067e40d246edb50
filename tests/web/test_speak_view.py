import email
import io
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
    page.get_by_label("Text to speak").fill("This is one of very many sentences. " * 110)
    page.get_by_role("button", name="Speak").click()
    expect(page.get_by_label("Position").last).not_to_have_value("0")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#speak-status")).to_have_text("Stopped")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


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
