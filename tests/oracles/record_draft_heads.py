"""Records tests/data/draft_heads.json: the logits of draft heads on tiny models, in float32.

A multi-token prediction head is one of the model's own layers from `transformers`, EAGLE-3 is written out here from
its paper, and Gemma 4's assistant is `transformers`' class. With --llama-cpp it also converts each model and head, and
with MYNA_CONVERTED_MODELS set to the output folder the tests hold those files to the same logits.
"""

import argparse
import json
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from attention_cases import GEMMA4_SPREADS, GLOBAL, LOCAL, gemma4
from formula import Recipe, tensor_values
from record_language_models import CASES
from recording import rounded, save
from safetensors.numpy import load_file, save_file
from tiny_models import TOKENS, VOCABULARY, Case, Json, recipe_for, sizes
from torch import Tensor

FURTHER = 2  # The model reads all tokens but the last 1 + FURTHER. The head goes on over those from its own features.
READ = len(TOKENS) - 1 - FURTHER
STRIDE = 13
WIDTH = 64


def values_of(recipes: dict[str, Recipe]) -> dict[str, Any]:
    return {name: tensor_values(name, recipe) for name, recipe in recipes.items()}


def recipes_of(shapes: dict[str, list[int]]) -> dict[str, Recipe]:
    return {name: recipe_for(name, shape, {}) for name, shape in shapes.items()}


def rms_norm(x: Tensor, scale: Tensor, epsilon: float) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + epsilon) * scale


def with_further_steps(head: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], features: Tensor) -> Tensor:
    """`head` takes the tokens and features of all positions, and gives their logits and next features."""
    for _ in range(FURTHER + 1):
        logits, following = head(torch.tensor(TOKENS[1 : len(features) + 1]), features)
        features = torch.cat([features, following[-1:]])
    return logits


def record_mtp(name: str, like: int, folder: Path) -> Json:
    """The head's block has the shapes of the model's layer `like`. The folder ends as the model with its head."""
    case = CASES[name]
    config, own = case.save(folder)
    model = case.load(folder)
    text = config.get("text_config", config)
    is_qwen = name.startswith("qwen")
    block = "mtp.layers.0." if is_qwen else f"model.layers.{text['num_hidden_layers']}."
    parts = ["pre_fc_norm_embedding", "pre_fc_norm_hidden", "norm", "fc"] if is_qwen else []
    parts = parts or ["enorm", "hnorm", "shared_head.norm", "eh_proj"]
    names = [f"{'mtp.' if is_qwen else block}{part}.weight" for part in parts]
    twins = {key: block + key.split(f"layers.{like}.")[1] for key in own if f"layers.{like}." in key}
    recipes = {twin: own[key] for key, twin in twins.items()}
    recipes |= recipes_of(dict(zip(names, [[WIDTH]] * 3 + [[WIDTH, 2 * WIDTH]], strict=True)))
    values, stored = values_of(recipes), load_file(folder / "model.safetensors")

    # A second model has the head's block as its layer `like`, whose input and output are taken over.
    save_file(
        stored | {key: values[twin] for key, twin in twins.items()}, folder / "model.safetensors", {"format": "pt"}
    )
    carrier = case.load(folder).get_decoder()
    seen: dict[str, Tensor] = {}
    carrier.layers[like].register_forward_pre_hook(lambda _, inputs: (seen["input"], *inputs[1:]))
    carrier.layers[like].register_forward_hook(lambda _, __, output: seen.update(output=output))
    *scales, projection = (torch.tensor(values[key]) for key in names)
    embedding_scale, feature_scale, final_scale = (scale + (1 if is_qwen else 0) for scale in scales)
    epsilon = text["rms_norm_eps"]

    def head(tokens: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        embedded = rms_norm(model.get_input_embeddings()(tokens), embedding_scale, epsilon)
        seen["input"] = (torch.cat([embedded, rms_norm(features, feature_scale, epsilon)], -1) @ projection.T)[None]
        carrier(input_ids=tokens[None], use_cache=False)
        following = rms_norm(seen["output"][0], final_scale, epsilon)
        return model.lm_head(following), following

    logits = with_further_steps(head, model.get_decoder()(input_ids=torch.tensor([TOKENS[:READ]])).last_hidden_state[0])
    text.pop("num_mtp_layers", None)
    text["mtp_num_hidden_layers" if is_qwen else "num_nextn_predict_layers"] = 1
    (folder / "config.json").write_text(json.dumps(config))
    save_file(stored | values, folder / "model.safetensors", {"format": "pt"})
    return {"model": name, "is_inside": True, "config": json.dumps(config), "tensors": recipes, "logits": logits}


def causal_attention(queries: Tensor, keys: Tensor, values: Tensor, base: float) -> Tensor:
    """Over heads of size 16, with Llama's RoPE."""
    queries, keys, values = (x.unflatten(-1, (-1, 16)).transpose(0, 1) for x in (queries, keys, values))
    angles = torch.arange(queries.shape[1])[:, None] * base ** (-torch.arange(8) / 8)

    def turned(x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return torch.cat(
            [first * angles.cos() - second * angles.sin(), second * angles.cos() + first * angles.sin()], -1
        )

    found = torch.nn.functional.scaled_dot_product_attention(
        turned(queries), turned(keys), values, is_causal=True, enable_gqa=True
    )
    return found.transpose(0, 1).flatten(1)


def record_eagle3(name: str, is_speculators: bool, folder: Path) -> Json:
    """In the layout of the paper's authors, or in that of the `speculators` library with every optional part."""
    config, _ = CASES[name].save(folder)
    layers, count = config["num_hidden_layers"], 32
    taps = [0, 1, 3] if is_speculators else [2, layers // 2, layers - 3]
    block = "layers.0." if is_speculators else "midlayer."
    shapes = {f"{part}.weight": [WIDTH] for part in ["input_layernorm", "hidden_norm", "post_attention_layernorm"]}
    shapes |= {f"self_attn.{part}_proj.weight": [rows, 2 * WIDTH] for part, rows in [("q", 64), ("k", 32), ("v", 32)]}
    shapes |= {"self_attn.o_proj.weight": [WIDTH, 64], "mlp.down_proj.weight": [WIDTH, 96]}
    shapes |= {"mlp.gate_proj.weight": [96, WIDTH], "mlp.up_proj.weight": [96, WIDTH]}
    shapes = {block + key: shape for key, shape in shapes.items()}
    shapes |= {"fc.weight": [WIDTH, 3 * WIDTH], "norm.weight": [WIDTH], "lm_head.weight": [count, WIDTH]}
    settings = sizes("llama", 1, rope_theta=300.0, head_dim=16)
    if is_speculators:
        shapes |= {"embed_tokens.weight": [VOCABULARY, WIDTH], "input_norm.weight": [3 * WIDTH]}
        settings = {"transformer_layer_config": settings, "eagle_aux_hidden_state_layer_ids": taps}
        settings |= {"norm_before_residual": True, "norm_before_fc": True}
    settings |= {
        "draft_vocab_size": count,
        "architectures": ["Eagle3Speculator" if is_speculators else "LlamaForCausalLM"],
    }
    recipes = recipes_of(shapes)
    weights = {
        key.removeprefix(block).removesuffix(".weight"): torch.tensor(x) for key, x in values_of(recipes).items()
    }
    model = CASES[name].load(folder)
    embedding = weights.get("embed_tokens", model.get_input_embeddings().weight)

    def norm(x: Tensor, key: str) -> Tensor:
        return rms_norm(x, weights[key], 0.01)

    def head(tokens: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        normalized = norm(features, "hidden_norm")
        joined = torch.cat([norm(embedding[tokens], "input_layernorm"), normalized], -1)
        queries, keys, values = (joined @ weights[f"self_attn.{part}_proj"].T for part in "qkv")
        x = normalized if is_speculators else features
        x = x + causal_attention(queries, keys, values, 300.0) @ weights["self_attn.o_proj"].T
        gate, up = (norm(x, "post_attention_layernorm") @ weights[f"mlp.{part}_proj"].T for part in ["gate", "up"])
        x = x + (torch.nn.functional.silu(gate) * up) @ weights["mlp.down_proj"].T
        return norm(x, "norm") @ weights["lm_head"].T, x

    hidden = model(input_ids=torch.tensor([TOKENS[:READ]]), output_hidden_states=True).hidden_states
    states = torch.cat([hidden[layer][0] for layer in taps], -1)
    logits = with_further_steps(head, (norm(states, "input_norm") if is_speculators else states) @ weights["fc"].T)
    distances = [index // 2 * 3 for index in range(count)]
    (folder / "head").mkdir()
    (folder / "head/config.json").write_text(json.dumps(settings))
    save_file(values_of(recipes) | {"d2t": np.array(distances)}, folder / "head/model.safetensors", {"format": "pt"})
    return {"model": name, "config": json.dumps(settings), "tensors": recipes, "d2t": distances, "logits": logits}


def record_assistant(name: str, folder: Path) -> Json:
    CASES[name].save(folder)
    model = CASES[name].load(folder)
    text = gemma4("gemma4_text", [LOCAL, LOCAL, GLOBAL], hidden_size=32, hidden_size_per_layer_input=0)
    text |= {"vocab_size_per_layer_input": 0, "final_logit_softcapping": None}
    settings = {"model_type": "gemma4_assistant", "text_config": text, "backbone_hidden_size": WIDTH}
    case = Case("Gemma4AssistantForCausalLM", settings, spreads=GEMMA4_SPREADS)
    config, recipes = case.save(folder / "head")
    assistant = case.load(folder / "head")

    read = model.get_decoder()(input_ids=torch.tensor([TOKENS[:READ]]), return_shared_kv_states=True, use_cache=False)
    shared = dict(read.shared_kv_states)
    shared[LOCAL] = tuple(x[:, :, -text["sliding_window"] :] for x in shared[LOCAL])  # What a cache would hold.
    features, rows = read.last_hidden_state[:, -1:], []
    for token in TOKENS[READ:]:
        joined = torch.cat([model.get_input_embeddings()(torch.tensor([[token]])), features], -1)
        output = assistant(inputs_embeds=joined, position_ids=torch.tensor([[READ]]), shared_kv_states=shared)
        features = output.last_hidden_state
        rows.append(output.logits[0, 0])
    return {"model": name, "config": json.dumps(config), "tensors": recipes, "logits": torch.stack(rows)}


def convert(record: Json, folder: Path, scripts: Path) -> None:
    """Writes model.gguf and head.gguf, and whole.gguf if the head is inside. They have no tokenizer."""
    import conversion

    def set_no_vocabulary(self: conversion.TextModel) -> None:
        self.gguf_writer.add_tokenizer_model("none")
        self.gguf_writer.add_vocab_size(VOCABULARY)

    def run(source: Path, output: str, *options: str) -> None:
        kind = conversion.get_model_class(json.loads((source / "config.json").read_text())["architectures"][0])
        kind.set_vocab, kind.no_mtp, kind.mtp_only = set_no_vocabulary, False, False
        (source / "tokenizer.json").write_text(
            json.dumps({"model": {"vocab": list(range(VOCABULARY))}, "added_tokens": []})
        )
        sys.argv = ["convert", str(source), "--outtype", "f32", "--outfile", str(folder / output), *options]
        runpy.run_path(str(scripts / "convert_hf_to_gguf.py"), run_name="__main__")

    if record["model"] == "deepseek_v3":
        return  # The converter drops its head.
    if record.get("is_inside"):
        run(folder, "whole.gguf")
        run(folder, "model.gguf", "--no-mtp")
        run(folder, "head.gguf", "--mtp")
    else:
        run(folder, "model.gguf")
        run(folder / "head", "head.gguf", "--target-model-dir", str(folder))


HEADS: dict[str, Callable[[Path], Json]] = {
    "qwen35": lambda folder: record_mtp("qwen35", 1, folder),
    "qwen35_moe": lambda folder: record_mtp("qwen35_moe", 1, folder),
    "deepseek_v3": lambda folder: record_mtp("deepseek_v3", 1, folder),
    "glm4_moe": lambda folder: record_mtp("glm4_moe", 1, folder),
    "glm4_moe_lite": lambda folder: record_mtp("glm4_moe_lite", 1, folder),
    "eagle3": lambda folder: record_eagle3("gemma3", False, folder),
    "eagle3_speculators": lambda folder: record_eagle3("smollm3", True, folder),
    "gemma4_assistant": lambda folder: record_assistant("gemma4", folder),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", nargs=2, type=Path, metavar=("CHECKOUT", "OUTPUT"))
    converting = parser.parse_args().llama_cpp
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    with tempfile.TemporaryDirectory() as temporary:
        root = converting[1] / "heads" if converting else Path(temporary)
        shutil.rmtree(root, ignore_errors=True)
        cases = {name: record(root / name) for name, record in HEADS.items()}
        for record in cases.values():
            record["logits"] = rounded(record["logits"].flatten()[::STRIDE])
        save("draft_heads.json", {"read": READ, "stride": STRIDE, "cases": cases})
    if converting:
        sys.path.insert(0, str(converting[0]))
        for name, record in cases.items():
            convert(record, root / name, converting[0])


if __name__ == "__main__":
    main()
