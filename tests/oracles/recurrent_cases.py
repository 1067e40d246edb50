"""Tiny models with recurrent layers, and Granite. RWKV 7 is not in transformers, so its makers' package runs it."""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from formula import Recipe
from safetensors.torch import load_file, save_file
from tiny_models import ALL_LINEAR, VOCABULARY, Case, Json, refill, sizes

# From flash-linear-attention's names, which published folders have, to those of the `rwkv` package.
RWKV_NAMES = {
    r"model\.embeddings": "emb",
    r"model\.norm": "ln_out",
    r"model\.layers": "blocks",
    "lm_head": "head",
    "pre_norm": "ln0",
    "attn_norm": "ln1",
    "ffn_norm": "ln2",
    "g_norm": "ln_x",
    "attn": "att",
    "r_proj": "receptance",
    "k_proj": "key",
    "v_proj": "value",
    "o_proj": "output",
    r"_lora\.lora\.0\.weight": "1",
    r"_lora\.lora\.2\.weight": "2",
    r"_lora\.lora\.2\.bias": "0",
}
RWKV_RANKS = {"w": "decay_low_rank_dim", "a": "a_low_rank_dim", "v": "v_low_rank_dim", "g": "gate_low_rank_dim"}


def rwkv_shapes(settings: Json) -> dict[str, list[int]]:
    width, hidden, head_size = settings["hidden_size"], settings["intermediate_size"], settings["head_dim"]
    shapes = {"model.embeddings.weight": [VOCABULARY, width], "lm_head.weight": [VOCABULARY, width]}
    norms = ["model.norm", "model.layers.0.pre_norm"]
    for layer in range(settings["num_hidden_layers"]):
        block = {"ffn.x_k": [width], "ffn.key.weight": [hidden, width], "ffn.value.weight": [width, hidden]}
        block |= {"attn.k_k": [width], "attn.k_a": [width], "attn.r_k": [width // head_size, head_size]}
        block |= {f"attn.x_{initial}": [1, 1, width] for initial in "rwkvag"}
        block |= {f"attn.{initial}_proj.weight": [width, width] for initial in "rkvo"}
        for initial in "wavg" if layer > 0 else "wag":
            name, rank = f"attn.{initial}_lora.lora", settings[RWKV_RANKS[initial]]
            block |= {f"{name}.0.weight": [rank, width], f"{name}.2.weight": [width, rank]}
            block |= {} if initial == "g" else {f"{name}.2.bias": [width]}
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in block.items()}
        norms += [f"model.layers.{layer}.{name}" for name in ["attn_norm", "attn.g_norm", "ffn_norm"]]
    return shapes | {f"{norm}.{part}": [width] for norm in norms for part in ["weight", "bias"]}


class RwkvNetwork(torch.nn.Module):
    """The makers' model of a folder's weights, called as transformers' models are."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        os.environ |= {"RWKV_V7_ON": "1", "RWKV_JIT_ON": "0"}
        # The package asks for TorchScript whatever the setting, and PyTorch no longer has it.
        uncompiled = {"ScriptModule": torch.nn.Module, "script_method": lambda code: code, "script": lambda code: code}
        with mock.patch.multiple(torch.jit, create=True, **uncompiled):
            from rwkv.model import RWKV

        tensors = {}
        for stored, tensor in load_file(folder / "model.safetensors").items():
            name = stored
            for pattern, replacement in RWKV_NAMES.items():
                name = re.sub(pattern, replacement, name)
            tensors[name] = tensor.t() if "_lora" in stored else tensor
        torch.save(tensors, folder / "makers.pth")
        self.network = RWKV(str(folder / "makers"), "cpu fp32")

    def forward(self, input_ids: torch.Tensor) -> SimpleNamespace:
        logits, _ = self.network.forward(input_ids[0].tolist(), None, full_output=True)
        return SimpleNamespace(logits=logits[None])


class RwkvCase(Case):
    def save(self, folder: Path) -> tuple[Json, dict[str, Recipe]]:
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / "model.safetensors"
        save_file({name: torch.zeros(shape) for name, shape in rwkv_shapes(self.settings).items()}, file)
        config = self.settings | {"architectures": [self.model_class]}
        (folder / "config.json").write_text(json.dumps(config))
        return config, refill(file, self.spreads)

    def load(self, folder: Path) -> Any:
        return RwkvNetwork(folder)


class GraniteHybridCase(Case):
    def save(self, folder: Path) -> tuple[Json, dict[str, Recipe]]:
        """transformers 5 renames the layers' types, and llama.cpp's converter knows only the published names."""
        config, tensors = super().save(folder)
        return config | {"layer_types": self.settings["layer_types"]}, tensors


def without_attention(model_type: str, layers: int = 2, **others: Any) -> Json:
    return {"model_type": model_type, "vocab_size": VOCABULARY, "num_hidden_layers": layers, "hidden_size": 64} | others


def granite(model_type: str, layers: int = 1, **others: Any) -> Json:
    multipliers = {"embedding_multiplier": 3.0, "residual_multiplier": 0.4, "attention_multiplier": 0.125}
    return sizes(model_type, layers, logits_scaling=2.0, rope_theta=500.0, **multipliers, **others)


def lfm2(model_type: str, **others: Any) -> Json:
    settings = sizes(model_type, 3, norm_eps=0.01, conv_L_cache=3, **others)
    del settings["rms_norm_eps"]
    return settings


MAMBA = {"state_size": 16, "conv_kernel": 4, "time_step_rank": 6}
MAMBA2 = {"num_heads": 8, "head_dim": 16, "n_groups": 2, "state_size": 32, "conv_kernel": 4, "chunk_size": 16}
GRANITE_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2, "intermediate_size": 32}
GRANITE_DENSE = {"num_local_experts": 0, "num_experts_per_tok": 0, "shared_intermediate_size": 96}
GRANITE_MAMBA = {"mamba_n_heads": 8, "mamba_d_head": 16, "mamba_d_state": 32, "mamba_chunk_size": 16}
LFM2_WIDTH = {"block_ff_dim": 130, "block_multiple_of": 32, "block_ffn_dim_multiplier": 1.0}
LFM2_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "num_dense_layers": 2}
# llama.cpp and the makers fix the epsilon of the heads' norms at what these sizes give.
RWKV7 = {"hidden_size": 128, "head_dim": 64, "norm_eps": 1e-5, "intermediate_size": 96, "hidden_act": "sqrelu"}
RWKV7 |= {"decay_low_rank_dim": 16, "a_low_rank_dim": 24, "v_low_rank_dim": 8, "gate_low_rank_dim": 32}

CASES = {
    "mamba": Case("MambaForCausalLM", without_attention("mamba", layer_norm_epsilon=0.01, **MAMBA)),
    # llama.cpp has one epsilon for all its norms.
    "mamba_falcon": Case(
        "FalconMambaForCausalLM",
        without_attention("falcon_mamba", 1, layer_norm_epsilon=1e-6, tie_word_embeddings=False, **MAMBA),
    ),
    "mamba2": Case("Mamba2ForCausalLM", without_attention("mamba2", layer_norm_epsilon=0.01, **MAMBA2)),
    "granite": Case("GraniteForCausalLM", granite("granite")),
    "granite_moe": Case("GraniteMoeForCausalLM", granite("granitemoe", **GRANITE_EXPERTS)),
    "granite_shared": Case(
        "GraniteMoeSharedForCausalLM", granite("granitemoeshared", shared_intermediate_size=64, **GRANITE_EXPERTS)
    ),
    "granite4": GraniteHybridCase(
        "GraniteMoeHybridForCausalLM",
        granite(
            "granitemoehybrid",
            layer_types=["attention"],
            position_embedding_type="rope",
            tie_word_embeddings=True,
            **GRANITE_DENSE,
        ),
    ),
    "granite_hybrid": GraniteHybridCase(
        "GraniteMoeHybridForCausalLM",
        granite(
            "granitemoehybrid",
            3,
            layer_types=["mamba", "attention", "mamba"],
            position_embedding_type="nope",
            shared_intermediate_size=64,
            **GRANITE_MAMBA,
            **GRANITE_EXPERTS,
        ),
    ),
    "granite_hybrid_lora": GraniteHybridCase(
        "GraniteMoeHybridForCausalLM",
        granite("granitemoehybrid", 2, layer_types=["mamba", "attention"], **GRANITE_MAMBA, **GRANITE_DENSE),
        adapters=ALL_LINEAR,
        lost_in_gguf=True,
    ),
    "lfm2": Case("Lfm2ForCausalLM", lfm2("lfm2", full_attn_idxs=[1], block_auto_adjust_ff_dim=True, **LFM2_WIDTH)),
    "lfm2_moe": Case(
        "Lfm2MoeForCausalLM", lfm2("lfm2_moe", layer_types=["conv", "full_attention", "conv"], **LFM2_EXPERTS)
    ),
    "rwkv7": RwkvCase("RWKV7ForCausalLM", without_attention("rwkv7", 3, **RWKV7)),
}
