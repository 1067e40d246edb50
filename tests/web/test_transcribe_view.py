"""From a recording to its transcript: the settings, the queue and playback."""

import json
import re

from editing import choose, expect_marked, expect_saved, export, lines, press, select, show_names
from harness import DIALOGUE, SPEAKER_MODEL
from playwright.sync_api import expect

CUES = "video => [...video.textTracks[0]?.activeCues ?? []].map((cue) => cue.text).join()"

# Until the page is reloaded, each transcription hangs after its fifth segment, however fast the machine is.
HANG = """() => {
    const send = fetch;
    window.fetch = async (path, options) => {
        const response = await send(path, options);
        if (!path.endsWith("transcriptions")) return response;
        const events = (await response.text()).match(/{"type":"myna.timeline".*/g).map((line) => JSON.parse(line));
        const segments = events.flatMap(({ transcript }) => transcript.segments).slice(0, 5);
        const event = { ...events.at(-1), progress: segments[4].end };
        event.transcript.segments = segments;
        return new Response(new ReadableStream({ start(stream) {
            stream.enqueue(new TextEncoder().encode(`data: ${JSON.stringify(event)}\\n\\n`));
            options.signal.onabort = () => stream.error(options.signal.reason);
        }}));
    };
}"""


def transcribed(visit, file):
    page = visit("transcribe")
    choose(page, file)
    expect(page.get_by_role("status")).to_contain_text("Done in")
    return page


def test_the_transcript_follows_the_audio(visit, recording):
    page = transcribed(visit, recording)
    expect(page.get_by_role("heading", level=2)).to_have_text(recording.name)
    expect(page.locator("#editor-facts")).to_contain_text("English · 0:08")
    expect(lines(page)).to_contain_text(["young man", "made"])

    bars = re.findall(r"v([\d.e-]+)", page.locator("#editor-deck path[d^=M][d*=v]").last.get_attribute("d"))
    heights = [float(bar) for bar in bars]
    assert max(heights[: len(heights) // 3]) > 30
    assert heights[len(heights) // 2] < 1  # The pause.

    position = page.get_by_role("slider", name="Position")
    select(page, "young")
    word = page.evaluate("getSelection().getRangeAt(0).getBoundingClientRect().toJSON()")
    press(page, "Home")
    page.mouse.click(word["x"] + 5, word["y"] + 5)
    expect(position).to_have_attribute("aria-valuetext", "0:02 of 0:08")
    assert abs(page.locator("#transcript-spoken").bounding_box()["x"] - word["x"]) < 1

    page.get_by_label("Playback rate").select_option("0.5×")  # noqa: RUF001
    select(page, "|himself")
    press(page, "Control+Enter")
    expect_marked(page, "spoken", ["himself."])
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()  # The recording has ended.
    press(page, "Control+b")
    expect(position).to_have_attribute("aria-valuetext", "0:03 of 0:08")
    press(page, "Escape")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_an_unedited_transcript_exports_as_the_server_transcribes(visit, client, recording):
    page = transcribed(visit, recording)
    for button, extension in [("SRT", "srt"), ("VTT", "vtt"), ("ASS", "ass"), ("TTML", "ttml"), ("LRC", "lrc")]:
        expected = client.audio.transcriptions.create(model="whisper-1", file=recording, response_format=extension)
        assert export(page, button) == (f"Austen _b_é & co.v2.{extension}", expected)


def test_the_settings_reach_the_server_and_transcribing_again_keeps_the_first_text(visit, recording):
    page = transcribed(visit, recording)
    page.get_by_label("Language").first.select_option("English")
    page.get_by_role("combobox", name="Speakers").select_option("Channels")
    page.get_by_role("button", name="More options").click()
    page.get_by_label("Hotwords").fill("amiable, Dashwood")
    page.get_by_label("Audio track").fill("1")
    page.get_by_label("Write in").select_option("English")
    expect_saved(page)
    page.reload()
    page.evaluate("""() => {
        const send = fetch;
        window.fetch = (path, options) => {
            if (options.body) window.sent = [path, Object.fromEntries(options.body)];
            return send(path, options);
        };
    }""")
    page.get_by_role("button", name="Transcribe again").click()
    expect(page.locator("#transcript > div").first).to_have_attribute("data-speaker", "Speaker 1")
    path, fields = page.evaluate("sent")
    assert path == "v1/audio/translations"
    assert {
        "language": "en",
        "speakers": "channels",
        "hotwords": "amiable, Dashwood",
        "track": "1",
    }.items() <= fields.items()
    page.get_by_role("button", name="All transcripts").click()
    expect(page.locator("#library li")).to_have_count(2)


def test_voices_are_told_apart(visit, start_server):
    page = visit("transcribe", url=start_server("--speaker-model", SPEAKER_MODEL).url)
    page.get_by_role("combobox", name="Speakers").select_option("Detect")
    choose(page, {"name": "call.wav", "mimeType": "audio/wav", "buffer": DIALOGUE})
    expect(page.get_by_role("status")).to_contain_text("Done in")
    rows = page.locator("#transcript > div")
    for text, speaker in [("selfish", "Speaker 1"), ("of spades", "Speaker 2"), ("young man", "Speaker 1")]:
        expect(rows.filter(has_text=text)).to_have_attribute("data-speaker", speaker)


def test_every_language_is_listed_by_name(visit):
    names = visit("transcribe").locator("#transcribe-language option").all_text_contents()
    assert {"Bashkir", "Tibetan"} <= set(names)
    assert all(name[0].isupper() for name in names)


def test_a_reload_and_the_list_keep_the_playback_position_and_the_caret(visit, recording):
    page = transcribed(visit, recording)
    position = page.get_by_role("slider", name="Position")
    position.fill("0.7")
    page.get_by_label("Playback rate").select_option("2")
    select(page, "young")
    expect_saved(page)
    page.reload()
    expect(position).to_have_attribute("aria-valuetext", re.compile("^0:0[56] of"))
    expect(page.get_by_label("Playback rate")).to_have_value("2")
    page.keyboard.type("old")
    expect(lines(page).first).to_contain_text("old man")

    page.get_by_role("button", name="All transcripts").click()
    page.get_by_role("button", name=re.compile("^Austen")).click()
    expect(position).to_have_attribute("aria-valuetext", re.compile("^0:0[56] of"))
    page.get_by_role("textbox", name="Transcript").press_sequentially("er")
    expect(lines(page).first).to_contain_text("older man")


def test_a_long_recording_is_edited_as_it_comes_and_goes_on_after_a_cancel_and_a_reload(visit, long_recording):
    page = visit("transcribe")
    page.evaluate(HANG)
    choose(page, long_recording)
    expect(lines(page).first).to_contain_text("young man")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("status")).to_have_text("Cancelled")
    assert "young man" in export(page, "Text")[1]
    select(page, "young")
    page.keyboard.type("old")

    count = lines(page).count()
    page.get_by_role("button", name="Continue").click()
    expect(lines(page).nth(count)).to_be_attached()
    expect(page.get_by_role("progressbar")).to_have_attribute("value", re.compile(r"^0\.\d+"))
    page.get_by_role("button", name="Undo").click()
    expect(lines(page).first).to_contain_text("young man")
    expect(lines(page).nth(count)).to_be_attached()
    page.get_by_role("button", name="Redo").click()

    expect_saved(page)
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Done in")
    text = json.loads(export(page, "JSON")[1])["text"]
    assert (text.count("old man"), text.count("young man"), text.count("himself")) == (1, 5, 6)


def test_files_dropped_on_any_view_queue_and_a_bad_one_is_explained(visit, recording):
    page = visit("chat")
    transfer = page.evaluate_handle("new DataTransfer()")
    add = "(transfer, [name, bytes]) => transfer.items.add(new File([new Uint8Array(bytes)], name))"
    for name, content in [
        ("notes.mp3", b"Not a sound."),
        *((name, recording.read_bytes()) for name in ("a.ogg", "b.ogg")),
    ]:
        transfer.evaluate(add, [name, list(content)])
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})
    expect(page.locator("#editor-problem")).to_contain_text("audio")
    expect(page.get_by_role("status")).to_have_text("Not finished")

    page.get_by_role("button", name="All transcripts").click()
    expect(page.locator("#library li")).to_contain_text(
        [re.compile(r"b\.ogg.*Done"), re.compile(r"a\.ogg.*Done"), "Not finished"]
    )
    page.get_by_role("button", name=re.compile(r"^b\.ogg")).click()
    expect(lines(page)).to_contain_text(["young man"])
    expect(page.locator("#editor-problem")).to_be_hidden()


def test_a_videos_subtitles_follow_the_edits(visit, video):
    page = transcribed(visit, video)
    player = page.locator("video")
    expect(player).to_be_visible()
    page.get_by_role("slider", name="Position").fill("0.2")
    shows = f"([video, text]) => ({CUES})(video).includes(text)"
    page.wait_for_function(shows, arg=[player.element_handle(), "young"])
    select(page, "young")
    page.keyboard.type("<i>")
    page.wait_for_function(shows, arg=[player.element_handle(), "&lt;i&gt;"])

    press(page, "Control+1")
    page.wait_for_function(shows, arg=[player.element_handle(), "Speaker 1: "])
    assert f"\n{player.evaluate(CUES)[:16]}" in export(page, "SRT")[1]
    show_names(page, False)
    page.wait_for_function(f"video => /^he was/i.test(({CUES})(video))", arg=player.element_handle())
