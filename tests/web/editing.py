"""What the tests of the Transcribe view do in it, as a user would."""

import json
import re

from playwright.sync_api import expect

SELECT = """([paragraph, from, lastParagraph, to]) => {
    const root = document.getElementById("transcript");
    const textOf = (at) => root.children[at].firstChild.firstChild;
    root.focus();
    getSelection().setBaseAndExtent(textOf(paragraph), from, textOf(lastParagraph), to);
}"""
MARKED = """name => [...CSS.highlights.get(name) ?? []].map(
    (range) => range.startContainer.data.slice(range.startOffset, range.endOffset))"""


def segment(start, text, speaker=None, doubtful=()):
    """Each of its words takes half a second, and they follow one another without a pause."""
    words = [
        {
            "word": word,
            "start": start + at / 2,
            "end": start + (at + 1) / 2,
            "probability": 0.2 if word in doubtful else 0.9,
        }
        for at, word in enumerate(text.split())
    ]
    return {"start": start, "end": words[-1]["end"], "text": f" {text}", "speaker": speaker, "words": words}


def saved_file(segments, name="talk.json", **more):
    content = {"language": "english", "duration": segments[-1]["end"] + 2, "segments": segments} | more
    return {"name": name, "mimeType": "application/json", "buffer": json.dumps(content).encode()}


def choose(page, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=re.compile("Choose files|Add files")).press("Enter")
    chooser.value.set_files(files)


def lines(page):
    return page.locator("#transcript p")


def select(page, text, until=None):
    """Selects a text where it first occurs, or from there to the end of another. A "|" in it puts the caret there."""
    shown = lines(page).all_text_contents()

    def span_of(wanted):
        paragraph = next(at for at, line in enumerate(shown) if wanted in line)
        return paragraph, shown[paragraph].index(wanted), shown[paragraph].index(wanted) + len(wanted)

    first, start, end = span_of(text.replace("|", ""))
    if "|" in text:
        start = end = start + text.index("|")
    last, _, end = span_of(until) if until else (first, start, end)
    page.evaluate(SELECT, [first, start, last, end])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def export(page, button):
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.get_by_role("dialog").get_by_role("button", name=re.compile(f"^{button} ")).click()
    return started.value.suggested_filename, started.value.path().read_text()


def show_names(page, are_shown):
    press(page, "Control+s")
    page.get_by_label("names in subtitles").set_checked(are_shown)
    press(page, "Escape")


def exported_times(page):
    """Each word's start and end, by its text."""
    segments = json.loads(export(page, "JSON")[1])["segments"]
    return {word["word"]: (word["start"], word["end"]) for segment in segments for word in segment["words"]}


def expect_marked(page, name, texts):
    page.wait_for_function(f"([name, texts]) => String(({MARKED})(name)) === String(texts)", arg=[name, texts])


def expect_saved(page):
    expect(page.locator("#editor-saved[aria-busy=false]")).to_have_text("Saved")
