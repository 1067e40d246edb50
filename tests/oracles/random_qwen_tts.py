"""Writes a Qwen3-TTS folder with seeded random weights, at the released shapes and in the released layout."""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any

import gguf
import torch
from formula import Recipe, tensor_values
from qwen_tts.core.models import Qwen3TTSConfig, Qwen3TTSForConditionalGeneration
from qwen_tts.core.tokenizer_12hz.configuration_qwen3_tts_tokenizer_v2 import Qwen3TTSTokenizerV2Config
from qwen_tts.core.tokenizer_12hz.modeling_qwen3_tts_tokenizer_v2 import Qwen3TTSTokenizerV2Model
from safetensors.torch import save_file

Json = dict[str, Any]

LANGUAGES = {"english": 2, "german": 5, "spanish": 6, "chinese": 7, "japanese": 10, "french": 13, "korean": 16}
LANGUAGES |= {"russian": 21, "italian": 22, "portuguese": 23}
DIALECTS = {"sichuan_dialect": 14, "beijing_dialect": 26}
SPEAKERS = {"serena": 1018, "vivian": 1017, "uncle_fu": 962, "ryan": 1013, "aiden": 813, "ono_anna": 825}
SPEAKERS |= {"sohee": 816, "eric": 827, "dylan": 830}
MARKS = {"pad": 100, "bos": 101, "eos_token": 102, "think": 106, "nothink": 107, "think_bos": 108, "think_eos": 109}
ADDED_TOKENS = {"<|endoftext|>": 0, "<|im_start|>": 1, "<|im_end|>": 2}
SAMPLING = {"temperature": 0.9, "top_k": 50, "top_p": 1.0}
GENERATION = {"do_sample": True, "subtalker_dosample": True, "repetition_penalty": 1.05, "max_new_tokens": 8192}
GENERATION |= SAMPLING | {f"subtalker_{name}": value for name, value in SAMPLING.items()}
FEATURES = {"feature_extractor_type": "EncodecFeatureExtractor", "feature_size": 1, "sampling_rate": 24000}


def stack(layers: int, width: int, mlp: int, heads: int, key_heads: int, head_size: int, base: float) -> Json:
    sizes = {"num_hidden_layers": layers, "hidden_size": width, "intermediate_size": mlp, "head_dim": head_size}
    return sizes | {"num_attention_heads": heads, "num_key_value_heads": key_heads, "rope_theta": base}


def codec_config(decoder: Json, encoder: Json) -> Json:
    rates = {"upsample_rates": [8, 5, 4, 3], "upsampling_ratios": [2, 2], "num_quantizers": 16, "rms_norm_eps": 1e-5}
    inner = {"vector_quantization_hidden_dimension": encoder["codebook_dim"], "upsample_groups": encoder["hidden_size"]}
    return {
        "model_type": "qwen3_tts_tokenizer_12hz",
        "encoder_valid_num_quantizers": 16,
        "decoder_config": decoder | rates,
        "encoder_config": encoder | inner | {"upsampling_ratios": [8, 6, 5, 4], "norm_eps": 1e-5},
    }


def model_config(kind: str, size: str, talker: Json, predictor: Json, plain_tokens: int) -> Json:
    """The text's and the codec's special ids keep their released distances from the last plain one."""
    codes = predictor["vocab_size"]
    presets = SPEAKERS if kind == "custom_voice" else {}
    dialects = {"eric": "sichuan_dialect", "dylan": "beijing_dialect"}
    pairs = talker["head_dim"] // 2
    sections = [pairs - 2 * (pairs * 5 // 16), pairs * 5 // 16, pairs * 5 // 16]
    common = {"num_code_groups": 16, "rms_norm_eps": 1e-6}
    details = {
        "vocab_size": codes + 1024,
        "rope_scaling": {"rope_type": "default", "interleaved": True, "mrope_section": sections},
        "code_predictor_config": predictor | common,
        "codec_language_id": {name: codes + i for name, i in (LANGUAGES | (DIALECTS if presets else {})).items()},
        "spk_id": {name: codes + i for name, i in presets.items()},
        "spk_is_dialect": {name: dialects.get(name, False) for name in presets},
    }
    marks = {f"codec_{name}_id": codes + i for name, i in MARKS.items()}
    text_marks = {"im_start": 1, "im_end": 2, "tts_pad": 28, "tts_bos": 29, "tts_eos": 30}
    config = {"model_type": "qwen3_tts", "tokenizer_type": "qwen3_tts_tokenizer_12hz"}
    config |= {"tts_model_type": kind, "tts_model_size": size, "talker_config": talker | common | marks | details}
    if kind == "base":
        config["speaker_encoder_config"] = {"enc_dim": talker["hidden_size"], "sample_rate": 24000}
    return config | {f"{name}_token_id": plain_tokens + i for name, i in text_marks.items()}


# The gain of a matrix whose name matches. Branches stay below their trunk, and samples are seldom clipped.
GAINS = {
    r"decoder\.6\.": 0.2,
    r"encoder\.layers\.0\.": 10,
    r"speaker_encoder\.blocks\.0\.": 0.2,
    r"decoder\..*conv2|\.block\.3\.conv\.|talker.*(o|down)_proj": 0.3,
    r"\.block\.1\.conv\.": 0.8,
    r"_head": 3,
    r"": 1,
}
# The centre and the spread of any other tensor.
RANGES = {
    r"text_embedding": (0, 1.7),
    r"codec_embedding": (0, 0.5),
    r"embed(ding)?_sum": (0, 1),
    r"cluster_usage": (2, 0.1),
    r"alpha$": (0, 0.3),
    r"beta$": (0.7, 0.3),
    r"(\.scale|gamma)$": (0.3, 0.1),
    r"norm\.weight|initialized": (1, 0.2),
    r"bias$": (0, 0.05),
}


def recipe_for(model: torch.nn.Module, name: str, shape: list[int]) -> Recipe:
    for pattern, (centre, spread) in RANGES.items():
        if re.search(pattern, name):
            return [centre, spread, *shape]
    layer = model.get_submodule(name.rpartition(".")[0])
    turned = isinstance(layer, torch.nn.ConvTranspose1d)
    inputs = shape[0] * shape[2] // layer.stride[0] if turned else math.prod(shape[1:])
    gain = next(gain for pattern, gain in GAINS.items() if re.search(pattern, name))
    return [0, round(gain * math.sqrt(3 / inputs), 4), *shape]


def write_network(folder: Path, config: Json, dtype: torch.dtype) -> dict[str, Recipe]:
    """The official classes say which tensors there are."""
    with torch.device("meta"):
        if config["model_type"] == "qwen3_tts":
            model = Qwen3TTSForConditionalGeneration(Qwen3TTSConfig(**config))
        else:
            model = Qwen3TTSTokenizerV2Model(Qwen3TTSTokenizerV2Config(**config))
    recipes = {name: recipe_for(model, name, list(tensor.shape)) for name, tensor in model.state_dict().items()}
    tensors = {name: torch.from_numpy(tensor_values(name, recipe)).to(dtype) for name, recipe in recipes.items()}
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config))
    return recipes


def write_codec(folder: Path, config: Json) -> dict[str, Recipe]:
    recipes = write_network(folder / "speech_tokenizer", config, torch.float32)
    (folder / "speech_tokenizer/preprocessor_config.json").write_text(json.dumps(FEATURES))
    return recipes


def write_text_files(folder: Path, tokens: list[str], merges: list[str]) -> None:
    added = {len(tokens) + i: {"content": token, "special": True} for token, i in ADDED_TOKENS.items()}
    files = {
        "vocab.json": {token: i for i, token in enumerate(tokens)},
        "tokenizer_config.json": {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added},
        "preprocessor_config.json": {"processor_class": "Qwen3TTSProcessor"},
        "generation_config.json": GENERATION,
    }
    for name, contents in files.items():
        (folder / name).write_text(json.dumps(contents, ensure_ascii=False))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *merges, ""]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="any Qwen2 or Qwen3 GGUF, such as ggml-vocab-qwen2.gguf")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", choices=["0b6", "1b7"], default="0b6")
    parser.add_argument("--kind", choices=["base", "custom_voice", "voice_design"], default="base")
    options = parser.parse_args()

    decoder = stack(8, 512, 1024, 16, 16, 64, 1e4) | {"codebook_size": 2048, "codebook_dim": 512}
    decoder |= {"latent_dim": 1024, "decoder_dim": 1536, "sliding_window": 72}
    encoder = stack(8, 512, 2048, 8, 8, 64, 1e4) | {"codebook_size": 2048, "codebook_dim": 256}
    write_codec(options.folder, codec_config(decoder, encoder | {"num_filters": 64, "num_quantizers": 32}))

    plain_tokens = 151643
    width = 1024 if options.size == "0b6" else 2048
    talker = stack(28, width, 3 * width, 16, 8, 128, 1e6) | {"text_vocab_size": 151936, "text_hidden_size": 2048}
    predictor = stack(5, 1024, 3072, 16, 8, 128, 1e6) | {"vocab_size": 2048}
    config = model_config(options.kind, options.size, talker, predictor, plain_tokens)
    write_network(options.folder, config, torch.bfloat16)

    fields = gguf.GGUFReader(options.vocabulary).fields
    tokens, merges = (fields[f"tokenizer.ggml.{name}"].contents() for name in ("tokens", "merges"))
    write_text_files(options.folder, tokens[:plain_tokens], merges)


if __name__ == "__main__":
    main()
