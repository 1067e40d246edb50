"""Ollama's API, held to the official client's types, and its store of models."""

import hashlib
import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import numpy as np
import ollama
import pytest
from harness import CHAT_MODEL, CITY, FRANCE, PATIENCE, PROGRAM, TOOLS, strictly, wait_until

QUESTION = {"role": "user", "content": FRANCE}
GREEDY = {"temperature": 0, "num_predict": 12}
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def connect(server):
    return ollama.Client(server.url, timeout=PATIENCE, trust_env=False)


def post(server, route, options=None, **fields):
    usual = {"model": f"{CHAT_MODEL}:latest", "stream": False, "options": GREEDY | (options or {})}
    said = {"messages": [QUESTION]} if route == "chat" else {"prompt": FRANCE}
    return server.request("POST", f"/api/{route}", usual | said | fields)


def chat(server, **fields):
    return post(server, "chat", **fields).parsed(ollama.ChatResponse)


def generate(server, **fields):
    return post(server, "generate", **fields).parsed(ollama.GenerateResponse)


def test_the_answer_is_that_of_a_chat(server, client):
    messages = [{"role": "system", "content": "You know geography."}, QUESTION]
    other = client.chat.completions.create(model="", messages=messages, temperature=0, max_tokens=12)
    reply = chat(server, messages=messages)
    assert reply.message.content == other.choices[0].message.content
    assert generate(server, system="You know geography.").response == reply.message.content
    assert (reply.model, reply.done, reply.done_reason) == (f"{CHAT_MODEL}:latest", True, "stop")
    assert (reply.prompt_eval_count, reply.eval_count) == (other.usage.prompt_tokens, other.usage.completion_tokens)
    assert reply.total_duration >= reply.prompt_eval_duration + reply.eval_duration > 0


def test_a_stream_is_lines_of_json_unless_it_is_turned_off(start_server):
    server = start_server("--keep-alive", 0.01)
    reply = post(server, "chat", stream=None)
    assert reply.headers["Content-Type"] == "application/x-ndjson"
    lines = [strictly(ollama.ChatResponse, line) for line in reply.body.splitlines()]
    assert [line.done for line in lines] == [False] * (len(lines) - 1) + [True]
    assert "".join(line.message.content for line in lines) == chat(server).message.content
    pieces = list(connect(server).generate(CHAT_MODEL, FRANCE, options=GREEDY, stream=True))
    whole = generate(server)
    assert ("".join(piece.response for piece in pieces), pieces[-1].context) == (whole.response, whole.context)


def test_options_are_honoured(server, client):
    cut = chat(server, options={"num_predict": 3})
    assert (cut.done_reason, cut.eval_count) == ("length", 3)
    assert chat(server, options={"num_ctx": cut.prompt_eval_count + 2}).eval_count == 2
    assert chat(server, options={"stop": ["Paris"], "num_predict": -1}).message.content.endswith("is ")
    sampling = {"temperature": 1.5, "seed": 3, "top_k": 20, "top_p": 0.99, "min_p": 0.0, "repeat_penalty": 1.3}
    other = client.chat.completions.create(model="", messages=[QUESTION], max_tokens=12, extra_body=sampling)
    assert chat(server, options=sampling).message.content == other.choices[0].message.content
    assert chat(server).message.content != other.choices[0].message.content


def test_a_format_binds_the_answer(server):
    assert json.loads(chat(server, format=CITY).message.content) == {"city": "Paris"}
    assert generate(server, format="json").response.startswith("{")


def test_log_probabilities_spell_the_text(server):
    reply = generate(server, logprobs=True, top_logprobs=2, options={"num_predict": 4})
    assert "".join(token.token for token in reply.logprobs) == reply.response
    assert {len(token.top_logprobs) for token in reply.logprobs} == {2}


def test_a_raw_prompt_is_continued_and_a_context_goes_before_the_prompt(server):
    raw = generate(server, prompt="The capital of France is", raw=True)
    assert (raw.response[:6], raw.context, raw.prompt_eval_count) == (" Paris", None, 5)
    first = generate(server)
    second = generate(server, context=first.context)
    assert second.context[: len(first.context)] == first.context
    assert second.prompt_eval_count == len(first.context) + first.prompt_eval_count


def test_calls_have_objects_and_results_need_no_ids(server, client):
    # The model is too small to call a tool without examples.
    examples = []
    for city in ("Rome", "Paris"):
        calls = [{"function": {"name": "weather", "arguments": {"city": city}}}]
        examples += [{"role": "user", "content": f"Weather in {city}?"}, {"role": "assistant", "tool_calls": calls}]
    reply = chat(server, messages=[*examples, examples[0]], tools=TOOLS, options={"num_predict": 80})
    call = reply.message.tool_calls[0]
    assert (call.function.name, list(call.function.arguments)) == ("weather", ["city"])

    messages = [QUESTION, {"role": "assistant", "tool_calls": [call.model_dump()]}]
    result = {"role": "tool", "content": "Sunny"}
    own = chat(server, messages=[*messages, result | {"tool_name": "weather"}], tools=TOOLS, options={"num_predict": 1})
    other = client.chat.completions.create(model="", messages=[*messages, result], tools=TOOLS, max_tokens=1)
    assert own.prompt_eval_count == other.usage.prompt_tokens


def test_thinking_is_apart_from_the_answer(server, thinking_server):
    options = {"reasoning_budget": 4, "grammar": 'root ::= "Paris"', "num_predict": 30}
    message = chat(thinking_server, think=True, options=options).message
    assert message.content == "Paris"
    assert message.thinking
    assert generate(thinking_server, options=options).thinking == message.thinking
    assert chat(thinking_server, think=False, options=options).message.thinking is None
    assert "thinking" in connect(thinking_server).show(CHAT_MODEL).capabilities
    assert "does not support thinking" in post(server, "chat", think=True).json()["error"]


def test_the_earliest_turns_make_room_unless_that_is_forbidden(server):
    earlier = [{"role": "user", "content": "word " * 80}, {"role": "assistant", "content": "Yes."}]
    fields = {"messages": [*earlier, QUESTION], "options": {"num_ctx": 100}}
    reply = post(server, "chat", **fields).json()
    assert (reply["prompt_eval_count"], len(reply["warnings"])) == (chat(server).prompt_eval_count, 1)
    assert post(server, "chat", truncate=False, **fields).status == 400
    assert post(server, "chat", messages=earlier[:1], options={"num_ctx": 100}).status == 400


def test_embeddings_are_those_of_the_other_route(server, client):
    texts = ["Cats purr.", "Rain falls."]
    other = client.embeddings.create(model="", input=texts, dimensions=64)
    body = {"model": EMBEDDER, "input": texts, "dimensions": 64}
    reply = server.request("POST", "/api/embed", body).parsed(ollama.EmbedResponse)
    np.testing.assert_allclose(reply.embeddings, [item.embedding for item in other.data], atol=1e-6)
    assert reply.prompt_eval_count == other.usage.prompt_tokens
    own = connect(server)
    np.testing.assert_allclose(
        [own.embeddings(EMBEDDER, texts[0]).embedding], own.embed(EMBEDDER, texts[0]).embeddings, atol=1e-6
    )
    assert own.embed(EMBEDDER, "").embeddings == []
    with pytest.raises(ollama.ResponseError, match="exceeds the context length"):
        own.embed(EMBEDDER, "word " * 600, truncate=False)


def test_models_are_described_without_being_loaded_and_kept_as_asked(start_server):
    server = start_server("--llm", f"smol={CHAT_MODEL}")
    own = connect(server)
    assert server.request("HEAD", "/").status == 200
    assert list(server.request("GET", "/api/version").json()) == ["version"]
    model, embedder = server.request("GET", "/api/tags").parsed(ollama.ListResponse).models
    assert (model.model, model.details.family, model.details.parameter_size) == ("smol:latest", "llama", "134.52M")
    assert own.show(embedder.model).capabilities == ["embedding"]
    shown = server.request("POST", "/api/show", {"model": "smol"}).parsed(ollama.ShowResponse)
    assert (shown.modelinfo["llama.context_length"], shown.capabilities) == (8192, ["completion", "tools"])
    assert own.pull("smol").status == "success"
    assert own.ps().models == []

    assert own.chat("smol", keep_alive="1h30m").done_reason == "load"
    [loaded] = server.request("GET", "/api/ps").parsed(ollama.ProcessResponse).models
    assert timedelta(minutes=80) < loaded.expires_at - datetime.now(UTC) < timedelta(minutes=91)
    assert own.generate("smol", keep_alive=0).done_reason == "unload"
    for keep_alive in (0, "50ms"):
        wait_until(lambda: not own.ps().models)
        assert "Paris" in own.generate("smol", FRANCE, options=GREEDY, keep_alive=keep_alive).response
    wait_until(lambda: not own.ps().models)

    for act, status in ((own.show, 404), (own.pull, 404), (own.chat, 404), (own.delete, 403)):
        with pytest.raises(ollama.ResponseError) as refusal:
            act("other")
        assert refusal.value.status_code == status


@pytest.mark.parametrize(
    ("route", "fields", "param"),
    [
        ("chat", {"messages": [QUESTION | {"images": ["AAAA"]}]}, "messages[0].images"),
        ("chat", {"format": "yaml"}, "format"),
        ("chat", {"keep_alive": "5 minutes"}, "keep_alive"),
        ("chat", {"options": {"tfs_z": 0.5}}, "options.tfs_z"),
        ("chat", {"options": {"temperature": "hot"}}, "options.temperature"),
        ("chat", {"shift": True}, "shift"),
        ("generate", {"context": [1 << 30]}, "context[0]"),
        ("generate", {"raw": True, "system": "Be kind."}, "system"),
        ("generate", {"suffix": "}"}, "suffix"),
        ("generate", {"template": "{{ .Prompt }}"}, "template"),
    ],
    ids=str,
)
def test_a_field_that_cannot_be_honoured_is_named(server, route, fields, param):
    reply = post(server, route, **fields)
    assert reply.status == 400
    assert param in reply.json()["error"]


def add_to_store(store, path, **layers):
    """Each layer is a file or a text."""
    listed = []
    for kind, content in layers.items():
        digest = hashlib.sha256(str(content).encode()).hexdigest()
        blob = store / f"blobs/sha256-{digest}"
        blob.parent.mkdir(exist_ok=True)
        blob.unlink(missing_ok=True)
        blob.write_text(content) if isinstance(content, str) else blob.symlink_to(content)
        listed.append({"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"})
    manifest = store / "manifests/registry.ollama.ai" / path
    manifest.parent.mkdir(parents=True, exist_ok=True)
    manifest.write_text(json.dumps({"schemaVersion": 2, "layers": listed}))


def test_a_model_in_ollamas_store_opens_by_its_name_with_its_layers(start_server, tmp_path):
    environment = {"OLLAMA_MODELS": str(tmp_path), "HF_HUB_OFFLINE": "1"}

    def myna(*arguments, said=""):
        command = [PROGRAM, *arguments]
        return subprocess.run(
            command, input=said, env=os.environ | environment, capture_output=True, text=True, check=True
        ).stdout

    weights = tmp_path / "smol.gguf"
    myna("quantize", CHAT_MODEL, "--type", "Q8_0", "-o", weights)
    example = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello!"}]
    system = {"role": "system", "content": "You know geography."}
    parameters = json.dumps({"temperature": 0, "stop": ["Paris"], "num_gpu": 99})
    add_to_store(tmp_path, "library/smol/latest", model=weights)
    add_to_store(
        tmp_path,
        "me/tuned/v1",
        model=weights,
        system=system["content"],
        params=parameters,
        messages=json.dumps(example),
    )
    add_to_store(tmp_path, "library/broken/latest", model="not weights")

    server = start_server("--ollama", environment=environment | {"MYNA_LLM": None})
    own = connect(server)
    assert [model.model for model in own.list().models][:2] == ["me/tuned:v1", "smol:latest"]
    assert "broken is not served" in server.log.read_text()
    spelled = own.chat("smol", [system, *example, QUESTION], options=GREEDY)
    tuned = own.chat("me/tuned:v1", [QUESTION])
    assert tuned.prompt_eval_count == spelled.prompt_eval_count
    assert tuned.message.content + "Paris." == spelled.message.content
    assert own.chat("me/tuned:v1", [QUESTION], options={"stop": ["?"]}).message == spelled.message
    assert myna("chat", "-m", "me/tuned:v1", said=FRANCE).strip() == tuned.message.content.strip()

    named_only = connect(start_server("--llm", "smol", environment=environment))
    assert named_only.show("smol:latest").details.format == "gguf"
    with pytest.raises(ollama.ResponseError, match="not found"):
        named_only.show("me/tuned:v1")
