"""Tiny models whose weights come from a formula. Each file named *_cases.py adds CASES of its own."""

import json
import math
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers
from formula import Recipe, tensor_values
from safetensors import safe_open
from safetensors.numpy import save_file

Json = dict[str, Any]

VOCABULARY = 96
TOKENS = [(7 * i * i + 3 * i + 5) % VOCABULARY for i in range(40)]
LOGIT_STRIDE = 31


Spreads = dict[str, tuple[float, float]]  # A centre and a spread for the tensors whose names end so.


def recipe_for(name: str, shape: list[int], spreads: Spreads | None = None) -> Recipe:
    for ending, (centre, spread) in (spreads or {}).items():
        if name.endswith(ending):
            return [centre, spread, *shape]
    if name.endswith("ssm_a"):  # Only a negative rate decays.
        return [-1, 0.5, *shape]
    if len(shape) == 1 and "shexp" not in name:
        return [1 if name.endswith("weight") else 0, 0.5, *shape]
    return [0, round(1.7 / math.sqrt(shape[-1]), 3), *shape]


def refill(file: Path, spreads: Spreads | None = None) -> dict[str, Recipe]:
    """Gives a safetensors file the formula's values."""
    with safe_open(file, "np") as stored:
        shapes = {name: stored.get_slice(name).get_shape() for name in stored.keys()}  # noqa: SIM118
    recipes = {name: recipe_for(name, shape, spreads) for name, shape in shapes.items()}
    save_file({name: tensor_values(name, recipe) for name, recipe in recipes.items()}, file, {"format": "pt"})
    return recipes


def load_config(settings: Json) -> transformers.PreTrainedConfig:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "config.json").write_text(json.dumps(settings))
        return transformers.AutoConfig.from_pretrained(folder)


@dataclass
class Adapter:
    scale: float
    settings: Json  # Of peft.LoraConfig.


@dataclass
class Case:
    model_class: str
    settings: Json  # config.json, as transformers 4 spells it.
    context: int = 0
    adapters: list[Adapter] = field(default_factory=list)
    stacked_experts: bool = False  # Saved as transformers 5 holds them.
    lost_in_gguf: bool = False  # llama.cpp's converter drops one of the settings.
    lost_in_llama_cpp: bool = False  # llama.cpp ignores one that GGUF holds.
    spreads: Spreads = field(default_factory=dict)  # By transformers' names and by GGUF's.
    converter_options: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> tuple[Json, dict[str, Recipe]]:
        """Returns config.json as transformers 5 spells it, and the tensors."""
        model = getattr(transformers, self.model_class)(load_config(self.settings))
        model.save_pretrained(folder, save_original_format=not self.stacked_experts)
        return json.loads((folder / "config.json").read_text()), refill(folder / "model.safetensors", self.spreads)

    def load(self, folder: Path) -> Any:
        attention = (
            {"attn_implementation": "eager"} if "attn_logit_softcapping" in self.settings else {}
        )  # SDPA has none.
        return getattr(transformers, self.model_class).from_pretrained(folder, dtype=torch.float32, **attention).eval()


def sizes(model_type: str, layers: int = 2, **others: Any) -> Json:
    return {
        "model_type": model_type,
        "vocab_size": VOCABULARY,
        "num_hidden_layers": layers,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 128,
        "rms_norm_eps": 0.01,  # Large enough to matter.
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
    } | others


def llama_with(**scaling: Any) -> Case:
    return Case("LlamaForCausalLM", sizes("llama", 1, rope_theta=100.0, rope_scaling=scaling))


def phi3_longrope(original: int, context: int) -> Case:
    factors = {"short_factor": [1, 1.1, 1.3, 1.6, 2, 2.5], "long_factor": [1.2, 2, 3, 5, 8, 13]}
    scaling = {"original_max_position_embeddings": original, "rope_scaling": {"type": "longrope"} | factors}
    settings = sizes("phi3", 1, partial_rotary_factor=0.75, max_position_embeddings=1024, **scaling)
    return Case("Phi3ForCausalLM", settings, context)


ORIGINAL = {"original_max_position_embeddings": 32}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
GEMMA = {"head_dim": 32, "sliding_window": 7, "query_pre_attn_scalar": 32, "rope_local_base_freq": 50.0}
GEMMA_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
QWEN_VISION = {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 1, "out_hidden_size": 64}
HYBRID = {
    "rms_norm_eps": 1e-6,  # llama.cpp also uses it where transformers has this constant.
    "head_dim": 64,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "linear_conv_kernel_dim": 4,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "rope_parameters": {"rope_theta": 500.0, "partial_rotary_factor": 0.25, "mrope_section": [3, 3, 2]},
}
GPT2 = {"model_type": "gpt2", "vocab_size": VOCABULARY, "n_layer": 2, "n_embd": 64, "n_head": 4, "n_ctx": 64}
GPT2 |= {"n_positions": 64, "bos_token_id": 1, "eos_token_id": 2}
TWO_ADAPTERS = [
    Adapter(0.5, {"r": 4, "lora_alpha": 2, "target_modules": "all-linear"}),
    Adapter(-0.25, {"r": 2, "lora_alpha": 3, "target_modules": ["k_proj", "down_proj", "lm_head"]}),
]
ALL_LINEAR = TWO_ADAPTERS[:1]

CASES = {
    "llama": Case("LlamaForCausalLM", sizes("llama", attention_bias=True, mlp_bias=True, rope_theta=500.0)),
    "llama_linear": llama_with(type="linear", factor=4.0),
    "llama_llama3": llama_with(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, **ORIGINAL),
    "llama_yarn": llama_with(rope_type="yarn", factor=4.0, **ORIGINAL),
    "llama_yarn_tuned": Case(
        "LlamaForCausalLM",
        llama_with(type="yarn", factor=4.0, beta_fast=3.0, beta_slow=0.5, attention_factor=1.3, **ORIGINAL).settings,
        lost_in_llama_cpp=True,
    ),
    "llama_lora": Case("LlamaForCausalLM", sizes("llama", 1), adapters=TWO_ADAPTERS),
    "smollm3": Case("SmolLM3ForCausalLM", sizes("smollm3", 4, rope_theta=500.0, tie_word_embeddings=True)),
    "mistral": Case("MistralForCausalLM", sizes("mistral", 1, head_dim=32, sliding_window=None)),
    "mistral_window": Case("MistralForCausalLM", sizes("mistral", sliding_window=7), lost_in_gguf=True),
    "qwen2": Case("Qwen2ForCausalLM", sizes("qwen2", sliding_window=7, max_window_layers=1, use_sliding_window=False)),
    "qwen2_window": Case(
        "Qwen2ForCausalLM",
        sizes("qwen2", sliding_window=7, max_window_layers=1, use_sliding_window=True),
        lost_in_gguf=True,
    ),
    "qwen3": Case("Qwen3ForCausalLM", sizes("qwen3", head_dim=32, rope_theta=1e6, tie_word_embeddings=True)),
    "qwen3_moe": Case("Qwen3MoeForCausalLM", sizes("qwen3_moe", 1, head_dim=16, norm_topk_prob=True, **EXPERTS)),
    "qwen3_moe_stacked": Case(
        "Qwen3MoeForCausalLM",
        sizes("qwen3_moe", mlp_only_layers=[0], norm_topk_prob=False, **EXPERTS),
        stacked_experts=True,
        lost_in_gguf=True,
    ),
    "qwen35": Case(
        "Qwen3_5ForConditionalGeneration",
        {"model_type": "qwen3_5", "text_config": sizes("qwen3_5_text", 3, **HYBRID), "vision_config": QWEN_VISION},
    ),
    "qwen35_moe": Case(
        "Qwen3_5MoeForCausalLM", sizes("qwen3_5_moe_text", 3, shared_expert_intermediate_size=32, **HYBRID, **EXPERTS)
    ),
    "qwen35_lora": Case("Qwen3_5ForCausalLM", sizes("qwen3_5_text", 3, **HYBRID), adapters=ALL_LINEAR),
    "gemma3": Case(
        "Gemma3ForCausalLM", sizes("gemma3_text", 6, rope_scaling={"rope_type": "linear", "factor": 8.0}, **GEMMA)
    ),
    "gemma3_multimodal": Case(
        "Gemma3ForConditionalGeneration",
        {
            "model_type": "gemma3",
            "text_config": sizes("gemma3_text", sliding_window_pattern=2, sliding_window=7),
            "vision_config": GEMMA_VISION,
        },
        lost_in_gguf=True,
    ),
    "phi3_window": Case("Phi3ForCausalLM", sizes("phi3", sliding_window=7), lost_in_llama_cpp=True),
    "phi3_longrope_long": phi3_longrope(original=32, context=0),
    "phi3_longrope_short": phi3_longrope(original=256, context=256),
    "phi3_lora": Case("Phi3ForCausalLM", sizes("phi3", 1), adapters=ALL_LINEAR),
    "gpt2": Case("GPT2LMHeadModel", GPT2),
    "gpt2_lora": Case(
        "GPT2LMHeadModel",
        GPT2 | {"n_layer": 1},
        adapters=[Adapter(0.5, {"r": 4, "use_rslora": True, "target_modules": ["c_attn"], "fan_in_fan_out": True})],
        lost_in_gguf=True,
    ),
}
