"""What the views share."""

import re
from pathlib import Path

from harness import PATIENCE
from playwright.sync_api import expect

WEB = Path(__file__).parents[2] / "web"
VIEWS = ["Transcribe", "Speak", "Chat", "Talk"]


def test_every_file_is_built_in_and_sent_with_a_strict_policy(server):
    for file in WEB.rglob("*.*"):
        reply = server.request("GET", f"/{file.relative_to(WEB)}")
        assert reply.body == file.read_bytes()
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


def test_each_view_is_reached_by_keyboard_names_its_controls_and_fits_a_phone(visit):
    page = visit("", viewport={"width": 320, "height": 640})
    for view in VIEWS:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        expect(page.get_by_role("combobox", name="Model")).not_to_be_empty()
        outline = page.locator("body").aria_snapshot()
        assert not re.findall(r"- (?:button|checkbox|combobox|link|slider|textbox)(?! \")", outline)
        assert page.locator("body, .view").evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")


def test_a_key_is_asked_for_once_and_a_vanished_server_is_reported(visit, start_server):
    locked = start_server("--api-key", "open-sesame")
    page = visit("talk", url=locked.url)
    key = page.get_by_label("API key", exact=True)
    key.fill("wrong")
    key.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("refused that key")
    key.fill(" open-sesame ")
    key.press("Enter")
    expect(page.locator("#talk-model")).to_contain_text("SmolLM2")

    page.reload()
    expect(page.locator("#talk-voice")).not_to_be_empty()
    page.get_by_label("Mute").check()
    page.get_by_role("button", name="Start talking").click()
    expect(page.locator("#talk-state")).to_have_text("Listening")

    locked.process.terminate()
    expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
    page.get_by_role("link", name="Speak").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    locked.process.wait(PATIENCE)  # The fixture's signal would be a second one, which kills.
