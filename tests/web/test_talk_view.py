import json
import re

from playwright.sync_api import expect


def record_events(page):
    """What is sent and what is received, in order."""
    events = []

    def watch(socket):
        socket.on("framesent", lambda text: events.append(json.loads(text)))
        socket.on("framereceived", lambda text: events.append(json.loads(text)))

    page.on("websocket", watch)
    return events


def first(page, events, kind):
    for _ in range(1800):
        if found := [event for event in events if event["type"] == kind]:
            return found[0]
        page.wait_for_timeout(50)
    raise AssertionError(f"no {kind} among {sorted({event['type'] for event in events})}")


def test_a_spoken_turn_is_answered_and_the_reply_can_be_interrupted(visit):
    page = visit("chat")
    page.route("**/v1/audio/voices*", lambda route: None)  # The list is slow to come while its model loads.
    page.get_by_role("link", name="Talk").click()
    events = record_events(page)
    state, mute = page.locator("#talk-state"), page.get_by_label("Mute")
    page.get_by_role("button", name="Start talking").click()
    expect(page.get_by_role("article", name="You").filter(has_text=re.compile("forward", re.I)).first).to_be_visible()
    mute.check()
    expect(state).to_have_text("Speaking")

    # The speaker's clock is held, so that the reply outlasts the wait for the next words.
    page.evaluate("async () => (await import('./audio/player.js')).wakeSpeaker().suspend()")
    expect(page.locator("#delay-stages dd, #delay-total")).to_have_text([re.compile(r"^[\d.]+ m?s$")] * 5)
    mute.uncheck()
    expect(page.locator(".interrupted").first).to_contain_text(re.compile(r"\w"))
    assert (
        first(page, events, "session.updated")["session"]["audio"]["input"]["turn_detection"]["type"] == "semantic_vad"
    )
    asked = first(page, events, "conversation.item.truncate")
    assert first(page, events, "conversation.item.truncated")["item_id"] == asked["item_id"]
    assert not [event for event in events if event["type"] == "error"]

    page.get_by_role("button", name="Stop talking").click()
    expect(state).to_have_text("Ready")


def test_the_player_counts_only_what_was_heard(visit):
    page = visit("talk")
    page.get_by_role("heading", name="Talk").click()
    heard, later, elapsed = page.evaluate("""async () => {
        const { StreamPlayer, wakeSpeaker } = await import("./audio/player.js");
        const [player, speaker] = [new StreamPlayer(), wakeSpeaker()];
        const until = async (time) => { while (speaker.currentTime < time) await new Promise(requestAnimationFrame); };
        await speaker.suspend();
        const began = speaker.currentTime;
        player.play();
        for (let chunk = 0; chunk < 60; ++chunk) player.append(new Int16Array(24000));
        await speaker.resume();
        await until(began + 0.3);
        await speaker.suspend();
        player.pause();
        const [heard, elapsed] = [player.currentTime, speaker.currentTime - began];
        await speaker.resume();
        player.append(new Int16Array(24000));
        await until(speaker.currentTime + 0.1);
        return [heard, player.currentTime, elapsed];
    }""")
    assert elapsed - 0.05 < heard == later < elapsed


def test_a_session_that_the_server_ends_says_why(visit):
    page = visit("chat")

    def serve(socket):
        def fail(_):
            socket.send(json.dumps({"type": "session.updated"}))
            socket.send(json.dumps({"type": "error", "error": {"message": "the GPU is out of memory"}}))
            socket.close()

        socket.on_message(fail)

    page.route_web_socket("**/v1/realtime*", serve)
    page.reload()
    page.get_by_role("link", name="Talk").click()
    page.get_by_role("button", name="Start talking").click()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("#talk-state")).to_have_text("Ready")
    expect(page.get_by_role("alert")).to_contain_text("out of memory")


def test_a_refused_microphone_is_explained(visit):
    page = visit("talk", permissions=[])
    page.get_by_role("button", name="Start talking").click()
    expect(page.get_by_role("alert")).to_contain_text("microphone was refused")
    expect(page.locator("#talk-state")).to_have_text("Ready")


def test_an_insecure_origin_is_explained(visit):
    page = visit("talk")
    page.evaluate("Object.defineProperty(window, 'isSecureContext', {value: false})")
    page.get_by_role("button", name="Start talking").click()
    expect(page.get_by_role("alert")).to_contain_text("HTTPS")
