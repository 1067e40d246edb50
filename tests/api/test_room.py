"""What the microphone hears while a reply plays. The sound sets the clock, so none of this depends on timing."""

import numpy as np
import pytest
from realtime_call import AMIABLE, BYTES_PER_MS, YOUNG_MAN, Call, silence, speech, user_message

STARTED = "input_audio_buffer.speech_started"
STATEMENT = "The weather will stay dry until the evening, and after that you should take an umbrella with you."
QUESTION = "The weather will stay dry until the evening. Shall I tell you about tomorrow?"


@pytest.fixture
def call(client):
    with client.realtime.connect(model="gpt-realtime") as connection:
        call = Call(connection)
        call.update(max_output_tokens=8)
        call.listen()
        yield call


@pytest.fixture
def said(client):
    return lambda text: (
        client.audio.speech.create(model="tts-1", voice="alloy", input=text, response_format="pcm").content
    )


def reply(call, text):
    call.respond(instructions="Read the user text aloud verbatim.", input=[user_message(text)])
    return call.audio()


def mixed(*sounds):
    """Each is its 16-bit samples, its start in milliseconds, and its gain."""
    parts = [gain * np.frombuffer(silence(start) + sound, np.int16) for sound, start, gain in sounds]
    total = np.zeros(max(map(len, parts)))
    for part in parts:
        total[: len(part)] += part
    return total.clip(-32767, 32767).astype(np.int16).tobytes()


def starts_a_turn(call, sound):
    call.say(sound + silence(1500), packet=1 << 20)
    call.catch_up()
    return bool(call.all(STARTED))


@pytest.mark.parametrize(
    ("settings", "is_fooled"),
    [
        ({}, False),
        ({"echo_cancellation": False}, False),
        ({"echo_cancellation": False, "turn_detection": {"interrupt_on": "sound"}}, True),
    ],
)
def test_the_echo_of_a_reply_starts_no_turn(call, settings, is_fooled):
    call.listen(**settings)
    assert starts_a_turn(call, mixed((reply(call, STATEMENT), 120, 0.5))) == is_fooled


def test_words_over_the_echo_interrupt_and_are_heard_without_it(call):
    played = reply(call, STATEMENT)[: 3000 * BYTES_PER_MS]
    call.say(mixed((played, 200, 0.2), (speech(YOUNG_MAN), 2000, 2)) + silence(1000), packet=1 << 20)
    text = call.transcript()
    assert "young man" in text and "weather" not in text and "evening" not in text


@pytest.mark.parametrize(
    ("words", "interrupts"), [("Stop!", True), ("Wait.", True), ("Yeah.", False), ("Okay.", False)]
)
def test_only_words_that_mean_to_interrupt_a_reply_that_is_still_playing(call, said, words, interrupts):
    sound = said(words)
    reply(call, STATEMENT)
    assert starts_a_turn(call, silence(2500) + sound) == interrupts


def test_any_sound_interrupts_if_that_is_asked_for(call, said):
    call.listen(turn_detection={"interrupt_on": "sound"})
    sound = said("Yeah.")
    reply(call, STATEMENT)
    assert starts_a_turn(call, silence(2500) + sound)


def test_yeah_answers_a_question_even_before_its_end(call, said):
    sound = said("Yeah.")
    length = len(reply(call, QUESTION)) // BYTES_PER_MS
    assert starts_a_turn(call, silence(length - 700) + sound)
    while len(call.all("response.created")) < 2:
        call.next()


def test_a_truncated_reply_is_over(call, said):
    sound = said("Yeah.")
    reply(call, STATEMENT)
    item = call.all("response.output_audio.delta")[0]["item_id"]
    call.send("conversation.item.truncate", item_id=item, content_index=0, audio_end_ms=0)
    assert starts_a_turn(call, silence(1000) + sound)


def test_eagerness_sets_the_wait_after_a_finished_sentence(call):
    ends = []
    for eagerness in ("high", "low"):
        call.events.clear()
        call.listen(turn_detection={"type": "semantic_vad", "eagerness": eagerness, "create_response": False})
        call.say(speech(AMIABLE) + silence(9000), packet=1 << 20)
        call.catch_up()
        ends.append(
            call.all("input_audio_buffer.speech_stopped")[-1]["audio_end_ms"] - call.all(STARTED)[0]["audio_start_ms"]
        )
    assert ends[1] > ends[0] + 200


@pytest.mark.parametrize(
    ("words", "is_finished"), [("Please tell me how to get", False), ("Please tell me how to get there.", True)]
)
def test_the_language_model_knows_where_a_sentence_cannot_end(call, said, words, is_finished):
    call.listen(turn_detection={"type": "semantic_vad", "create_response": False})
    call.say(said(words) + silence(800), packet=1 << 20)
    call.catch_up()
    assert bool(call.all("input_audio_buffer.speech_stopped")) == is_finished
