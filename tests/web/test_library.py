"""Transcripts are kept in the browser, and saved ones open again."""

import json
import re

import pytest
from editing import choose, expect_saved, export, lines, saved_file, segment, select
from playwright.sync_api import expect

TALK = saved_file([segment(1, "One two three.", speaker=1), segment(4, "Four five six.", speaker=2)])
FILL_STORAGE = """() => {
    window.put = IDBObjectStore.prototype.put;
    IDBObjectStore.prototype.put = () => { throw new DOMException("", "QuotaExceededError"); };
}"""


@pytest.fixture
def page(visit):
    page = visit("transcribe")
    choose(page, TALK)
    expect_saved(page)
    return page


def correct(page, old, new):
    select(page, old)
    page.keyboard.insert_text(new)


def listed(page):
    page.get_by_role("button", name="All transcripts").click()
    return page.locator("#library strong")


def test_edits_and_the_recording_survive_a_reload_until_they_are_deleted(page, recording):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose the recording").click()
    chooser.value.set_files(recording)
    correct(page, "two", "2")
    page.keyboard.press("Enter")
    expect_saved(page)
    before = export(page, "JSON")
    page.reload()
    expect(lines(page)).to_have_text(["One 2", "three.", "Four five six."])
    expect(page.get_by_role("slider", name="Position")).to_have_attribute("aria-valuetext", "0:00 of 0:08")
    assert export(page, "JSON") == before

    expect(listed(page)).to_have_text(["talk.json"])
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete talk.json").click()
    expect(page.locator("#library")).to_be_hidden()
    counts = page.evaluate("""async () => {
        const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
        const database = await done(indexedDB.open("myna"));
        const count = (name) => done(database.transaction(name).objectStore(name).count());
        return Promise.all([...database.objectStoreNames].map(count));
    }""")
    assert counts == [0] * 5


def test_an_export_opens_again_with_its_recording_and_so_do_subtitles(page, recording):
    correct(page, "five", "鳥")
    page.keyboard.press("Enter")
    saved, subtitles = export(page, "JSON")[1], export(page, "SRT")[1]
    sound = {"name": "again.ogg", "mimeType": "audio/ogg", "buffer": recording.read_bytes()}
    choose(page, [sound, TALK | {"name": "again.json", "buffer": saved.encode("utf-16")}])
    expect(page.get_by_role("heading", level=2)).to_have_text("again.json")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    expect(lines(page)).to_have_text(["One two three.", "Four 鳥", "six."])
    assert json.loads(export(page, "JSON")[1]) == json.loads(saved)

    choose(
        page, [TALK | {"name": "cues.srt", "buffer": subtitles.encode()}, TALK | {"name": "bad.json", "buffer": b"{"}]
    )
    expect(page.get_by_role("alert")).to_contain_text("“bad.json” cannot be opened")
    expect(page.get_by_role("heading", level=2)).to_have_text("cues.srt")
    expect(page.locator("#transcript")).to_contain_text("Four 鳥")
    expect(listed(page)).to_have_text(["cues.srt", "again.json", "talk.json"])


def test_two_tabs_never_overwrite_each_other(page, visit):
    other = visit("transcribe", beside=page)
    other.get_by_role("button", name=re.compile("^talk.json")).click()
    expect(lines(other)).to_have_count(2)
    correct(other, "One", "Uno")
    expect_saved(other)
    page.evaluate("dispatchEvent(new Event('focus'))")  # A tab catches up when the user comes back to it.
    expect(lines(page).first).to_have_text("Uno two three.")

    correct(page, "two", "dos")
    expect_saved(page)
    correct(other, "three", "tres")
    expect(other.get_by_role("alert")).to_contain_text("another tab")
    expect_saved(other)
    for tab, name, line in [(page, "talk.json", "Uno dos three."), (other, "talk (copy).json", "Uno two tres.")]:
        tab.reload()
        expect(tab.get_by_role("heading", level=2)).to_have_text(name)
        expect(lines(tab).first).to_have_text(line)


def test_a_failure_of_the_storage_is_told_and_made_good_later(page):
    page.evaluate(FILL_STORAGE)
    correct(page, "two", "2")
    expect(page.locator("#editor-problem")).to_contain_text("not saved, because the browser’s storage is full")  # noqa: RUF001
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    assert "One 2 three." in export(page, "Text")[1]

    page.evaluate("() => { IDBObjectStore.prototype.put = put; }")
    correct(page, "five", "5")
    expect_saved(page)
    page.reload()
    expect(lines(page)).to_have_text(["One 2 three.", "Four 5 six."])


def test_the_editor_works_where_the_browser_blocks_all_storage(visit):
    page = visit("transcribe")
    page.add_init_script("""for (const name of ["indexedDB", "sessionStorage"]) {
        Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });
    }""")
    page.reload()
    choose(page, TALK)
    expect(page.locator("#editor-saved")).to_have_text("Not saved")
    assert "Four five six." in export(page, "Text")[1]
