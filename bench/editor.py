"""Times the web page's editor on a long transcript in Chromium, and prints a Markdown table.

The transcript has the words of a text at 180 a minute, with four speakers, and one word in 25 is doubtful. An action is
timed from its last event until the next frame is drawn. Run it with the tests' Python, which has Playwright.
"""

import argparse
import itertools
import json
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from measuring import add_common_arguments, describe_processor, keep_to_processors, print_table
from playwright.sync_api import Page, sync_playwright
from servers import HOST, serving

WORD_SECONDS = 1 / 3
SAVED = "#editor-saved[aria-busy=false]"

# A timer that is set in an animation frame fires once that frame has been drawn.
INSTRUMENTS = """
    window.drawn = () =>
        new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
    addEventListener("keydown", ({ timeStamp }) => {
        window.pressedAt = timeStamp;
        window.latency = drawn().then((now) => now - timeStamp);
    }, true);
    new MutationObserver(() => (window.savedAt = performance.now()))
        .observe(document.getElementById("editor-saved"), { attributeFilter: ["aria-busy"] });
"""
FRAME_TIMES = """async (pixels) => {
    const times = [];
    while (times.length < 180) {
        document.getElementById("transcript-scroller").scrollTop += pixels;
        times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, at) => time - times[at]);
}"""


def transcript_of(text: str, seconds: int) -> dict[str, object]:
    rng = random.Random(1)
    spoken = itertools.cycle(word for word in text.split() if any(map(str.isalpha, word)))
    segments, start, speaker = [], 0.0, 1
    while start < seconds:
        words = [
            {
                "word": next(spoken),
                "start": start + at * WORD_SECONDS,
                "end": start + (at + 1) * WORD_SECONDS,
                "probability": 0.3 if rng.random() < 0.04 else 0.9,
            }
            for at in range(rng.randint(5, 25))
        ]
        end = start + len(words) * WORD_SECONDS
        speaker = rng.randint(1, 4) if rng.random() < 0.4 else speaker
        segments.append({"start": start, "end": end, "speaker": speaker, "words": words})
        start = end
    return {"language": "en", "duration": start, "segments": segments}


def until_drawn(page: Page, action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    page.wait_for_function("() => document.querySelector('#transcript p')")
    page.evaluate("drawn()")
    return 1000 * (time.perf_counter() - start)


def press(page: Page, key: str) -> float:
    page.keyboard.press(key)
    latency: float = page.evaluate("latency")
    page.wait_for_selector(SAVED)
    return latency


def saving_time(page: Page, key: str) -> float:
    press(page, key)
    return float(page.evaluate("savedAt - pressedAt"))


def export_time(page: Page) -> float:
    page.keyboard.press("Control+s")
    start = time.perf_counter()
    with page.expect_download():
        page.get_by_role("button", name="SRT").press("Enter")
    return 1000 * (time.perf_counter() - start)


def trials(page: Page, files: list[Path]) -> Iterator[tuple[str, list[float]]]:
    """Yields each action's name with its times in milliseconds."""
    page.evaluate(INSTRUMENTS)
    yield "Opening the JSON", [until_drawn(page, lambda: page.set_input_files("#transcribe-file", files))]
    page.wait_for_selector(SAVED)
    yield "Reloading the page", [until_drawn(page, lambda: (page.reload(), page.evaluate(INSTRUMENTS)))]

    rows = page.locator("#transcript p")
    rows.nth(rows.count() // 2).click()
    yield "A letter", [press(page, key) for key in "the myna sings in the middle of the text"]
    yield "A letter, until it is stored", [saving_time(page, key) for key in " and so on"]
    yield "Enter", [press(page, "Enter") for _ in range(10)]
    yield "Undo", [press(page, "Control+z") for _ in range(10)]
    yield "Next doubtful word", [press(page, "Control+j") for _ in range(10)]
    yield "A frame of scrolling", page.evaluate(FRAME_TIMES, 300)
    press(page, "Control+Enter")
    yield "A frame of playback", page.evaluate(FRAME_TIMES, 0)
    yield "A letter during playback", [press(page, key) for key in "while it plays"]
    press(page, "Escape")

    press(page, "Control+f")
    page.keyboard.press("Backspace")
    yield "A letter of a search", [press(page, key) for key in "the"]
    page.get_by_label("Replace with").fill("this one")
    yield "Replacing every “the”", [press(page, "Control+Enter")]
    yield "The same, until it is stored", [page.evaluate("savedAt - pressedAt")]
    print(page.locator("#editor-facts").inner_text(), page.locator("#find-tally").inner_text(), sep="; ")
    press(page, "Escape")
    yield "Undoing that", [press(page, "Control+z")]
    yield "Exporting SRT", [export_time(page)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser, "how often each action is tried, in a fresh profile")
    parser.add_argument("--text", type=Path, required=True, help="any prose")
    parser.add_argument("--minutes", type=int, default=180)
    arguments = parser.parse_args()
    keep_to_processors(arguments.threads)

    times: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder, serving(arguments.myna, "serve") as port, sync_playwright() as driver:
        saved, sound = Path(folder, "talk.json"), Path(folder, "talk.wav")
        saved.write_text(json.dumps(transcript_of(arguments.text.read_text(), 60 * arguments.minutes)))
        silence = ["-f", "lavfi", "-i", "anullsrc=r=4000:cl=mono", "-t", str(60 * arguments.minutes), "-c:a", "pcm_u8"]
        subprocess.run(["ffmpeg", "-v", "error", *silence, sound], check=True)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(arguments.rounds):
            with browser.new_page() as page:
                page.goto(f"http://{HOST}:{port}")
                for action, milliseconds in trials(page, [saved, sound]):
                    times.setdefault(action, []).extend(milliseconds)

    rows = [[action, f"{median(own):.0f}", f"{max(own):.0f}"] for action, own in times.items()]
    print_table(f"Milliseconds, on {describe_processor()}", ["Action", "Median", "Longest"], rows)


if __name__ == "__main__":
    main()
