import contextlib
import json
import random
import re

import pytest
from harness import wav
from realtime_call import AMIABLE, BYTES_PER_MS, DASHWOOD, YOUNG_MAN, Call, recording, silence, speech, user_message

WORDS_DELTA = "conversation.item.input_audio_transcription.delta"
STORY = "Once upon a time there was a fox. " * 8
WEATHER = {
    "type": "function",
    "name": "weather",
    "description": "The weather in a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"enum": ["Paris", "Rome"]}},
        "required": ["city"],
        "additionalProperties": False,
    },
}


@pytest.fixture
def connect(client):
    with contextlib.ExitStack() as stack:
        yield lambda **options: Call(stack.enter_context(client.realtime.connect(**options)))


@pytest.fixture
def call(connect):
    call = connect(model="gpt-realtime")
    call.update(max_output_tokens=12)
    return call


@pytest.fixture
def dictation(connect):
    call = connect(extra_query={"intent": "transcription"})
    call.listen()
    return call


def words(text):
    return re.findall(r"[a-z]+", text.lower())


def start_long_reply(call, count=1000, **response):
    """The grammar of its only call cannot end before this many numbers, whatever the model would like to say."""
    numbers = {"type": "array", "items": {"enum": [1, 2]}, "minItems": count, "maxItems": count}
    parameters = {"type": "object", "properties": {"numbers": numbers}, "required": ["numbers"]}
    parameters["additionalProperties"] = False
    tool = {"type": "function", "name": "count", "parameters": parameters}
    call.send(
        "response.create", response={"tools": [tool], "tool_choice": "required", "max_output_tokens": 4096, **response}
    )
    return call.until("response.created")["response"]["id"]


def spoken_story(call):
    """A reply of some seconds. A small model that is free to stop may stop early."""
    call.add(user_message(f"Repeat this story word for word: {STORY}"))
    for _ in range(10):
        call.events.clear()
        reply = call.respond(max_output_tokens=24)
        if len(call.audio()) > 3000 * BYTES_PER_MS:
            return reply["output"][0]
        call.send("conversation.item.delete", item_id=reply["output"][0]["id"])
        call.until("conversation.item.deleted")
    pytest.fail("the model gave no reply of three seconds")


def test_a_spoken_turn_has_the_protocols_events_in_order(call):
    call.listen()
    call.events.clear()
    call.say(silence(1000) + speech(YOUNG_MAN) + silence(1000))
    response = call.until("response.done")["response"]

    assert [event["type"] for event in call.events if not event["type"].endswith(".delta")] == [
        "input_audio_buffer.speech_started",
        "input_audio_buffer.speech_stopped",
        "input_audio_buffer.committed",
        "conversation.item.added",
        "conversation.item.done",
        "conversation.item.input_audio_transcription.completed",
        "response.created",
        "response.output_item.added",
        "conversation.item.added",
        "response.content_part.added",
        "response.output_audio.done",
        "response.output_audio_transcript.done",
        "response.content_part.done",
        "response.output_item.done",
        "conversation.item.done",
        "response.done",
    ]
    assert len({event["event_id"] for event in call.events}) == len(call.events)
    started, (stopped,) = call.events[0], call.all("input_audio_buffer.speech_stopped")
    assert started["audio_start_ms"] == pytest.approx(950, abs=150)
    assert stopped["audio_end_ms"] == pytest.approx(4400, abs=200)
    assert started["item_id"] == stopped["item_id"] == call.all("conversation.item.added")[1]["previous_item_id"]
    assert "young man" in call.retrieve(started["item_id"])["content"][0]["transcript"]

    assert response["output"][0]["content"][0]["transcript"] == call.joined("response.output_audio_transcript.delta")
    usage, timings = response["usage"], response["timings"]
    assert usage["total_tokens"] == usage["input_tokens"] + usage["output_tokens"]
    assert timings == call.all("response.output_audio.delta")[0]["timings"]
    assert timings["silence_ms"] == 512
    assert timings.pop("total_ms") == pytest.approx(sum(timings.values()), abs=3)


def test_the_audio_says_what_its_transcript_does(call, client):
    said = words(spoken_story(call)["content"][0]["transcript"])
    file = wav(call.audio(), 24000)
    heard = words(client.audio.transcriptions.create(model="whisper-1", file=file, language="en").text)
    assert sum(word in heard for word in said) >= 0.6 * len(said)


def test_a_pause_within_a_turn_leaves_no_trace(call):
    call.listen(turn_detection={"type": "server_vad", "silence_duration_ms": 2000})
    call.say(speech(YOUNG_MAN) + silence(600))
    while "man" not in call.joined(WORDS_DELTA):  # The pause is transcribed, and so the reply begun.
        call.until(WORDS_DELTA)
    call.say(speech(AMIABLE) + silence(2200))
    text = call.transcript()
    reply = call.until("response.done")["response"]
    assert "young man" in text and "he might even" in text
    assert len(call.all("response.created")) == len(call.all("input_audio_buffer.committed")) == 1

    turn = call.all("input_audio_buffer.committed")[0]["item_id"]
    again = call.respond(input=[{"type": "item_reference", "id": turn}], output_modalities=["text"])
    assert again["usage"]["input_tokens"] == reply["usage"]["input_tokens"]


def test_speech_interrupts_a_response_but_not_an_aside(call):
    aside = start_long_reply(call, conversation="none")
    main = start_long_reply(call)
    assert call.refusal("response.create")["code"] == "conversation_already_has_active_response"
    call.say(speech(YOUNG_MAN)[: 1000 * BYTES_PER_MS])
    call.until("input_audio_buffer.speech_started")
    ended = call.until("response.done")["response"]
    assert (ended["id"], ended["status"], ended["status_details"]["reason"]) == (main, "cancelled", "turn_detected")

    error = call.refusal("response.cancel")
    assert error["code"] == "response_cancel_not_active" and error["message"].startswith("Cancellation failed")
    call.send("response.cancel", response_id=aside)
    ended = call.until("response.done")["response"]
    assert (ended["id"], ended["status_details"]["reason"]) == (aside, "client_cancelled")


def test_a_turn_that_may_not_interrupt_is_answered_afterwards(call):
    call.listen(turn_detection={"type": "server_vad", "interrupt_response": False})
    start_long_reply(call)
    call.say(speech(YOUNG_MAN) + silence(700))
    call.transcript()
    assert not call.all("response.done")
    call.send("response.cancel")
    call.until("response.done")
    assert call.until("response.done")["response"]["output"][0]["role"] == "assistant"


def test_what_comes_during_a_response_is_placed_after_its_output(call):
    call.add(user_message("Count.", id="early"))
    start_long_reply(call, count=20, parallel_tool_calls=False)
    call.send("conversation.item.create", item=user_message("Stop.", id="late"))
    while not (call.all("response.done") and len(call.all("conversation.item.done")) == 3):
        call.next()
    places = {event["item"]["type"]: event["previous_item_id"] for event in call.all("conversation.item.done")}
    assert places["function_call"] == "early"
    assert call.add(user_message("Thanks."))["previous_item_id"] == "late"


def test_a_call_that_is_cut_short_is_not_spoken(call):
    start_long_reply(call, max_output_tokens=20)
    response = call.until("response.done")["response"]
    assert (response["status"], response["output"], call.audio()) == ("incomplete", [], b"")


def test_truncation_takes_unheard_words_out_of_the_prompt(call):
    item = spoken_story(call)
    whole, length = item["content"][0]["transcript"], len(call.audio()) // BYTES_PER_MS
    probe = {"conversation": "none", "output_modalities": ["text"], "max_output_tokens": 1}
    before = call.respond(**probe)["usage"]["input_tokens"]
    where = {"item_id": item["id"], "content_index": 0}
    assert "fewer than" in call.refusal("conversation.item.truncate", **where, audio_end_ms=length + 50)["message"]
    call.send("conversation.item.truncate", **where, audio_end_ms=length)
    call.send("conversation.item.truncate", **where, audio_end_ms=length // 2)
    kept = call.retrieve(item["id"])["content"][0]["transcript"]
    assert len(call.all("conversation.item.truncated")) == 2
    assert whole.startswith(kept) and 0.15 * len(whole) < len(kept) < 0.75 * len(whole)
    assert call.respond(**probe)["usage"]["input_tokens"] < before


def test_a_reply_can_be_stopped_in_mid_speech(call):
    call.update(audio={"output": {"speed": 0.25}}, max_output_tokens=100)
    call.add(user_message(f"Repeat this story word for word: {STORY}"))
    for _ in range(10):  # A very short reply may be over first.
        call.events.clear()
        call.send("response.create")
        item = call.until("response.output_audio.delta")["item_id"]
        call.send("conversation.item.truncate", item_id=item, content_index=0, audio_end_ms=0)  # It cancels, too.
        response = call.until("response.done")["response"]
        call.until("conversation.item.truncated")
        if response["status"] == "cancelled":
            break
    assert (response["status"], response["output"][0]["status"]) == ("cancelled", "incomplete")
    (ending,) = call.all("response.output_audio_transcript.done")
    assert call.joined("response.output_audio_transcript.delta").startswith(ending["transcript"])
    assert call.retrieve(item)["content"][0]["transcript"] == ""
    assert call.events[-3]["type"] == "response.done"  # No audio follows it.


def test_manual_commits(call):
    call.listen(turn_detection=None)
    call.say(speech(AMIABLE))
    call.send("input_audio_buffer.clear")
    call.until("input_audio_buffer.cleared")
    call.say(silence(60))
    assert call.refusal("input_audio_buffer.commit")["code"] == "input_audio_buffer_commit_empty"
    call.say(speech(YOUNG_MAN) + silence(1000))
    call.send("input_audio_buffer.commit")
    call.send("response.create", response={"output_modalities": ["text"]})  # It has to wait for the transcript.
    text = call.transcript()
    response = call.until("response.done")["response"]
    assert "young man" in text and "might" not in text
    assert response["output"][0]["content"] == [
        {"type": "output_text", "text": call.joined("response.output_text.delta")}
    ]
    assert not call.audio() and not call.all("input_audio_buffer.speech_started")

    call.say(silence(100))
    call.send("input_audio_buffer.commit")
    assert call.transcript() == ""


def test_a_recording_can_be_an_item(call):
    call.listen()
    call.add(recording(speech(YOUNG_MAN)))
    assert "young man" in call.transcript()


@pytest.mark.parametrize(("name", "encoding", "quiet"), [("pcmu", "mulaw", b"\xff"), ("pcma", "alaw", b"\xd5")])
def test_telephone_audio(call, name, encoding, quiet):
    call.listen(format={"type": f"audio/{name}"})
    call.update(audio={"output": {"format": {"type": f"audio/{name}"}}})
    call.say(speech(YOUNG_MAN, encoding) + quiet * 8000)
    assert "young man" in call.transcript()
    item = call.until("response.done")["response"]["output"][0]
    length = len(call.audio()) // 8
    error = call.refusal("conversation.item.truncate", item_id=item["id"], content_index=0, audio_end_ms=length + 5)
    assert int(re.search(r"has (\d+) ms", error["message"])[1]) == pytest.approx(length, abs=1)


def test_a_tool_call_and_its_result(call):
    call.update(tools=[WEATHER], parallel_tool_calls=False)
    call.add(user_message("What is the weather in Paris?"))
    response = call.respond(tool_choice={"type": "function", "name": "weather"}, max_output_tokens=200)
    (item,) = response["output"]
    (done,) = call.all("response.function_call_arguments.done")
    assert (done["call_id"], done["name"], done["arguments"]) == (item["call_id"], "weather", item["arguments"])
    assert json.loads(item["arguments"])["city"] in ("Paris", "Rome")
    assert call.joined("response.function_call_arguments.delta") == item["arguments"]
    announced = call.all("conversation.item.added")[-1]
    assert announced["item"]["call_id"] == item["call_id"] and call.events.index(announced) < call.events.index(done)
    assert not call.audio()

    call.add({"type": "function_call_output", "call_id": item["call_id"], "output": "sunny"})
    assert call.respond(tool_choice="none", output_modalities=["text"])["output"][0]["type"] == "message"


def test_items_keep_their_ids_and_places(call):
    assert call.add(user_message("b", id="b"))["previous_item_id"] is None
    assert call.add(user_message("d", id="d"))["previous_item_id"] == "b"
    assert call.add(user_message("a", id="a"), previous_item_id="root")["previous_item_id"] is None
    assert call.add(user_message("c", id="c"), previous_item_id="b")["previous_item_id"] == "b"
    call.send("conversation.item.delete", item_id="d")
    assert call.until("conversation.item.deleted")["item_id"] == "d"
    assert call.add(user_message("e"))["previous_item_id"] == "c"
    assert call.refusal("conversation.item.retrieve", item_id="d")["code"] == "item_retrieve_invalid_item_id"
    assert "already" in call.refusal("conversation.item.create", item=user_message("a", id="a"))["message"]
    assert (
        "speech" in call.refusal("conversation.item.truncate", item_id="a", content_index=0, audio_end_ms=0)["message"]
    )


def test_an_aside_echoes_its_metadata_and_stays_out_of_the_conversation(call):
    call.add(user_message("Hello.", id="hello"))
    metadata = {"client_event_id": "response_create_1"}
    response = call.respond(conversation="none", metadata=metadata, output_modalities=["text"], input=[])
    assert call.all("response.created")[0]["response"]["metadata"] == response["metadata"] == metadata
    assert response["output"] and response["conversation_id"] is None
    assert call.add(user_message("Again."))["previous_item_id"] == "hello"


def test_old_turns_are_forgotten_many_at_a_time_and_the_rest_stays_cached(call):
    truncation = {"type": "retention_ratio", "retention_ratio": 0.5, "token_limits": {"post_instructions": 200}}
    call.update(truncation=truncation, output_modalities=["text"], max_output_tokens=2)
    usages = []
    for turn in range(14):
        call.add(user_message(f"This is message number {turn}, and here is a little more text."))
        usages.append(call.respond()["usage"])
    lengths = [usage["input_tokens"] for usage in usages]
    grown = [turn for turn in range(1, 14) if lengths[turn] > lengths[turn - 1]]
    assert max(lengths) < lengths[0] + 200 and 10 <= len(grown) < 13
    assert all(usages[turn]["input_token_details"]["cached_tokens"] >= lengths[turn - 1] - 2 for turn in grown)

    call.add(user_message("word " * 300, id="long"))
    failed = call.respond()
    assert failed["status"] == "failed" and "tokens" in failed["status_details"]["error"]["message"]


def test_what_an_aside_forgets_the_conversation_keeps(start_server):
    with start_server("--context", 350).client().realtime.connect(model="default") as connection:
        call = Call(connection)
        call.update(output_modalities=["text"], max_output_tokens=1)
        for turn in range(8):
            call.add(user_message(f"This is message number {turn}, and here is a little more text."))
        whole = call.respond(conversation="none")["usage"]["input_tokens"]
        assert call.respond(conversation="none", instructions="word " * 250)["usage"]["input_tokens"] < whole + 200
        assert call.respond()["usage"]["input_tokens"] == whole


@pytest.mark.parametrize("language", ["auto", "en-GB", ""])
def test_a_language_is_named_as_for_an_upload(dictation, language):
    dictation.listen(transcription={"language": language})
    dictation.add(recording(speech(YOUNG_MAN)))
    assert "young man" in dictation.transcript()


def test_a_full_history_drops_its_oldest_items(dictation):
    for index in range(5):
        dictation.add(user_message("a" * 250_000, id=f"item{index}"))
    assert dictation.until("conversation.item.deleted")["item_id"] == "item0"


def test_a_long_silence_counts_as_a_turn_if_asked(call):
    call.update(output_modalities=["text"])
    call.listen(turn_detection={"type": "server_vad", "idle_timeout_ms": 5000})
    call.respond()
    call.say(silence(4900))
    call.catch_up()
    assert not call.all("input_audio_buffer.timeout_triggered")
    call.say(silence(200))
    assert call.until("input_audio_buffer.timeout_triggered")["audio_end_ms"] == pytest.approx(5050, abs=50)
    assert call.until("response.done")["response"]["output"]


def test_a_transcription_session_reports_turns_and_never_responds(dictation):
    assert dictation.session["type"] == "transcription"
    dictation.say(speech(YOUNG_MAN) + silence(1000) + speech(AMIABLE) + silence(1000))
    assert "young man" in dictation.transcript()
    assert "he might even" in dictation.transcript()
    assert "transcription session" in dictation.refusal("response.create")["message"]
    assert not dictation.all("response.created")


def test_words_come_while_the_user_still_speaks(dictation):
    sound = speech(DASHWOOD)
    for start in range(0, 6000 * BYTES_PER_MS, 1000 * BYTES_PER_MS):
        dictation.say(sound[start : start + 1000 * BYTES_PER_MS])
        dictation.add(recording(speech(AMIABLE)))  # Waiting for its text gives the guess time, on any machine.
        dictation.transcript()
    turn = dictation.all("input_audio_buffer.speech_started")[0]["item_id"]
    heard = words("".join(event["delta"] for event in dictation.all(WORDS_DELTA) if event["item_id"] == turn))
    assert heard.count("john") == heard.count("leisure") == 1
    assert not dictation.all("input_audio_buffer.speech_stopped")


def test_clearing_drops_half_a_sample_too(dictation):
    dictation.listen(turn_detection=None)
    dictation.say(bytes(4801))
    dictation.send("input_audio_buffer.clear")
    dictation.say(speech(YOUNG_MAN))
    dictation.send("input_audio_buffer.commit")
    assert "young man" in dictation.transcript()


def test_a_long_turn_loses_no_words(dictation):
    dictation.listen(turn_detection=None)
    dictation.say((speech(YOUNG_MAN) + speech(DASHWOOD)) * 3 + silence(30_000) + speech(AMIABLE), packet=1 << 20)
    dictation.send("input_audio_buffer.commit")
    text = dictation.transcript()
    assert (text.count("young man"), text.count("john"), text.count("he might even")) == (3, 3, 1)


def test_semantic_turns_wait_for_an_unfinished_sentence(dictation, client):
    dictation.listen(turn_detection={"type": "semantic_vad", "eagerness": "high"})
    unfinished = client.audio.speech.create(
        model="tts-1", voice="alloy", input="I stayed at home because", response_format="pcm"
    ).content
    for sound, expected in [(speech(YOUNG_MAN), 200), (unfinished, 2000)]:
        dictation.events.clear()
        dictation.say(sound + silence(2500))
        text = dictation.transcript()
        (started,), (stopped,) = (dictation.all(f"input_audio_buffer.speech_{edge}") for edge in ("started", "stopped"))
        wait = stopped["audio_end_ms"] - started["audio_start_ms"] - len(sound) / BYTES_PER_MS
        assert wait == pytest.approx(expected, abs=500), text


def test_an_update_changes_only_its_fields_and_passes_over_unknown_ones(call):
    call.update(instructions="Be brief.", tracing="auto", audio={"output": {"voice": {"id": "alloy"}, "speed": 1.5}})
    call.listen(noise_reduction={"type": "near_field"}, turn_detection={"type": "server_vad", "threshold": 0.7})
    session = call.session
    assert (session["instructions"], session["max_output_tokens"]) == ("Be brief.", 12)
    assert session["audio"]["output"] == {
        "format": {"type": "audio/pcm", "rate": 24000},
        "voice": "alloy",
        "speed": 1.5,
    }
    assert session["audio"]["input"]["turn_detection"]["silence_duration_ms"] == 500


def test_an_update_keeps_the_type_of_turn_detection_unless_it_names_one(call):
    call.listen(turn_detection={"type": "semantic_vad", "create_response": False})
    call.listen(turn_detection={"eagerness": "low"})
    detection = call.session["audio"]["input"]["turn_detection"]
    assert (detection["type"], detection["eagerness"], detection["create_response"]) == ("semantic_vad", "low", False)


def test_bad_events_get_an_error_and_change_nothing(call):
    before = call.session
    for session, cause in [
        (3, "session"),
        ({"output_modalities": ["text", "audio"]}, "output_modalities"),
        ({"audio": {"input": {"format": {"type": "audio/pcm", "rate": 16000}}}}, "24000"),
        ({"audio": {"input": {"turn_detection": {"threshold": "high"}}}}, "turn_detection.threshold"),
        ({"audio": {"input": {"turn_detection": {"interrupt_on": "never"}}}}, "turn_detection.interrupt_on"),
        ({"audio": {"input": {"turn_detection": {"type": "semantic_vad", "eagerness": "keen"}}}}, "medium"),
        ({"audio": {"input": {"echo_cancellation": "no"}}}, "input.echo_cancellation"),
        ({"audio": {"input": {"transcription": {"language": "klingon"}}}}, "klingon"),
        ({"audio": {"input": {"transcription": {"model": "/etc/absent"}}}}, "absent"),
        ({"audio": {"output": {"voice": "nobody"}}, "instructions": "Lost."}, "nobody"),
        ({"tools": [{"type": "mcp"}]}, "tools[0].type"),
        ({"instructions": "a" * 300_000}, "at most"),
    ]:
        assert cause in call.refusal("session.update", session=session)["message"]
    picture = {"type": "message", "role": "user", "content": [{"type": "input_image"}]}
    for event_type, fields, cause in [
        ("response.audio.make", {}, "client event"),
        ("input_audio_buffer.append", {"audio": "!!"}, "base64"),
        ("input_audio_buffer.append", {}, "audio"),
        ("conversation.item.create", {"item": picture}, "input_image"),
        ("conversation.item.create", {"item": {"type": "function_call", "name": "f", "arguments": "["}}, "JSON object"),
        ("conversation.item.create", {"item": user_message("a"), "previous_item_id": "absent"}, "absent"),
        ("response.create", {"response": {"input": [{"type": "item_reference", "id": "absent"}]}}, "absent"),
    ]:
        assert cause in call.refusal(event_type, **fields)["message"]
    call.connection._connection.send("not JSON")  # The client has no public way to send it.
    assert call.until("error")["error"]["type"] == "invalid_request_error"
    call.catch_up()
    assert call.session == before


def random_event(chooser, ids):
    item = {"item_id": chooser.choice(ids[-3:])}
    detection = chooser.choice([None, {"type": "semantic_vad"}, {"interrupt_response": False}, {"threshold": 0}, {}])
    sound = chooser.choice([speech(YOUNG_MAN)[: 900 * BYTES_PER_MS], silence(700)])
    append = ("input_audio_buffer.append", {"audio": recording(sound)["content"][0]["audio"]})
    others = [
        ("input_audio_buffer.commit", {}),
        ("input_audio_buffer.clear", {}),
        ("conversation.item.create", {"item": user_message("Hi"), "previous_item_id": item["item_id"]}),
        ("conversation.item.delete", item),
        ("conversation.item.truncate", item | {"content_index": 0, "audio_end_ms": chooser.randrange(300)}),
        ("response.create", {"response": {"conversation": chooser.choice(["auto", "auto", "none"])}}),
        ("response.cancel", {}),
        ("session.update", {"session": {"audio": {"input": {"turn_detection": detection}}}}),
    ]
    return chooser.choice([append] * 3 + others)


def test_in_any_order_of_events_each_response_ends_and_nothing_follows_its_end(call):
    chooser = random.Random(7)
    call.listen()
    call.update(max_output_tokens=3)
    for _ in range(50):
        ids = ["root"] + [event["item"]["id"] for event in call.all("conversation.item.added")]
        event_type, fields = random_event(chooser, ids)
        call.send(event_type, **fields)
        call.send("conversation.item.retrieve", item_id="absent", event_id="heard")
        while call.next("error").get("error", {}).get("event_id") != "heard":
            pass
    while len(call.all("response.done")) < len(call.all("response.created")):
        call.next()

    assert {event["error"]["type"] for event in call.all("error")} == {"invalid_request_error"}
    running = set()
    for event in call.events:
        if "response" in event:
            running ^= {event["response"]["id"]}
        assert "response_id" not in event or event["response_id"] in running
    assert call.all("response.done") and not running


def test_an_unknown_model_is_named(connect):
    with pytest.raises(AssertionError, match="model_not_found"):
        connect(model="absent")


def test_a_client_that_leaves_frees_its_place(client):
    for _ in range(12):  # More than may be live at once.
        with client.realtime.connect(model="gpt-realtime") as connection:
            start_long_reply(Call(connection))
