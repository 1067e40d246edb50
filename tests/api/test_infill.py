"""Fill-in-the-middle, on every route that has it."""

import json

import pytest
from harness import CHAT_MODEL, Server, pulled_model

MARKERS = {"<issue_start>": "<fim_prefix>", "<issue_comment>": "<fim_suffix>", "<issue_closed>": "<fim_middle>"}
PREFIX, SUFFIX = "def add(a, b):\n    return ", "\n\nprint(add(1, 2))\n"
GAP = {"input_prefix": PREFIX, "input_suffix": SUFFIX}
GREEDY = {"temperature": 0, "n_predict": 3}


@pytest.fixture(scope="module")
def coder(tmp_path_factory):
    """The chat model, with three special tokens renamed. Its prompts are right, but not what it makes of them."""
    folder, source = tmp_path_factory.mktemp("coder"), pulled_model(CHAT_MODEL)
    for name in ("config.json", "model.safetensors"):
        (folder / name).symlink_to(source / name)
    tokenizer = (source / "tokenizer.json").read_text()
    for old, new in MARKERS.items():
        tokenizer = tokenizer.replace(old, new)
    (folder / "tokenizer.json").write_text(tokenizer)
    with Server("--llm", f"coder={folder}", "--context", 128) as running:
        yield running


def post(server, path, body):
    reply = server.request("POST", path, {"model": "coder"} | body)
    assert reply.status == 200, reply.body
    return reply.json()


def test_every_route_gives_the_model_the_same_prompt(coder):
    spelled = f"<fim_prefix>{PREFIX}<fim_suffix>{SUFFIX}<fim_middle>"
    expected = post(coder, "/completion", GREEDY | {"prompt": spelled})
    text, length = expected["content"], expected["tokens_evaluated"]

    llama = post(coder, "/infill", GREEDY | GAP | {"input_prefix": PREFIX[:15], "prompt": PREFIX[15:]})
    assert (llama["prompt"], llama["content"], llama["tokens_evaluated"]) == (spelled, text, length)
    openai = post(coder, "/v1/completions", GREEDY | {"prompt": PREFIX, "suffix": SUFFIX})
    assert (openai["choices"][0]["text"], openai["usage"]["prompt_tokens"]) == (text, length)
    ollama = post(coder, "/api/generate", {"prompt": PREFIX, "suffix": SUFFIX, "stream": False, "options": GREEDY})
    assert (ollama["response"], ollama["prompt_eval_count"]) == (text, length)
    assert "insert" in post(coder, "/api/show", {})["capabilities"]


def test_an_editors_request_is_cut_to_fit(coder):
    files = [{"filename": "long.py", "text": "word " * 200}, {"filename": "short.py", "text": "x = 1\n"}]
    editors = {"input_extra": files, "n_indent": 4, "t_max_predict_ms": 500, "samplers": ["top_k", "infill"]}
    answer = post(coder, "/infill", GREEDY | GAP | editors)
    assert answer["prompt"].startswith(
        "<repo_name>myproject\n<file_sep>short.py\nx = 1\n<file_sep>filename\n<fim_prefix>"
    )
    assert "the first 1 of the other files were left out" in json.dumps(answer["warnings"])

    long = {"model": "coder", "prompt": "word " * 200, "suffix": SUFFIX}
    assert coder.request("POST", "/v1/completions", long).json()["error"]["code"] == "context_length_exceeded"
    assert post(coder, "/api/generate", long | {"stream": False, "options": GREEDY})["prompt_eval_count"] == 128 - 3


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/infill", {"input_prefix": ""}, "input_suffix"),
        ("/infill", GAP | {"input_extra": [{"filename": "a"}]}, "input_extra[0].text"),
        ("/v1/completions", {"prompt": [1, 2], "suffix": "a"}, "prompt"),
    ],
)
def test_a_bad_field_is_named(coder, path, body, field):
    reply = coder.request("POST", path, {"model": "coder"} | body)
    assert reply.status == 400
    assert field in reply.json()["error"]["message"]


def test_a_model_without_the_tokens_says_so(server):
    for path, body, status in (("/infill", GAP, 501), ("/v1/completions", {"prompt": "a", "suffix": "b"}, 400)):
        reply = server.request("POST", path, body)
        assert reply.status == status
        assert "no fill-in-the-middle tokens" in reply.json()["error"]["message"]
