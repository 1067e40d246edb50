"""Runs `myna serve` on a free port of this machine, with the models of tests/models.txt."""

import functools
import http.client
import io
import json
import os
import re
import subprocess
import tempfile
import time
import wave
from dataclasses import dataclass
from pathlib import Path

import openai
import pydantic
import pytest

PROGRAM = Path(os.environ.get("MYNA_PROGRAM", Path(__file__).parents[2] / "build/myna"))
EMULATOR = PROGRAM.parent / "tests/cuda"  # As MYNA_MODULES, it stands in for a GPU.
SPEECH = Path("/usr/share/pocketsphinx/test/data")
CARDS = SPEECH / "cards/005.wav"  # "eight of spades, four of clubs, seven of hearts"
AUSTEN = SPEECH / "librivox/sense_and_sensibility_01_austen_64kb-0880.wav"  # "he was not an ill disposed young man"
SPEAKER_MODEL = next((Path(__file__).parents[2] / ".cache/senko/models").glob("*/campplus_cn_en_common.pt"), None)
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOICE = "en_US-ljspeech-medium"
MODELS = {"MYNA_ASR": "tiny", "MYNA_LLM": CHAT_MODEL, "MYNA_TTS": VOICE}
PATIENCE = 300  # Seconds. Only a failing test waits this long.

# Without the second sentence, the end of the reply wins by only 0.26 logits, which int8 weights can overturn.
FRANCE = "What is the capital of France? Answer in one sentence."
CITY = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
CITY["additionalProperties"] = False
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
THINKING_TEMPLATE = """\
{%- for message in messages %}<|im_start|>{{ message.role }}
{% if message.reasoning_content %}<think>
{{ message.reasoning_content }}
</think>
{% endif %}{{ message.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
<think>
{% endif %}"""

needs_emulator = pytest.mark.skipif(not (EMULATOR / "libmyna-cuda.so").exists(), reason="MYNA_CUDA_EMULATOR is off")


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    def error(self):
        error = self.json()["error"]
        assert set(error) - {"n_prompt_tokens", "n_ctx"} == {"message", "type", "param", "code"}
        return error

    def parsed(self, kind):
        """The body of a success, as a type of an official client's."""
        assert self.status == 200, self.body
        return strictly(kind, self.body)

    def named_events(self, kind):
        assert (self.status, self.headers["Content-Type"]) == (200, "text/event-stream"), self.body
        events = []
        for name, data in re.findall(r"^(?:event: (.*)\n)?data: (.*)\n\n", self.body.decode(), re.M):
            events.append(strictly(kind, data))
            assert events[-1].type == name
        return events


@functools.cache
def adapter_for(kind):
    return pydantic.TypeAdapter(kind)


def strictly(kind, text):
    """The clients themselves let through what their types forbid."""
    return adapter_for(kind).validate_json(text, strict=True)


class Server:
    """A flag replaces its test default, and None unsets a variable. Leaving `with` checks its exit status."""

    def __init__(self, *flags, environment=None, status=0, command=(PROGRAM, "serve")):
        self.status = status
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name) / "log"
        own = {"MYNA_HOST": "127.0.0.1", "MYNA_PORT": "0", "MYNA_VOICES": self.folder.name, "HF_HUB_OFFLINE": "1"}
        own["OLLAMA_MODELS"] = self.folder.name
        variables = dict(os.environ) | {"MYNA_API_KEY": None} | own | MODELS | (environment or {})
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, flags)],
                env={name: value for name, value in variables.items() if value is not None},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        line = self.process.stdout.readline()
        assert line.startswith("Listening on "), self.log.read_text()
        self.url = line.removeprefix("Listening on ").strip()
        self.address = self.url.partition("://")[2]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == self.status, self.log.read_text()
        finally:
            self.process.kill()
            self.process.stdout.close()
            self.folder.cleanup()

    def client(self, api_key="unused", **http_options):
        return openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key=api_key,
            max_retries=0,
            timeout=PATIENCE,
            http_client=openai.DefaultHttpxClient(trust_env=False, **http_options),
        )

    def send(self, method, path, body=None, headers=None):
        """Returns the connection, without waiting for the answer. A dictionary is sent as JSON."""
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
        return connection

    def request(self, method, path, body=None, headers=None):
        return receive(self.send(method, path, body, headers))

    def upload(self, path, file, **fields):
        return self.request("POST", path, *form(file=file, **fields))

    def metric(self, name):
        found = re.search(rf"^myna_{re.escape(name)} (\S+)$", self.request("GET", "/metrics").body.decode(), re.M)
        return float(found[1]) if found else 0.0


def pulled_model(repository):
    """Its folder in the cache."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface"
    folder = Path(os.environ.get("HF_HUB_CACHE") or Path(home) / "hub") / f"models--{repository.replace('/', '--')}"
    return folder / "snapshots" / (folder / "refs/main").read_text()


def receive(connection):
    try:
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def form(**fields):
    """The body and headers of a multipart form. Bytes are sent as a file."""
    body = b""
    for name, value in fields.items():
        is_file = isinstance(value, bytes)
        filename = '; filename="recording"' if is_file else ""
        body += f'--boundary\r\nContent-Disposition: form-data; name="{name}"{filename}\r\n\r\n'.encode()
        body += (value if is_file else str(value).encode()) + b"\r\n"
    return body + b"--boundary--\r\n", {"Content-Type": "multipart/form-data; boundary=boundary"}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def samples_of(path):
    with wave.open(str(path)) as file:
        return file.readframes(file.getnframes())


def wav(samples, rate=16000):
    """A file of mono 16-bit samples."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples)
    return buffer.getvalue()


def silence(seconds):
    return bytes(2 * int(16000 * seconds))


# A reader, a card player and the reader again. READER is a further sample of the first voice.
READER = AUSTEN.with_stem(AUSTEN.stem.replace("0880", "0920"))
DIALOGUE = wav(
    silence(0.7).join(
        samples_of(path) for path in (AUSTEN.with_stem(AUSTEN.stem.replace("0880", "0890")), CARDS, AUSTEN)
    )
)


def plain(text):
    return " ".join(re.findall(r"[a-z0-9']+", text.lower()))
