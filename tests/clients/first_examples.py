"""Other people's clients against a server on loopback. Only variables of the environment tell them where it is.

Where a package's own description has a first example, that is read from the installed package and run as it is.
"""

import importlib.metadata
import os
import re
import subprocess
import sys

import pytest
from harness import CHAT_MODEL, PATIENCE, Server

# tiktoken downloads its vocabularies, and checks their hashes. litellm's wheel has copies, in the form of its cache.
TIKTOKEN_CACHE = importlib.metadata.distribution("litellm").locate_file("litellm/litellm_core_utils/tokenizers")
WITHOUT_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "TIKTOKEN_CACHE_DIR": str(TIKTOKEN_CACHE),
}


def first_example(package):
    return re.search(
        r"^```python\n(.*?)^```", importlib.metadata.distribution(package).read_text("METADATA"), re.M | re.S
    )[1]


@pytest.fixture(scope="module")
def server():
    """Ollama's example names a model of its own library, so the operator serves one under that name."""
    name = re.search(r"model='(.*)'", first_example("ollama"))[1]
    with Server("--llm", f"{name}={CHAT_MODEL}", "--temperature", 0, "--context", 1024) as running:
        yield running


@pytest.fixture
def run(server, tmp_path):
    """Runs a program with no other key, proxy or setting of this machine's, and returns what it prints."""
    environment = WITHOUT_TELEMETRY | {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    environment |= {"OPENAI_BASE_URL": f"{server.url}/v1", "ANTHROPIC_BASE_URL": server.url, "OLLAMA_HOST": server.url}
    environment |= {"OPENAI_API_KEY": "unused", "ANTHROPIC_API_KEY": "unused"}

    def run_program(source):
        done = subprocess.run(
            [sys.executable, "-c", source],
            env=environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run_program


@pytest.mark.parametrize(
    ("package", "route", "printed"),
    [
        ("openai-agents", "/v1/responses", r"\w+ \w+"),
        ("anthropic", "/v1/messages", r"TextBlock\(.*text=.\w+"),
        ("ollama", "/api/chat", "blue"),
    ],
)
def test_the_first_example(server, run, package, route, printed):
    assert re.search(printed, run(first_example(package)))
    assert f"POST {route} 200" in server.log.read_text()


def test_pydantic_ai(run):
    """Its very first example needs a hosted web search. The next gives an agent a type for its output, as this does."""
    program = """
from typing import Literal
from pydantic import BaseModel
from pydantic_ai import Agent

class Capital(BaseModel):
    city: Literal["Paris", "Rome"]

print(Agent("openai:gpt-5").run_sync("What is the capital of France?").output)
print(repr(Agent("openai:gpt-5", output_type=Capital).run_sync("What is the capital of France?").output))
"""
    assert re.fullmatch(r".*Paris.*\nCapital\(city='Paris'\)\n", run(program), re.S)


def test_langchain_chat(run):
    program = """
from langchain_openai import ChatOpenAI
print(ChatOpenAI(model="gpt-4o").invoke("What is the capital of France?").content)
"""
    assert "Paris" in run(program)


def test_langchain_embeddings(server, run):
    """It sends tiktoken's ids in place of the text."""
    program = """
from langchain_openai import OpenAIEmbeddings
print(*OpenAIEmbeddings(model="text-embedding-3-large").embed_query("Cats purr."))
"""
    [of_text] = server.client().embeddings.create(model="", input="Cats purr.").data
    assert [float(value) for value in run(program).split()] == pytest.approx(of_text.embedding, abs=1e-5)


@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_litellm_knows_a_prompt_that_is_too_long(run, model):
    program = f"""
import litellm
try:
    litellm.completion({model!r}, [{{"role": "user", "content": "word " * 1100}}])
except litellm.ContextWindowExceededError:
    print("too long")
"""
    assert run(program).endswith("too long\n")
