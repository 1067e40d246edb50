"""Editing a transcript from the keyboard. The results are read from what the server exports."""

import json
import re

import pytest
from editing import choose, expect_marked, export, exported_times, lines, press, saved_file, segment, select, show_names
from playwright.sync_api import expect

TEXT = ["We met to day, at the icecream stall.", "Was it Jon? I I think so.", "Yes, Jon and jonquils."]
SEGMENTS = [
    segment(1, TEXT[0], speaker=1, doubtful=["stall."]),
    segment(8, TEXT[1], speaker=2, doubtful=["Jon?"]),
    segment(13, TEXT[2], speaker=1, doubtful=["jonquils."]),
]
TURNS = [{"start": 0.5, "end": 5.5, "speaker": 1}, {"start": 7.5, "end": 12, "speaker": 2}]


@pytest.fixture
def page(visit):
    page = visit("transcribe", permissions=("clipboard-read", "clipboard-write"))
    choose(page, saved_file(SEGMENTS, turns=TURNS))
    expect(lines(page)).to_have_text(TEXT)
    return page


def speakers(page):
    return page.locator("#transcript > div").evaluate_all("rows => rows.map((row) => row.dataset.speaker)")


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    press(page, "Control+v")


def test_words_keep_or_share_their_times(page):
    select(page, "met|")
    press(page, *["Backspace"] * 4)
    page.keyboard.type(" spoke")
    select(page, "to| day")
    press(page, "Delete")
    select(page, "ice|cream")
    page.keyboard.type(" ")
    select(page, "stall.|")
    page.keyboard.type(" Hm")
    select(page, "|I I")
    press(page, "Delete", "Delete")
    select(page, "think|")
    page.keyboard.type(" quite")
    expect(lines(page)).to_contain_text(["We spoke today, at the ice cream stall. Hm", "Was it Jon? I think quite so."])

    times = exported_times(page)
    assert (times["We"], times["spoke"], times["today,"], times["at"]) == ((1, 1.5), (1.5, 2), (2, 3), (3, 3.5))
    assert (times["ice"], times["cream"]) == ((4, 4.188), (4.188, 4.5))
    assert (times["stall."], times["Hm"]) == ((4.5, 5), (5, 5.14))  # There is a pause to go into.
    assert (times["think"], times["quite"], times["so."]) == ((10.5, 10.75), (10.75, 11), (11, 11.5))  # There is none.
    assert times["I"] == (10, 10.5)


def open_words(page, words):
    """Opens one paragraph of words, which are given with their starts and ends."""
    text = " ".join(word for word, _, _ in words)
    timed = [{"word": word, "start": start, "end": end} for word, start, end in words]
    choose(page, saved_file([{"start": words[0][1], "end": words[-1][2], "text": f" {text}", "words": timed}]))
    expect(lines(page)).to_have_text([text])


@pytest.mark.parametrize(
    ("old", "new", "start", "end"),
    [
        ("I needed to die", "Neither did I", 1.5, 2.4),  # The first word matches the last by chance.
        ("I needed to die", "die if I may", 1.5, 2.4),
        ("I needed to", "Neither did we", 1.5, 2.05),  # Word for word, the first would get 25 ms.
        ("a", "the whole", 3, 3.56),  # There is a pause to spread into.
        ("I", "Neither of us", 1, 1.9),  # There is none, so the neighbours give way.
    ],
)
def test_a_retyped_phrase_shares_the_time_there_is(page, old, new, start, end):
    phrase = [("I", 1.5, 1.525), ("needed", 1.525, 1.9), ("to", 1.9, 2.05), ("die", 2.05, 2.4)]
    open_words(page, [("There", 1, 1.5), *phrase, ("for", 2.4, 3), ("a", 3, 3.02), ("time.", 5, 5.5)])
    select(page, old)
    page.keyboard.type(new)
    times = exported_times(page)
    assert all(last - first >= 0.04 for word, (first, last) in times.items() if word in new.split())
    words = new.split() if old != "I" else ["There", *new.split(), "needed"]
    assert (times[words[0]][0], times[words[-1]][1]) == (start, end)
    assert (times["for"], times["time."]) == ((2.4, 3), (5, 5.5))


def test_paragraphs_split_and_join_and_every_step_is_undone(page):
    select(page, "day,| at")
    press(page, "Enter")
    page.keyboard.type("Right ")
    select(page, "|Yes")
    press(page, "Backspace")
    edited = ["We met to day,", "Right at the icecream stall.", f"{TEXT[1]} {TEXT[2]}"]
    assert lines(page).all_text_contents() == edited
    assert speakers(page) == ["Speaker 1", "Speaker 1", "Speaker 2"]

    press(page, "Control+a", "Delete")
    expect(lines(page)).to_have_text([""])
    press(page, *["Control+z"] * 4)
    assert lines(page).all_text_contents() == TEXT
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    press(page, "Control+Shift+z", "Control+y", "Control+y")
    assert lines(page).all_text_contents() == edited
    assert exported_times(page)["Yes,"] == (13, 13.5)


def test_a_corrected_text_pasted_over_the_old_keeps_times_and_speakers(page):
    select(page, "|We")
    press(page, "Control+a", "Control+x")
    paste(
        page, "We met today at the <b>gelato</b> shop.\r\n\r\nSo was it John?\tI think so.\r\nYes, John and jonquils!"
    )
    expect(lines(page)).to_have_count(3)
    assert speakers(page) == ["Speaker 1", "Speaker 2", "Speaker 1"]
    times = exported_times(page)
    assert (times["<b>gelato</b>"], times["John?"], times["jonquils!"]) == ((4, 4.5), (9, 9.5), (14.5, 15))
    assert (times["shop."], times["So"]) == ((4.5, 5), (7.86, 8))


def test_typing_over_a_whole_paragraph_leaves_the_next_alone(page):
    lines(page).nth(1).click(click_count=3, position={"x": 90, "y": 45})
    page.keyboard.type("No.")
    expect(lines(page)).to_have_text([TEXT[0], "No.", TEXT[2]])
    assert speakers(page) == ["Speaker 1", "Speaker 2", "Speaker 1"]


def test_an_input_method_writes_in_a_word_and_over_several_paragraphs(page):
    browser = page.context.new_cdp_session(page)

    def compose(draft, result):
        browser.send(
            "Input.imeSetComposition", {"text": draft, "selectionStart": len(draft), "selectionEnd": len(draft)}
        )
        browser.send("Input.insertText", {"text": result})

    select(page, "icecream")
    compose("あい", "アイス")
    compose("や", "屋")
    select(page, "think", until="Jon and")
    compose("'", "é")
    page.keyboard.type("h")
    assert lines(page).all_text_contents() == ["We met to day, at the アイス屋 stall.", "Was it Jon? I I éh jonquils."]
    assert "アイス屋" in export(page, "Text")[1]
    press(page, "Control+z", "Control+z")
    assert lines(page).all_text_contents() == TEXT


def test_doubtful_words_are_visited_corrected_and_accepted(page):
    expect_marked(page, "doubtful", ["stall.", "Jon?", "jonquils."])
    press(page, "Control+j", "Control+j")
    page.keyboard.type("Joan")
    press(page, "Control+k", "Control+e")
    assert page.evaluate("String(getSelection())") == "jonquils"
    expect(lines(page).nth(1)).to_have_text("Was it Joan? I I think so.")
    expect_marked(page, "doubtful", ["jonquils."])
    expect(page.locator("#doubts-count")).to_have_text("1 doubtful")


def test_overlaps_and_an_alignments_mismatches_are_marked_and_kept(page):
    talk = [segment(0, "Not said.") | {"mismatch": "not_said"}, segment(1, "Both talk.")]
    talk[1]["words"][0]["overlapped"] = True
    choose(page, saved_file(talk))
    expect_marked(page, "doubtful", ["Not", "said."])
    expect_marked(page, "overlapped", ["Both"])
    first, second = json.loads(export(page, "JSON")[1])["segments"]
    assert (first["mismatch"], second["words"][0]["overlapped"]) == ("not_said", True)


def test_search_and_replace(page):
    press(page, "Control+f")
    page.keyboard.type("jon")
    expect_marked(page, "match", ["Jon", "Jon", "jon"])
    press(page, "Shift+Enter")
    expect(page.locator("#find-tally")).to_have_text("3 of 3")
    page.get_by_label("Replace with").fill("$& da")
    press(page, "Enter")
    page.get_by_label("Whole words").check()
    page.get_by_label("Replace with").fill("Mr Jon")
    press(page, "Control+Enter")
    expect(page.locator("#find-tally")).to_have_text("2 replaced")
    expect(lines(page)).to_have_text([TEXT[0], "Was it Mr Jon? I I think so.", "Yes, Mr Jon and $& daquils."])
    times = exported_times(page)
    assert (times["Jon?"], times["Jon"], times["and"]) == ((9, 9.5), (13.5, 14), (14, 14.5))

    page.get_by_label("Find", exact=True).fill("(")
    expect(page.locator("#find-tally")).to_have_text("Not found")
    press(page, "Escape", "Control+z", "Control+z")
    expect(lines(page)).to_have_text(TEXT)


@pytest.mark.parametrize("key", ["Enter", "Control+Enter"])
def test_undo_in_the_search_bar_takes_back_the_last_thing_done(page, key):
    press(page, "Control+f")
    page.keyboard.type("icecream")
    page.get_by_label("Replace with").press_sequentially("sorbet")
    press(page, key)
    expect(lines(page).first).to_contain_text("sorbet stall")
    press(page, "Control+z")
    assert lines(page).all_text_contents() == TEXT
    press(page, "Control+Shift+z", "End", "s", "Control+z")
    expect(page.get_by_label("Replace with")).not_to_have_value("sorbets")
    expect(lines(page).first).to_contain_text("sorbet stall")


def test_accepting_a_word_that_is_not_doubtful_leaves_nothing_to_undo(page):
    select(page, "met")
    press(page, "Control+e")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_merge_waits_for_its_button_and_is_undone_in_the_dialog(page):
    press(page, "Control+u", "Tab", "ArrowDown")
    assert speakers(page) == ["Speaker 1", "Speaker 2", "Speaker 1"]
    press(page, "Tab", "Enter")
    assert speakers(page) == ["Speaker 2"] * 3
    press(page, "Control+z")
    assert speakers(page) == ["Speaker 1", "Speaker 2", "Speaker 1"]
    expect(page.locator("#speakers-list li")).to_have_count(2)


def test_words_at_a_paragraphs_edge_join_their_speakers_paragraph(page):
    select(page, "stall.")
    press(page, "Control+2")
    select(page, "Yes,")
    press(page, "Control+2")
    page.keyboard.type("!")  # The caret is after the words that moved.
    expected = ["We met to day, at the icecream", f"stall. {TEXT[1]} Yes,!", "Jon and jonquils."]
    assert lines(page).all_text_contents() == expected
    assert speakers(page) == ["Speaker 1", "Speaker 2", "Speaker 1"]
    segments = json.loads(export(page, "JSON")[1])["segments"]
    assert [(segment["text"].strip(), segment["start"]) for segment in segments] == list(
        zip(expected, [1, 4.5, 13.5], strict=True)
    )


def test_subtitles_without_names_still_keep_speakers_apart(page):
    talk = [segment(0, "One two", speaker=1), segment(1, "three four.", speaker=1), segment(0.6, "Yes", speaker=2)]
    choose(page, saved_file([talk[0] | {"starts_paragraph": True}, talk[2], talk[1]]))
    expect(lines(page)).to_have_count(3)
    assert "Speaker 2: Yes" in export(page, "SRT")[1]
    show_names(page, False)
    for button in ["VTT", "ASS", "TTML", "LRC"]:
        assert "Speaker" not in export(page, button)[1], button
    assert re.findall(r"^[A-Za-z].*", export(page, "SRT")[1], re.M) == ["One two", "Yes", "three four."]
    assert "Speaker 2" in export(page, "Text")[1]


def test_speakers_are_renamed_reassigned_and_merged(page):
    select(page, "th|ink")
    press(page, "Control+u")
    page.keyboard.type("Ada <L>")
    press(page, "Enter")
    page.keyboard.type("-")  # The caret is where it was.
    expect(lines(page).nth(1)).to_contain_text("th-ink")
    assert [turn.get("speaker_name") for turn in json.loads(export(page, "JSON")[1])["turns"]] == [None, "Ada <L>"]

    select(page, "t the ice")
    press(page, "Control+3")
    expect(lines(page)).to_contain_text(["We met to day,", "at the icecream", "stall."])
    assert speakers(page) == ["Speaker 1", "Speaker 3", "Speaker 1", "Ada <L>", "Speaker 1"]

    page.locator("#transcript > div").nth(4).click(position={"x": 90, "y": 18})
    page.get_by_role("button", name="Assign to speaker 2").click()
    press(page, "Control+u")
    page.get_by_label("Merge speaker 1 into").select_option("Speaker 3")
    page.get_by_role("button", name="Merge", exact=True).click()
    press(page, "Escape")
    assert speakers(page) == ["Speaker 3"] * 3 + ["Ada <L>"] * 2
    assert "<v Ada &lt;L&gt;>Yes" in export(page, "VTT")[1]
    assert export(page, "RTTM")[1].split()[1:5] == ["talk", "1", "1.000", "4.000"]  # The turns have other times.


def test_every_format_has_the_edits(page):
    select(page, "icecream")
    page.keyboard.type("sorbet")
    for button in ["Text", "Lines", "JSON", "CSV", "TSV", "HTML", "SRT", "VTT", "ASS", "TTML", "LRC"]:
        content = export(page, button)[1]
        assert "sorbet" in content and "icecream" not in content, button

    press(page, "Control+s")
    page.get_by_label("Line width").fill("0")
    page.get_by_role("button", name="SRT").click()
    expect(page.get_by_role("alert")).to_contain_text("max_line_width")


def test_the_editor_names_its_controls_and_fits_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    for keys in ["Control+f", "Control+u", "Control+s", "F1"]:
        press(page, keys)
        outline = page.locator("body").aria_snapshot()
        assert not re.findall(r"- (?:button|checkbox|combobox|slider|spinbutton|textbox)(?! \")", outline)
        boxes = page.locator("body, .view, .editor, dialog[open]")
        assert boxes.evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)"), keys
        press(page, "Escape")
