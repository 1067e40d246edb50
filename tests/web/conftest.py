"""Drives the page that the server serves, in the system's Chromium."""

import shutil
import subprocess

import pytest
from harness import PATIENCE, SPEECH
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 1000 * PATIENCE

expect.set_options(timeout=PATIENCE_MS)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """Its microphone says "go forward ten meters" over and over, with pauses."""
    voice = tmp_path_factory.mktemp("web") / "microphone.wav"
    ffmpeg("-f", "s16le", "-ar", 16000, "-i", SPEECH / "goforward.raw", "-af", "apad=pad_dur=1.5", "-ar", 48000, voice)
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={voice}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    chromium = shutil.which("chromium")
    assert chromium, "chromium is missing; scripts/setup test installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser, server):
    """Opens a view in a fresh profile, or in a tab `beside` another page.

    The test fails if the page throws, breaks its content policy or reaches for another origin.
    """
    contexts, faults = [], []

    def open_view(view, url=server.url, permissions=("microphone",), beside=None, **options):
        if not beside:
            contexts.append(browser.new_context(permissions=permissions, **options))
        page = (beside.context if beside else contexts[-1]).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        page.goto(f"{url}/#{view}")
        return page

    yield open_view
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Two sentences from a novel with a pause between them, in a file with an awkward name."""
    first, second = (SPEECH / f"librivox/sense_and_sensibility_01_austen_64kb-{n}.wav" for n in ("0880", "0930"))
    path = tmp_path_factory.mktemp("web") / "Austen <b>é & co.v2.ogg"
    ffmpeg("-i", first, "-i", second, "-filter_complex", "[0]apad=pad_dur=2[a];[a][1]concat=v=0:a=1", "-ac", 2, path)
    return path


@pytest.fixture(scope="session")
def video(recording):
    path = recording.with_name("film.webm")
    ffmpeg("-f", "lavfi", "-i", "color=s=160x90:r=2", "-i", recording, "-t", 8, "-c:a", "copy", path)
    return path


@pytest.fixture(scope="session")
def long_recording(recording):
    path = recording.with_name("long.ogg")
    ffmpeg("-stream_loop", 5, "-i", recording, "-c", "copy", path)
    return path
