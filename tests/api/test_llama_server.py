"""llama-server's routes and fields under `myna serve`, and Myna called as llama-server."""

import json
import os
import struct
import subprocess

import pytest
from harness import CHAT_MODEL, PROGRAM, Server, pulled_model, wait_until

LLAMA_SERVER = PROGRAM.with_name("llama-server")
FRANCE = {"prompt": "The capital of France is", "temperature": 0, "n_predict": 4}
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def llama_server(*flags, **environment):
    return Server(*flags, command=[LLAMA_SERVER], environment={"LLAMA_ARG_PORT": "0"} | environment)


def post(server, path, body, key=None):
    reply = server.request("POST", path, json.dumps(body), {"Authorization": f"Bearer {key}"} if key else {})
    assert reply.status == 200, reply.body
    return reply.json()


def get(server, path, key=None):
    return server.request("GET", path, None, {"Authorization": f"Bearer {key}"} if key else {}).json()


def complete(server, **fields):
    return post(server, "/completion", FRANCE | fields)


def events(server, path, body):
    lines = server.request("POST", path, body | {"stream": True}).body.decode().split("\n\n")
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/completions", FRANCE), ("/v1/chat/completions", HELLO), ("/chat/completions", HELLO)]
)
def test_n_predict_limits_every_route(server, path, body):
    assert post(server, path, body | {"n_predict": 2, "ignore_eos": True})["usage"]["completion_tokens"] == 2


def test_a_completion_says_why_it_ended(server):
    whole = complete(server, return_tokens=True)
    assert whole["content"].startswith(" Paris")
    assert (whole["stop_type"], whole["tokens_predicted"], whole["prompt"]) == ("limit", 4, FRANCE["prompt"])
    assert post(server, "/detokenize", {"tokens": whole["tokens"]}) == {"content": whole["content"]}
    stopped = complete(
        server, stop=["ris"], response_fields=["content", "stopping_word", "timings/predicted_n", "no/pe"]
    )
    assert stopped == {"content": " Pa", "stopping_word": "ris", "timings/predicted_n": 1}


def test_a_stream_has_an_event_for_each_token(server):
    body = FRANCE | {"prompt": "a b c d a b c d a b c d a", "n_predict": 8, "n_probs": 2}  # Several come in one step.
    whole = complete(server, **body, return_tokens=True)
    *pieces, last = events(server, "/completion", body)
    assert [piece["tokens"] for piece in pieces] == [[token] for token in whole["tokens"]]
    assert [piece["completion_probabilities"][0] for piece in pieces] == whole["completion_probabilities"]
    assert "".join(piece["content"] for piece in pieces) == whole["content"]
    assert (last["stop"], last["content"]) == (True, "")


def test_a_prompt_may_mix_strings_and_tokens(server):
    start = post(server, "/tokenize", {"content": "The capital"})["tokens"]
    answers = complete(server, prompt=[[*start, " of France is"], {"prompt_string": FRANCE["prompt"]}])
    assert [answer["content"] for answer in answers] == [complete(server)["content"]] * 2


def test_biases_may_be_pairs_of_texts(server):
    assert "Paris" not in complete(server, n_predict=1, logit_bias=[[" Paris", False]])["content"]
    assert complete(server, n_predict=1, logit_bias=[[" Rome", 50]])["content"] == " Rome"


def test_the_samplers_leave_the_probabilities_that_are_reported(server):
    def left(**fields):
        usual = {"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0, "n_probs": 50, "post_sampling_probs": True}
        answer = complete(server, n_predict=1, **usual | fields)
        return [token["prob"] for token in answer["completion_probabilities"][0]["top_probs"]]

    assert sum(left(top_k=3)) == pytest.approx(1)
    assert len(left(top_k=3, samplers=["temperature"])) == 50
    assert len(left(min_p=1, min_keep=5)) == 5
    assert len(left(top_n_sigma=0.01)) == len(left(mirostat=2, mirostat_tau=0)) == 1
    assert left(top_k=9, dynatemp_range=0.9) != pytest.approx(left(top_k=9))
    assert len(left(temperature=3, min_p=0.2, samplers="tm")) > len(left(temperature=3, min_p=0.2, samplers="mt"))


def test_the_reported_settings_can_be_sent_back(server):
    first = complete(server, temperature=1.5, seed=3, dry_multiplier=1, repeat_last_n=7, xtc_probability=0.5)
    assert complete(server, **first["generation_settings"])["content"] == first["content"]
    assert first["generation_settings"]["repeat_last_n"] == 7


def test_cache_prompt_false_reads_the_prompt_again(server):
    complete(server)
    assert complete(server)["timings"]["cache_n"] > 0
    assert complete(server, cache_prompt=False)["timings"]["cache_n"] == 0


@pytest.mark.parametrize(
    "field",
    [
        {"n_indent": "four"},
        {"grammar_lazy": True},
        {"mirostat": 3},
        {"lora": [{"id": 0, "scale": 1}]},
        {"logit_bias": [[99999999, 1]]},
        {"image_data": [{"data": ""}]},
    ],
)
def test_a_field_that_cannot_be_honoured_is_named(server, field):
    for path, body in (("/completion", FRANCE), ("/v1/chat/completions", HELLO)):
        reply = server.request("POST", path, body | field)
        assert reply.status == 400
        assert next(iter(field)) in reply.json()["error"]["message"]


def test_a_template_is_applied_and_counted(server):
    prompt = post(server, "/apply-template", HELLO)["prompt"]
    assert prompt.endswith("user\nHello<|im_end|>\n<|im_start|>assistant\n")
    count = post(server, "/chat/completions/input_tokens", HELLO)["input_tokens"]
    assert count == len(post(server, "/tokenize", {"content": prompt})["tokens"])
    assert "im_start" in get(server, "/props")["chat_template"]
    assert server.request("POST", "/infill", {}).json()["error"]["type"] == "not_supported_error"


def test_an_editor_ends_the_text_by_indentation_or_by_time(server):
    code = {"grammar": r'root ::= "a = 1\n  b\n c"', "n_predict": 20}
    assert complete(server, **code, n_indent=2)["content"] == "a = 1\n  b\n "
    assert complete(server, **code, t_max_predict_ms=1)["content"].rstrip() == "a = 1"


def test_a_chat_is_truncated_only_if_it_asks(thinking_server):
    earlier = [{"role": "user", "content": "word " * 300}, {"role": "assistant", "content": "Yes."}]
    long = {"messages": earlier + HELLO["messages"], "max_tokens": 1}
    refused = thinking_server.request("POST", "/v1/chat/completions", long)
    assert refused.json()["error"]["code"] == "context_length_exceeded"
    answer = post(thinking_server, "/v1/chat/completions", long | {"truncate": True})
    short = post(thinking_server, "/v1/chat/completions", long | HELLO)
    assert answer["usage"]["prompt_tokens"] == short["usage"]["prompt_tokens"]
    assert "the 2 earliest messages were left out" in answer["warnings"][0]


def test_a_reply_ends_at_the_users_turn_if_no_token_ends_it(start_server, tmp_path):
    template = tmp_path / "plain.jinja"
    template.write_text(
        "{% for m in messages %}{{ m.role | capitalize }}: {{ m.content }}\n\n{% endfor %}"
        "{{ 'Assistant:' if add_generation_prompt }}"
    )
    body = HELLO | {"max_tokens": 20, "grammar": r'root ::= " Hi.\n\nUser: Bye."'}
    answer = post(start_server("--template", template), "/v1/chat/completions", body)
    assert (answer["choices"][0]["message"]["content"], answer.get("warnings")) == ("Hi.", None)


def write_adapter(folder):
    """A PEFT adapter of rank 1 for one of SmolLM2's matrices, strong enough to change its text."""
    name = "base_model.model.model.layers.29.mlp.down_proj.lora_{}.weight"
    header = {
        name.format("A"): {"dtype": "F32", "shape": [1, 1536], "data_offsets": [0, 4 * 1536]},
        name.format("B"): {"dtype": "F32", "shape": [576, 1], "data_offsets": [4 * 1536, 4 * 2112]},
    }
    text = json.dumps(header).encode().ljust(512)
    values = struct.pack("<2112f", *(i * 7 % 5 - 2 for i in range(2112)))
    (folder / "adapter_model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + values)
    (folder / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA", "r": 1, "lora_alpha": 1}))


def test_keys_have_their_own_slots_and_adapters(tmp_path):
    write_adapter(tmp_path)
    flags = ["-hf", CHAT_MODEL, "--api-key", "ann,bob", "--lora", tmp_path, "--lora-init-without-apply", "-np", 2]
    with llama_server(*flags) as server:
        plain = post(server, "/completion", FRANCE, "ann")["content"]
        adapted = post(server, "/completion", FRANCE | {"lora": [{"id": 0, "scale": 9}]}, "ann")["content"]
        assert plain.startswith(" Paris")
        assert adapted != plain
        post(server, "/lora-adapters", [{"id": 0, "scale": 9}], "ann")
        assert [post(server, "/completion", FRANCE, key)["content"] for key in ("ann", "bob")] == [adapted, plain]
        assert [get(server, "/lora-adapters", key)[0]["scale"] for key in ("ann", "bob")] == [9, 0]

        endless = {"prompt": "Once", "ignore_eos": True, "stop": ["a secret"]}
        connection = server.send("POST", "/completion", endless, {"Authorization": "Bearer ann"})
        wait_until(lambda: get(server, "/slots", "ann")[0]["is_processing"])
        assert get(server, "/slots", "ann")[0]["params"]["stop"] == ["a secret"]
        assert get(server, "/slots", "bob")[0] == {"id": 0, "n_ctx": 8192, "speculative": True, "is_processing": True}
        connection.close()


def test_each_key_saves_and_restores_its_own_states(tmp_path):
    def act(server, action, key, filename="paris.bin", slot=0):
        headers = {"Authorization": f"Bearer {key}"}
        return server.request("POST", f"/slots/{slot}?action={action}", json.dumps({"filename": filename}), headers)

    flags = ["-hf", CHAT_MODEL, "--slot-save-path", tmp_path, "--api-key"]
    with llama_server(*flags, "ann,bob") as server:
        text = post(server, "/completion", FRANCE, "ann")["content"]
        saved = act(server, "save", "ann").json()
        assert (saved["n_saved"], saved["n_written"]) == (8, next(tmp_path.glob("*/paris.bin")).stat().st_size)
        assert [act(server, "save", "ann", name).status for name in ("../a", ".a", "")] == [400] * 3
        assert [act(server, "save", "ann", slot=8).status, act(server, "copy", "ann").status] == [400] * 2
    with llama_server(*flags, "bob,ann") as server:
        refused = act(server, "restore", "bob")
        assert (refused.status, str(tmp_path) in refused.body.decode()) == (400, False)
        assert act(server, "restore", "ann").json()["n_restored"] == 8
        answers = [post(server, "/completion", FRANCE, key) for key in ("ann", "bob")]
        assert [(answer["content"], answer["timings"]["cache_n"]) for answer in answers] == [(text, 4), (text, 0)]
        assert act(server, "erase", "ann").json()["n_erased"] == 8
        assert post(server, "/completion", FRANCE, "ann")["timings"]["cache_n"] == 0


def test_a_control_vector_steers_the_text(tmp_path):
    name = b"direction.20"
    header = struct.pack("<4sIQQQ", b"GGUF", 3, 1, 0, len(name)) + name + struct.pack("<IQIQ", 1, 576, 0, 0)
    (tmp_path / "v.gguf").write_bytes(header.ljust(96, b"\0") + struct.pack("<576f", *(i % 5 - 2 for i in range(576))))
    flags = ["--control-vector-scaled", f"{tmp_path}/v.gguf:500", "--control-vector-layer-range", 15, 25]
    with llama_server("-hf", CHAT_MODEL, *flags) as server:
        assert "Paris" not in complete(server)["content"]
        assert server.request("POST", "/slots/0?action=save", {"filename": "a"}).status == 501


def test_flags_and_variables_are_those_of_llama_server():
    flags = ["-m", pulled_model(CHAT_MODEL), "--ctx_size", 512, "-np", 2, "-n", 3, "-ngl", 99, "-fa", "on", "--jinja"]
    variables = {"LLAMA_ARG_ALIAS": "smol", "LLAMA_ARG_N_PREDICT": "9", "LLAMA_ARG_ENDPOINT_SLOTS": "0"}
    with llama_server(
        *flags, "--chat-template", "gemma", "--samplers", "top_k;temp", "-l", "7-inf", **variables
    ) as server:
        answer = post(server, "/v1/chat/completions", HELLO | {"model": "any name", "ignore_eos": True})
        assert (answer["model"], answer["usage"]["completion_tokens"]) == ("smol", 3)
        settings = get(server, "/props")["default_generation_settings"]
        assert (settings["n_ctx"], settings["params"]["samplers"]) == (256, ["top_k", "temperature"])
        assert settings["params"]["logit_bias"] == [{"bias": None, "token": 7}]
        prompt = post(server, "/apply-template", HELLO)["prompt"]
        assert prompt == "<start_of_turn>user\nHello<end_of_turn>\n<start_of_turn>model\n"
        assert [get(server, path)["error"]["code"] for path in ("/slots", "/metrics")] == [501, 501]
        error = server.request("POST", "/completion", {"prompt": "word " * 300}).json()["error"]
        assert (error["type"], error["n_ctx"]) == ("exceed_context_size_error", 256)
        for origin, status in (("http://localhost:3000", 200), ("http://localhost.example.org", 403)):
            assert server.request("POST", "/tokenize", {"content": ""}, {"Origin": origin}).status == status


@pytest.mark.parametrize(
    ("words", "variables", "named"),
    [
        (["--rope-scale", "2"], {}, "--rope-scale"),
        ([], {"LLAMA_ARG_CONTEXT_SHIFT": "1"}, "--context-shift"),
        ([], {"LLAMA_API_KEY": ""}, "--api-key"),
        (["--chat-template", "vicuna"], {}, "--chat-template"),
        (["--no-such-flag"], {}, "--no-such-flag"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_named(words, variables, named):
    command = [LLAMA_SERVER, "-m", "absent.gguf", *words]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert run.returncode == 2
    assert named in run.stderr


def test_embeddings_are_pooled_as_asked():
    with llama_server("-hf", EMBEDDER, "--embeddings", "--pooling", "none") as server:
        [rows] = post(server, "/embedding", {"content": "a red cat"})
        assert server.request("POST", "/v1/embeddings", {"input": "a red cat"}).status == 400
    with llama_server("-hf", EMBEDDER, "--embeddings") as server:
        tokens = post(server, "/tokenize", {"content": "a red cat", "add_special": True})["tokens"]
        raw = post(server, "/embeddings", {"input": ["a red cat", tokens], "embd_normalize": -1})
        [unit] = post(server, "/v1/embeddings", {"input": "a red cat"})["data"]
    mean = [sum(column) / len(tokens) for column in zip(*rows["embedding"], strict=True)]
    assert raw[0]["embedding"][0] == raw[1]["embedding"][0] == pytest.approx(mean, abs=1e-4)
    assert sum(value**2 for value in unit["embedding"]) == pytest.approx(1)


def test_only_the_models_of_the_folder_load(tmp_path):
    for name, model in (("one", CHAT_MODEL), ("two", CHAT_MODEL), ("vectors", EMBEDDER)):
        (tmp_path / name).symlink_to(pulled_model(model))
    (tmp_path / "broken.gguf").write_text("not a model")
    (tmp_path / "presets.ini").write_text(
        "version = 1\r\n[*]\r\nc = 128 ; each\r\n[two]\r\nLLAMA_ARG_CTX_SIZE = 64\r\n"
    )
    flags = ["--models-dir", tmp_path, "--models-preset", tmp_path / "presets.ini", "--models-max", 1]
    with llama_server(*flags) as server:

        def statuses():
            return {model["id"]: model["status"]["value"] for model in get(server, "/models")["data"]}

        assert post(server, "/models/load", {"model": "one"}) == {"success": True}
        assert statuses() == {"one": "loaded", "two": "unloaded", "vectors": "unloaded"}
        assert server.request("GET", "/props?model=two&autoload=false").status == 400
        assert get(server, "/props?model=one")["default_generation_settings"]["n_ctx"] == 128
        assert get(server, "/props?model=two")["default_generation_settings"]["n_ctx"] == 64
        assert statuses() == {"one": "unloaded", "two": "loaded", "vectors": "unloaded"}
        post(server, "/models/unload", {"model": "two"})
        assert set(statuses().values()) == {"unloaded"}
        assert post(server, "/v1/embeddings", {"model": "vectors", "input": "cat"})["model"] == "vectors"
        for name in (CHAT_MODEL, str(pulled_model(CHAT_MODEL)), "../one", "broken"):
            assert server.request("POST", "/models/load", {"model": name}).status == 404
