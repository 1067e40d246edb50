"""Speech, language models, embeddings and quantization."""

import json
import wave

import myna
import numpy as np
import pytest

QUESTION = "What is the capital of France?"


def test_speech_is_heard_as_its_text(speaker, whisper):
    speech = speaker.speak("Good morning to you.")
    assert speech.samples.dtype == np.float32
    assert "good morning" in whisper.transcribe(speech.samples, sample_rate=speech.sample_rate).text.lower()


def test_speech_streams_and_saves_alike(speaker, tmp_path):
    chunks = list(speaker.stream("One. Two.", seed=1))
    assert "".join(chunk.text for chunk in chunks).split() == ["One.", "Two."]
    speaker.save("One. Two.", tmp_path / "two.wav", seed=1)
    with wave.open(str(tmp_path / "two.wav")) as file:
        assert file.getframerate() == speaker.sample_rate
        saved = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
    np.testing.assert_allclose(np.concatenate([chunk.samples for chunk in chunks]), saved, atol=1e-3)


def test_a_full_context_is_an_error_unless_turns_may_be_left_out(language_model):
    earlier = [{"role": "user", "content": "word " * 3000}, {"role": "assistant", "content": "Yes."}]
    messages = [*earlier, {"role": "user", "content": QUESTION}]
    with pytest.raises(ValueError, match="maximum context length"):
        language_model.chat(messages)
    with pytest.warns(myna.InputWarning, match="2 earliest messages"):
        assert "Paris" in language_model.chat(messages, truncate=True, temperature=0, max_tokens=10).text


def test_a_suffix_needs_a_model_that_can_fill_in(language_model):
    with pytest.raises(ValueError, match="no fill-in-the-middle tokens"):
        language_model.complete("a", suffix="b")


def test_a_conversation_goes_on_from_its_cache(language_model):
    messages = [{"role": "user", "content": QUESTION}]
    first = language_model.chat(messages, temperature=0, max_tokens=12)
    assert "Paris" in first.text
    assert (first.message["role"], first.message["content"]) == ("assistant", first.text)
    messages += [first.message, {"role": "user", "content": "And of Spain?"}]
    second = language_model.chat(messages, max_tokens=1)
    assert (second.finish_reason, second.generated_tokens) == ("length", 1)
    assert 0 < second.cached_tokens < second.prompt_tokens

    deltas = list(language_model.stream_chat(QUESTION, temperature=0, max_tokens=12))
    assert len(deltas) > 1
    assert "".join(delta.text for delta in deltas) == first.text


def test_a_schema_and_a_stop_string_hold(language_model):
    schema = {
        "type": "object",
        "properties": {"city": {"enum": ["Paris"]}},
        "required": ["city"],
        "additionalProperties": False,
    }
    assert json.loads(language_model.chat(QUESTION, schema=schema, temperature=0).text) == {"city": "Paris"}
    reply = language_model.complete("1, 2, 3, 4,", stop=", 7", temperature=0, max_tokens=20)
    assert (reply.text, reply.finish_reason) == (" 5, 6", "stop")


def test_the_values_that_myna_h_gives_as_defaults_keep_the_defaults(language_model):
    unset = {"seed": -1, "top_k": -1, "thinking": -1, "reasoning_budget": -1, "top_p": float("nan")}
    replies = [language_model.chat(QUESTION, temperature=0, max_tokens=3, **extra).text for extra in ({}, unset)]
    assert replies[0] == replies[1]


def test_no_tokens_does_not_mean_no_limit(language_model):
    with pytest.raises(myna.ArgumentError, match="max_tokens: expected a whole number of 1 or more"):
        language_model.complete("1, 2,", max_tokens=0)


def test_embeddings_are_rows_of_an_array(embedder):
    texts = ["A bird sings.", "A myna is calling.", "Interest rates rose."]
    vectors = embedder.embed(iter(texts))
    assert (vectors.shape, vectors.dtype, vectors.flags.writeable) == ((3, 384), np.float32, True)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    np.testing.assert_allclose(embedder.embed(texts[2]), vectors[2], atol=1e-2)
    assert embedder.embed([]).shape == (0, 384)
    with pytest.raises(TypeError, match="a text must be a string, not int"):
        embedder.embed(["one", 2])
    with pytest.warns(myna.InputWarning):
        embedder.embed("word " * 600)


def test_the_reranker_prefers_the_answer():
    with myna.Reranker("cross-encoder/ms-marco-MiniLM-L6-v2", threads=1, offline=True) as reranker:
        assert reranker.score(QUESTION, ["Birds sing.", "Paris is the capital of France."]).argmax() == 1


def test_a_quantized_model_loads(tmp_path, cards):
    reports = []
    path = tmp_path / "tiny.bin"
    myna.quantize("tiny", path, type="Q8_0", threads=1, on_progress=lambda *report: reports.append(report))
    assert reports[-1] == ("quantize", 1)
    assert "of spades" in myna.Transcriber(path, threads=1).transcribe(cards, language="en").text.lower()


def test_a_callback_that_raises_ends_its_call(tmp_path):
    with pytest.raises(ZeroDivisionError):
        myna.quantize("tiny", tmp_path / "tiny.bin", type="Q8_0", on_progress=lambda stage, fraction: 1 / 0)
    assert list(tmp_path.iterdir()) == []


def test_a_saved_state_spares_another_model_the_prompt(tmp_path):
    name, path = "HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "state"
    with myna.LanguageModel(name, threads=1, offline=True, cache_type="f16") as model:
        first = model.chat(QUESTION, max_tokens=4, temperature=0)
        model.save_state(path)
    with myna.LanguageModel(name, threads=1, offline=True, cache_type="f16") as model:
        model.load_state(path)
        again = model.chat(QUESTION, max_tokens=4, temperature=0)
        assert (again.text, again.cached_tokens) == (first.text, first.prompt_tokens - 1)
        path.write_bytes(path.read_bytes()[:-100])
        with pytest.raises(myna.ArgumentError, match="cut off"):
            model.load_state(path)


def test_a_missing_model_is_named():
    with pytest.raises(myna.ModelError, match=r"missing\.gguf"):
        myna.LanguageModel("./missing.gguf")
