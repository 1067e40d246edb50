"""The same work, with the same options, through the command line, HTTP, C and Python."""

import json
import os
import re
import runpy
import struct
import subprocess
import wave
from pathlib import Path
from xml.etree import ElementTree

import myna
import numpy as np
import pytest
from harness import AUSTEN, CARDS, CHAT_MODEL, PROGRAM, VOICE, plain, samples_of
from myna._settings import options_of

ROOT = Path(__file__).parents[2]
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
TRANSCRIPTIONS = "/v1/audio/transcriptions"


def run(folder, *command, text=""):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "LD_LIBRARY_PATH": str(PROGRAM.parent)}
    command = [str(word) for word in command]
    result = subprocess.run(command, cwd=folder, input=text, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def flags(options):
    return [word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)]


@pytest.fixture
def command(tmp_path):
    return lambda *words, text="": run(tmp_path, PROGRAM, *words, "-t", 1, text=text)


@pytest.fixture(scope="module")
def c_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    source = Path(__file__).with_name("c_front.c")
    run(folder, "cc", "-std=c99", "-Wall", "-Werror", source, f"-I{ROOT}/include", f"-L{PROGRAM.parent}", "-lmyna")
    return folder / "a.out"


@pytest.fixture
def c_api(c_program, tmp_path):
    def call(work, model, given, loading, options):
        loading, options = ([word for pair in each.items() for word in pair] for each in (loading, options))
        return run(tmp_path, c_program, work, model, given, "threads", 1, *loading, "--", *options)

    return call


def write_call(path):
    """One voice on each channel, the second starting later. Returns the samples."""
    first, second = (np.frombuffer(samples_of(file), np.int16) for file in (AUSTEN, CARDS))
    frames = np.zeros((len(first) + len(second), 2), np.int16)
    frames[: len(first), 0], frames[len(first) :, 1] = first, second
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes(frames.tobytes())
    return frames


def write_adapter(folder):
    """A PEFT adapter of rank 2, large enough to change the text."""
    random, header, data = np.random.default_rng(1), {}, b""
    for layer in range(4):
        for part, shape in (("A", (2, 576)), ("B", (576, 2))):
            values = random.normal(0, 0.1, shape).astype("<f4").tobytes()
            name = f"base_model.model.model.layers.{layer}.self_attn.o_proj.lora_{part}.weight"
            header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + len(values)]}
            data += values
    listing = json.dumps(header).encode()
    folder.mkdir()
    (folder / "adapter_model.safetensors").write_bytes(struct.pack("<Q", len(listing)) + listing + data)
    (folder / "adapter_config.json").write_text('{"peft_type": "LORA", "r": 2, "lora_alpha": 16}')
    return folder


@pytest.mark.parametrize(
    "options", [{}, {"speakers": "channels", "beam_size": 2, "vad_padding": 0.2, "max_line_width": 16}], ids=str
)
def test_a_transcription_is_the_same(command, server, c_api, whisper, tmp_path, options):
    call = tmp_path / "call.wav"
    frames = write_call(call)
    for name, served_as in (("srt", "srt"), ("json", "verbose_json")):
        printed = command("transcribe", "-m", "tiny", call, "--format", name, *flags(options)).stdout
        served = server.upload(TRANSCRIPTIONS, call.read_bytes(), response_format=served_as, **options)
        assert c_api("transcribe", "tiny", call, {}, options | {"format": name}).stdout == printed
        assert whisper.transcribe(call, format=name, **options).document == printed
        if name == "json":
            assert served.json() == json.loads(printed) | {"usage": served.json()["usage"]}
        else:
            assert served.body.decode() == printed
            assert ("Speaker 2: " in printed) == bool(options)
    speakers = {segment.speaker: plain(segment.text) for segment in whisper.transcribe(frames, **options).segments}
    assert speakers.keys() == ({1, 2} if options else {None})


@pytest.mark.parametrize("name", ["ass", "ttml"])
def test_subtitles_follow_the_same_rules(command, server, c_api, whisper, name):
    options = {"max_line_width": 16, "max_lines": 1, "cue_gap": 0.25, "reading_speed": 5, "min_cue_duration": 0}
    printed = command("transcribe", "-m", "tiny", CARDS, "--format", name, *flags(options)).stdout
    assert server.upload(TRANSCRIPTIONS, CARDS.read_bytes(), response_format=name, **options).body.decode() == printed
    assert c_api("transcribe", "tiny", CARDS, {}, options | {"format": name}).stdout == printed
    assert whisper.transcribe(CARDS, format=name, **options).document == printed

    if name == "ttml":
        cues = [(p.get("begin"), p.get("end"), p.text) for p in ElementTree.fromstring(printed).iterfind(".//{*}p")]
    else:
        cues = re.findall(r"^Dialogue: 0,(.+?),(.+?),Default,,0,0,0,,(.*)$", printed, re.MULTILINE)
    assert plain(" ".join(text for *_, text in cues)) == plain(whisper.transcribe(CARDS).text)
    seconds = [float(time.rpartition(":")[2]) for cue in cues for time in cue[:2]]
    assert seconds[2] - seconds[1] == pytest.approx(0.25)


def test_a_chat_is_the_same(command, start_server, c_api, tmp_path):
    question = "Invent a name for a bird."
    messages = [{"role": "user", "content": question}]
    template = "{% for m in messages %}Q: {{ m.content }}\n{% endfor %}A:"
    (tmp_path / "chat.jinja").write_text(template)
    loading = {"lora": write_adapter(tmp_path / "adapter"), "draft_model": CHAT_MODEL, "cache_type": "int8", "top_k": 9}
    options = {"seed": 5, "max_tokens": 14, "dry_multiplier": 0.5}
    model_flags = [*flags(loading), "--template", tmp_path / "chat.jinja"]
    loading["template"] = template

    def served(server, **more):
        body = {"messages": messages} | options | more
        return server.request("POST", "/v1/chat/completions", body).json()["choices"][0]["message"]["content"]

    text = myna.LanguageModel(CHAT_MODEL, threads=1, offline=True, **loading).chat(messages, **options).text
    assert (
        command("chat", "-m", CHAT_MODEL, *model_flags, *flags(options), text=question).stdout.strip() == text.strip()
    )
    assert c_api("chat", CHAT_MODEL, json.dumps(messages), loading, options).stdout == text
    server = start_server("--llm", f"plain={CHAT_MODEL}", "--llm", f"tuned={CHAT_MODEL}", *model_flags)
    assert served(server, model="tuned") == text

    # Each of the model's options has an effect, and the server's own ones only on the model before them.
    for name in ("lora", "template", "top_k"):
        other = myna.LanguageModel(CHAT_MODEL, threads=1, offline=True, **loading | {name: None})
        assert other.chat(messages, **options).text != text, name
    bare = myna.LanguageModel(CHAT_MODEL, threads=1, offline=True, cache_type=loading["cache_type"])
    assert served(server, model="plain", temperature=0) == bare.chat(messages, temperature=0, **options).text


def test_speech_is_the_same(command, server, c_api, speaker, tmp_path):
    text, options = "Good morning, Anna. Tea?", {"speed": 1.25, "seed": 3}
    command("speak", "-m", VOICE, text, "-o", "printed.pcm", *flags(options))
    samples = (tmp_path / "printed.pcm").read_bytes()
    c_api("speak", VOICE, text, {}, options)
    speaker.save(text, tmp_path / "saved.pcm", **options)
    assert len(samples) > 2 * speaker.sample_rate
    assert (tmp_path / "speech.pcm").read_bytes() == (tmp_path / "saved.pcm").read_bytes() == samples

    command("speak", "-m", VOICE, text, "-o", "openai.pcm", "--rate", 24000, *flags(options))  # OpenAI fixes the rate.
    served = server.request("POST", "/v1/audio/speech", {"input": text, "response_format": "pcm"} | options)
    assert served.body == (tmp_path / "openai.pcm").read_bytes()


def test_an_embedding_is_the_same_and_close_to_the_exact_one(command, server, c_api, embedder):
    text = "A myna sings in the old fig tree."
    vector = embedder.embed(text)
    for other in (
        json.loads(command("embed", text).stdout),
        server.request("POST", "/v1/embeddings", {"input": text}).json()["data"][0]["embedding"],
        [float(line) for line in c_api("embed", EMBEDDER, text, {}, {}).stdout.split()],
    ):
        assert np.array_equal(np.float32(other), vector)
    assert np.linalg.norm(vector - myna.Embedder(precision="f32", threads=1, offline=True).embed(text)) < 0.005


def test_a_warning_reaches_every_front(command, server, c_api, whisper, tmp_path):
    cut = tmp_path / "cut.wav"
    cut.write_bytes(CARDS.read_bytes()[:-30_000])
    with pytest.warns(myna.InputWarning, match="cut off") as caught:
        whisper.transcribe(cut)
    [line] = [str(warning.message) for warning in caught]
    assert command("transcribe", "-m", "tiny", cut).stderr == f"myna: warning: {line}\n"
    assert json.loads(command("transcribe", "-m", "tiny", cut, "-f", "json").stdout)["warnings"] == [line]
    assert c_api("transcribe", "tiny", cut, {}, {}).stderr == f"{line}\n"
    for name in ("text", "srt", "vtt", "json"):
        reply = server.upload(TRANSCRIPTIONS, cut.read_bytes(), response_format=name)
        assert json.loads(reply.headers["Myna-Warnings"]) == [line.replace(str(cut), "file")]
    assert reply.json()["warnings"] == [line.replace(str(cut), "file")]
    assert "Myna-Warnings" not in server.upload(TRANSCRIPTIONS, CARDS.read_bytes()).headers


def test_the_variable_chooses_the_device_in_a_library_too(monkeypatch):
    monkeypatch.setenv("MYNA_DEVICE", "abacus")
    with pytest.raises(myna.ArgumentError, match="abacus"):
        myna.Embedder(offline=True)


# The command line keeps the spellings that it was released with, and a few options concern only a library.
SPELLINGS = {"language_per_stretch": "multilingual", "suppress_non_speech": "keep-non-speech", "use_vad": "no-vad"}
SPELLINGS |= {"word_times": "word-timestamps", "phrase_pause": "pause", "schema": "json-schema"}
SPELLINGS |= {"instruction": "instruct", "clone_transcript": "transcript", "importance_matrix": "imatrix"}
OF_A_LIBRARY = {"add_generation_prompt", "continue_final_message"}  # A typed chat never ends with the assistant.


@pytest.mark.parametrize(
    ("function", "name"),
    [(f"myna_{name}", name) for name in ("transcribe", "speak", "chat", "complete", "quantize")]
    + [("myna_detect_speech", "vad")],
)
def test_every_option_of_the_library_is_a_flag(tmp_path, function, name):
    listed = set(re.findall(r"--([a-z-]+)", run(tmp_path, PROGRAM, name, "--help").stdout))
    for option in set(options_of(function)) - OF_A_LIBRARY:
        spelled = SPELLINGS.get(option, option.replace("_", "-"))
        assert spelled in listed or f"no-{spelled}" in listed


@pytest.mark.parametrize("function", ["myna_transcribe", "myna_chat", "myna_speak"])
def test_every_numeric_option_of_the_library_is_a_field_of_the_server(server, function):
    for name in (option.name for option in options_of(function).values() if option.type in (2, 3)):
        if function == "myna_transcribe":
            reply = server.upload(TRANSCRIPTIONS, CARDS.read_bytes(), **{name: "many"})
        elif function == "myna_chat":
            reply = server.request("POST", "/v1/chat/completions", {"messages": [{}], name: "many"})
        else:
            reply = server.request("POST", "/v1/audio/speech", {"input": "Hi.", name: "many"})
        assert (reply.status, reply.error()["param"]) == (400, name)


def test_the_typed_dicts_are_up_to_date():
    written = runpy.run_path(str(ROOT / "scripts/python_options.py"))["module"]()
    assert (ROOT / "python/myna/_options.py").read_text() == written, "run scripts/python_options.py"
