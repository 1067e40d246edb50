"""Records what the official qwen-tts package makes of tiny random models, or of the model in a given folder."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from qwen_tts.core.models import Qwen3TTSConfig, Qwen3TTSForConditionalGeneration
from qwen_tts.core.tokenizer_12hz.modeling_qwen3_tts_tokenizer_v2 import Qwen3TTSTokenizerV2Model
from random_qwen_tts import Json, codec_config, model_config, stack, write_codec, write_network, write_text_files
from recording import SPEECH, rounded, save
from transformers import Qwen2TokenizerFast
from transformers.models.qwen2.tokenization_qwen2 import bytes_to_unicode

REFERENCE_FRAMES = 9
LONG = "It's 12 o'clock, and the cafe\u0301 by the river shuts soon."  # The accent is composed before tokenizing.
CASES: dict[str, list[Json]] = {
    "base": [
        {"text": "Hello.", "language": "english", "clone": True, "streaming": True},
        {"text": LONG, "clone": True, "streaming": False},
        {"text": "Hi.", "clone": True, "transcript": "Go.", "streaming": True},  # The text ends before the clip does.
        {"text": LONG, "language": "german", "clone": True, "transcript": "Go forward.", "streaming": True},
        {"text": "你好。", "language": "chinese", "clone": True, "transcript": "Go forward.", "streaming": False},
    ],
    "custom_voice": [
        {"text": "Hello.", "preset": "Ryan", "language": "English", "streaming": False},
        {"text": "你好。", "preset": "eric", "streaming": True},  # A dialect.
        {"text": LONG, "preset": "dylan", "language": "french", "instruction": "Whisper.", "streaming": False},
    ],
    "voice_design": [
        {"text": "Hello.", "instruction": "A deep, slow voice.", "streaming": False},
        {"text": LONG, "language": "italian", "instruction": "A child.", "streaming": True},
    ],
}


def clip(length: int) -> torch.Tensor:
    """Speech, repeated to that length and taken to be at 24 kHz."""
    return torch.from_numpy(np.resize(np.fromfile(SPEECH / "goforward.raw", "<i2") / np.float32(32768), length))


def record_codec(folder: Path, frames: int, stride: int, lengths: list[int]) -> Json:
    codec = Qwen3TTSTokenizerV2Model.from_pretrained(folder / "speech_tokenizer", dtype=torch.float32).eval()
    codes = np.random.default_rng(1).integers(0, codec.decoder.config.codebook_size, (frames, 16))
    samples = codec.decoder(torch.from_numpy(codes).T[None]).flatten()  # In one pass, which `decode` is not.

    def encoded(length: int) -> Json:
        found = codec.encode(clip(length)[None], torch.ones(1, length, dtype=torch.int64)).audio_codes[0]
        return {"samples": length, "codes": found.flatten().tolist()}

    decoded = {"codes": codes.flatten().tolist(), "stride": stride, "samples": rounded(samples[::stride], 5)}
    return {"decoded": decoded, "encoded": [encoded(length) for length in lengths]}


def generate(model: Any, tokenizer: Any, case: Json, voice: Json, most_frames: int) -> list[int]:
    def ids(text: str) -> list[torch.Tensor]:
        return [tokenizer(text, return_tensors="pt").input_ids]

    inputs: Json = {"speakers": [case.get("preset")], "languages": [case.get("language", "auto")]}
    if "instruction" in case:
        inputs["instruct_ids"] = ids(f"<|im_start|>user\n{case['instruction']}<|im_end|>\n")
    if in_context := "transcript" in case:
        inputs["ref_ids"] = ids(f"<|im_start|>assistant\n{case['transcript']}<|im_end|>\n")
    if "clone" in case:
        inputs["voice_clone_prompt"] = {
            "ref_code": [torch.tensor(voice["codes"]).view(-1, 16) if in_context else None],
            "ref_spk_embedding": [torch.tensor(voice["vector"])],
            "x_vector_only_mode": [not in_context],
            "icl_mode": [in_context],
        }
    text = ids(f"<|im_start|>assistant\n{case['text']}<|im_end|>\n<|im_start|>assistant\n")
    greedy = {"do_sample": False, "subtalker_dosample": False, "max_new_tokens": most_frames + 1}
    codes, _ = model.generate(text, non_streaming_mode=not case["streaming"], **greedy, **inputs)
    return codes[0].flatten().tolist()


def record_model(folder: Path, most_frames: int) -> Json:
    config = Qwen3TTSConfig.from_pretrained(folder)
    model = Qwen3TTSForConditionalGeneration.from_pretrained(folder, config=config, dtype=torch.float32).eval()
    tokenizer = Qwen2TokenizerFast.from_pretrained(folder, fix_mistral_regex=False)
    voice: Json = {}
    if config.tts_model_type == "base":
        samples = clip(1920 * REFERENCE_FRAMES)[None]
        codes = model.speech_tokenizer.model.encode(samples, torch.ones_like(samples, dtype=torch.int64)).audio_codes
        vector = model.extract_speaker_embedding(clip(40000).numpy(), 24000)
        voice = {"samples": 40000, "vector": rounded(vector), "codes": codes[0].flatten().tolist()}
    cases = [
        case for case in CASES[config.tts_model_type] if "instruction" not in case or config.tts_model_size != "0b6"
    ]
    cases = [case | {"codes": generate(model, tokenizer, case, voice, most_frames)} for case in cases]
    return {"voice": voice, "most_frames": most_frames, "cases": cases}


def tiny_vocabulary() -> tuple[list[str], list[str]]:
    """The bytes, and a few words. The prompt needs "assistant" to be one token."""
    words = ["assistant", "user", "Ġthe", "##"]
    pairs = [(word[:i], word[i]) for word in words for i in range(1, len(word))]
    return [*bytes_to_unicode().values(), *("".join(pair) for pair in pairs)], [" ".join(pair) for pair in pairs]


def record_tiny_models(folder: Path) -> Json:
    decoder = stack(2, 32, 64, 4, 4, 16, 100.0) | {"codebook_size": 64, "codebook_dim": 32}
    decoder |= {"latent_dim": 48, "decoder_dim": 64, "sliding_window": 5}
    encoder = stack(2, 32, 64, 2, 2, 16, 200.0) | {"codebook_size": 64, "codebook_dim": 16}
    codec = codec_config(decoder, encoder | {"num_filters": 4, "num_quantizers": 17, "sliding_window": 5})
    record = {"codec": {"config": json.dumps(codec), "tensors": write_codec(folder, codec)}}
    record |= record_codec(folder, frames=120, stride=97, lengths=[1, 1921, 100001])

    tokens, merges = tiny_vocabulary()
    write_text_files(folder, tokens, merges)
    record["files"] = {name: (folder / name).read_text() for name in ("vocab.json", "merges.txt")}
    record["models"] = {}
    talker = stack(2, 64, 96, 4, 2, 32, 1e3) | {"text_vocab_size": 320, "text_hidden_size": 48}
    for kind in CASES:
        predictor = stack(2, 64 if kind == "base" else 32, 80, 2, 1, 16, 50.0) | {"vocab_size": 64}
        config = model_config(kind, "0b6" if kind == "base" else "1b7", talker, predictor, len(tokens))
        if kind == "base":
            sizes = {"enc_channels": [16, 16, 16, 16, 48], "enc_se_channels": 8, "enc_attention_channels": 12}
            config["speaker_encoder_config"] |= sizes
        tensors = write_network(folder, config, torch.float32)
        record["models"][kind] = {"config": json.dumps(config), "tensors": tensors} | record_model(folder, 20)
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="a model of any size, with trained or random weights")
    parser.add_argument("record", type=Path, nargs="?", help="where to write its record")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    if options.folder and not options.record:
        parser.error("a folder needs a path for its record")
    if options.folder:
        record = record_codec(options.folder, frames=310, stride=1, lengths=[11 * 24000 + 1])
        options.record.write_text(json.dumps(record | {"models": {"given": record_model(options.folder, 4)}}))
    else:
        with tempfile.TemporaryDirectory() as folder:
            save("qwen_tts.json", record_tiny_models(Path(folder)))


if __name__ == "__main__":
    main()
