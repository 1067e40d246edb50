import re

from playwright.sync_api import expect


def choose(page, file):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=re.compile("Choose a")).press("Enter")
    chooser.value.set_files(file)


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return started.value.suggested_filename, started.value.path().read_text()


def test_the_transcript_follows_the_audio(visit, recording):
    page = visit("transcribe")
    choose(page, recording)
    expect(page.get_by_role("status")).to_contain_text("words in")
    expect(page.get_by_role("heading", level=2)).to_have_text(recording.name)
    expect(page.locator("#transcript p")).to_contain_text(["young man", "made"])

    bars = re.findall(r"v([\d.e-]+)", page.locator("#transcribe-deck path[d^=M][d*=v]").last.get_attribute("d"))
    heights = [float(bar) for bar in bars]
    assert max(heights[: len(heights) // 3]) > 30
    assert heights[len(heights) // 2] < 1  # The pause.

    marked = page.locator("#transcript [aria-current]")
    position = page.get_by_role("slider", name="Position")
    page.get_by_text("young", exact=True).click()
    expect(marked).to_have_text("young")
    expect(position).to_have_attribute("aria-valuetext", "0:02 of 0:08")

    position.press("ArrowRight")
    expect(position).to_have_attribute("aria-valuetext", "0:07 of 0:08")
    page.get_by_role("button", name="Play").click()
    expect(marked).to_contain_text("himself")

    expect(page.get_by_role("button", name="Play")).to_be_visible()
    position.click(position={"x": position.bounding_box()["width"] * 0.55, "y": 20})
    expect(marked).to_contain_text("man")


def test_exports_are_the_servers_own_with_no_second_request(visit, client, recording):
    page = visit("transcribe")
    uploads = []
    page.on("request", lambda request: request.method == "POST" and uploads.append(request.url))
    choose(page, recording)

    for button, extension in [("SRT", "srt"), ("VTT", "vtt")]:
        expected = client.audio.transcriptions.create(model="whisper-1", file=recording, response_format=extension)
        assert download(page, button) == (f"Austen _b_é & co.v2.{extension}", expected)
    assert download(page, "Text")[1].split() == " ".join(page.locator("#transcript p").all_inner_texts()).split()
    assert len(uploads) == 1

    page.get_by_label("Write in").select_option("English")
    with page.expect_response("**/v1/audio/translations") as redone:
        page.get_by_role("button", name="Redo").click()
    assert redone.value.ok
    expect(page.locator("#transcript p")).to_contain_text(["young man"])


def test_a_long_recording_shows_progress_and_can_be_cancelled(visit, long_recording):
    page = visit("transcribe")
    choose(page, long_recording)
    expect(page.locator("#transcript")).to_contain_text("young man")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", re.compile(r"^0\.\d+"))
    page.get_by_role("button", name="Cancel").click()

    expect(page.get_by_role("status")).to_have_text("Cancelled")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert "young man" in download(page, "Text")[1]


def test_a_file_dropped_on_any_view_is_taken_and_a_bad_one_explained(visit, recording):
    page = visit("chat")
    transfer = page.evaluate_handle("new DataTransfer()")
    transfer.evaluate("transfer => transfer.items.add(new File(['Not a sound.'], 'notes.mp3'))")
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})
    expect(page.get_by_role("alert")).to_contain_text("audio")
    expect(page.get_by_role("status")).to_have_text("Not finished")

    choose(page, recording)
    expect(page.locator("#transcript")).to_contain_text("young man")
    expect(page.get_by_role("alert")).to_be_hidden()
