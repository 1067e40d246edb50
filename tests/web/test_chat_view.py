import json
import re

import pytest
from playwright.sync_api import expect

MARKUP = '<b id="x">bold</b> &amp; [link](page.html)'


def say(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    with page.expect_request("**/v1/chat/completions") as sent:
        page.keyboard.press("Enter")
    return sent.value.post_data_json["messages"]


def answer_with(page, *events):
    """For what the small model of the tests cannot be made to say."""
    body = "".join(f": keep-alive\n\ndata: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    page.route("**/v1/chat/completions", lambda route: route.fulfill(body=body, content_type="text/event-stream"))


def add_to_next_request(page, **fields):
    def add(route):
        route.continue_(post_data=json.dumps(route.request.post_data_json | fields))

    page.route("**/v1/chat/completions", add, times=1)


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def test_answers_stream_can_be_stopped_and_stay_in_the_history(visit):
    page = visit("chat")
    answer = page.get_by_role("article", name="Myna").last
    add_to_next_request(page, temperature=0, ignore_eos=True)
    say(page, "Write a very long story about a dragon, in ten chapters.")
    expect(answer.locator(".prose")).to_contain_text(re.compile(r"\w"))
    page.get_by_role("button", name="Stop").click()
    expect(answer).to_contain_text("Stopped")

    assert [message["role"] for message in say(page, "Go on.")] == ["user", "assistant", "user"]
    page.get_by_role("button", name="New chat").click()
    add_to_next_request(page, temperature=0)
    assert len(say(page, "What is the capital of France? Answer in one short sentence.")) == 1
    expect(answer).to_contain_text("Paris")
    expect(page.get_by_role("article")).to_have_count(2)


def test_reasoning_is_folded_and_markup_stays_text(visit):
    page = visit("chat")
    answer_with(page, delta(reasoning_content=f"Hm {MARKUP}"), *(delta(content=character) for character in MARKUP))
    say(page, MARKUP)
    expect(page.locator("#chat-log .user, #chat-log .prose")).to_have_text([MARKUP, MARKUP])
    expect(page.get_by_text(f"Hm {MARKUP}")).to_be_hidden()
    page.get_by_text("Reasoning").click()
    expect(page.get_by_text(f"Hm {MARKUP}")).to_be_visible()


def test_an_error_is_shown_and_the_message_is_not_lost(visit):
    page = visit("chat")
    answer_with(page, {"error": {"message": "out of room"}})
    say(page, "Hello")
    expect(page.get_by_role("alert")).to_have_text("out of room")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Hello")
    expect(page.get_by_role("article")).to_have_count(0)


@pytest.fixture
def render(visit):
    page = visit("chat")
    script = """async text => (await import("./common/markdown.js")).renderMarkdown(text)
        .map(block => block.outerHTML.replace(' dir="auto"', '')).join('')"""
    return lambda text: page.evaluate(script, text)


def test_light_formatting(render):
    cases = {
        "a\r\nb\n\nc": "<p>a\nb</p><p>c</p>",
        "## **A** `*b*` *c*": "<h3><strong>A</strong> <code>*b*</code> <em>c</em></h3>",
        "2*3*4 and 5 * 6 * 7 in snake_case_name": "<p>2*3*4 and 5 * 6 * 7 in snake_case_name</p>",
        "- a\n* b\n\n3. c": '<ul><li>a</li><li>b</li></ul><ol><li value="3">c</li></ol>',
        "```c\n# a<b\n\n```\nd": "<pre># a&lt;b\n\n</pre><p>d</p>",
        "**unfinished\n```\n*a*": "<p>**unfinished</p><pre>*a*\n</pre>",
    }
    assert {text: render(text) for text in cases} == cases
