"""Tiny models of the families with sinks, latent attention, shared keys and other kinds of attention and experts.

Their settings have the forms of the published config.json files.
"""

from typing import Any

from tiny_models import GEMMA_VISION, ORIGINAL, VOCABULARY, Case, Json, Spreads, sizes

LOCAL, GLOBAL = "sliding_attention", "full_attention"
YARN = {"factor": 4.0, "beta_fast": 32.0, "beta_slow": 1.0} | ORIGINAL
LLAMA3 = {"rope_type": "llama3", "factor": 16.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0} | ORIGINAL


def gpt_oss(scaling: Json, **others: Any) -> Case:
    settings = sizes("gpt_oss", head_dim=16, intermediate_size=64, num_local_experts=4, num_experts_per_tok=2)
    settings |= {"sliding_window": 7, "rope_theta": 100.0, "swiglu_limit": 7.0}
    settings["rope_scaling"] = scaling
    reaching_the_limit: Spreads = dict.fromkeys(["gate_up_proj_bias", "gate_exps.bias", "up_exps.bias"], (0, 9))
    spreads = reaching_the_limit | dict.fromkeys(["experts.down_proj", "down_exps.weight"], (0, 0.02))
    return Case("GptOssForCausalLM", settings, spreads=spreads, **others)


def gemma4(model_type: str, layer_types: list[str], **others: Any) -> Json:
    rope = {
        LOCAL: {"rope_type": "default", "rope_theta": 50.0},
        GLOBAL: {"rope_type": "proportional", "rope_theta": 500.0, "partial_rotary_factor": 0.25},
    }
    settings = sizes(model_type, len(layer_types), layer_types=layer_types, rope_parameters=rope, sliding_window=7)
    return settings | {"head_dim": 16, "global_head_dim": 32, "final_logit_softcapping": 3.0} | others


# Gemma 4 does not scale its scores, so larger norms would leave each query a single key.
GEMMA4_SPREADS: Spreads = {"q_norm.weight": (0.4, 0.2), "scalar": (0.8, 0.2), "scale": (1, 0.3)}
LAYER_EMBEDDINGS = {"hidden_size_per_layer_input": 16, "vocab_size_per_layer_input": VOCABULARY}
SHARED_KEYS = {"num_kv_shared_layers": 2, "use_double_wide_mlp": True}
KEYS_AS_VALUES = {"attention_k_eq_v": True, "num_global_key_value_heads": 1, "use_bidirectional_attention": "vision"}
GEMMA4_EXPERTS = {"enable_moe_block": True, "num_experts": 5, "top_k_experts": 2, "moe_intermediate_size": 32}

ROUTED = {"n_routed_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "n_shared_experts": 1}
ROUTED |= {"first_k_dense_replace": 1, "n_group": 1, "topk_group": 1}
GROUPED = {"n_routed_experts": 6, "n_group": 3, "topk_group": 2, "num_experts_per_tok": 3}
BY_SIGMOID = {"scoring_func": "sigmoid", "topk_method": "noaux_tc", "norm_topk_prob": True}


def latent(model_type: str, **others: Any) -> Json:
    heads = {"kv_lora_rank": 32, "q_lora_rank": 48, "qk_rope_head_dim": 16, "qk_nope_head_dim": 32, "v_head_dim": 48}
    epsilon = 1e-6  # llama.cpp also uses it where transformers has this constant.
    return sizes(model_type, num_key_value_heads=4, rms_norm_eps=epsilon, rope_theta=100.0) | heads | ROUTED | others


def deepseek_yarn(weight: float) -> Json:
    return YARN | {"type": "yarn", "mscale": weight, "mscale_all_dim": weight}


def llama4(**others: Any) -> Json:
    settings = sizes("llama4_text", 4, head_dim=16, intermediate_size=32, intermediate_size_mlp=96, no_rope_layers=[])
    return settings | {"num_local_experts": 3, "num_experts_per_tok": 1, "interleave_moe_layer_step": 2} | others


LLAMA4_VISION = GEMMA_VISION | {"image_size": 28, "vision_output_dim": 16, "projector_input_dim": 16}
LLAMA4_VISION |= {"projector_output_dim": 16}
MINISTRAL_ROPE = YARN | {"rope_type": "yarn", "type": "yarn", "rope_theta": 100.0, "mscale": 1.0, "mscale_all_dim": 1.0}
MINISTRAL_ROPE |= {"llama_4_scaling_beta": 0.5, "original_max_position_embeddings": 16, "factor": 8.0}
NO_MTP = ["--no-mtp"]

CASES = {
    "cohere2": Case(
        "Cohere2ForCausalLM",
        sizes("cohere2", 4, sliding_window=7, sliding_window_pattern=4, logit_scale=0.25, rope_theta=100.0)
        | {"layer_norm_eps": 0.02, "rotary_pct": 1.0, "head_dim": 16},
    ),
    "deepseek_v2": Case(
        "DeepseekV2ForCausalLM",
        latent("deepseek_v2", n_shared_experts=2, routed_scaling_factor=1.5, rope_scaling=deepseek_yarn(0.707)),
    ),
    "deepseek_v2_groups": Case(
        "DeepseekV2ForCausalLM",
        latent("deepseek_v2", q_lora_rank=None, topk_method="group_limited_greedy", **GROUPED),
        stacked_experts=True,
        lost_in_gguf=True,
    ),
    "deepseek_v3": Case(
        "DeepseekV3ForCausalLM", latent("deepseek_v3", rope_scaling=deepseek_yarn(1.0), **BY_SIGMOID, **GROUPED)
    ),
    "exaone4": Case(
        "Exaone4ForCausalLM",
        sizes("exaone4", sliding_window=None, layer_types=[GLOBAL] * 2, rope_theta=100.0, rope_scaling=LLAMA3),
    ),
    "exaone4_window": Case(
        "Exaone4ForCausalLM",
        sizes("exaone4", sliding_window=7, sliding_window_pattern="LG", layer_types=[LOCAL, GLOBAL], rope_theta=100.0),
        lost_in_llama_cpp=True,
    ),
    "gemma2": Case(
        "Gemma2ForCausalLM",
        sizes("gemma2", head_dim=32, query_pre_attn_scalar=32, sliding_window=7, attn_logit_softcapping=2.0)
        | {"final_logit_softcapping": 3.0},
    ),
    "gemma4": Case(
        "Gemma4ForConditionalGeneration",
        {
            "model_type": "gemma4",
            "text_config": gemma4(
                "gemma4_text", [GLOBAL, LOCAL, GLOBAL, LOCAL, GLOBAL], **LAYER_EMBEDDINGS, **SHARED_KEYS
            ),
            "vision_config": GEMMA_VISION | {"num_key_value_heads": 1, "head_dim": 16, "position_embedding_size": 8},
        },
        spreads=GEMMA4_SPREADS,
    ),
    "gemma4_moe": Case(
        "Gemma4ForCausalLM",
        gemma4("gemma4_text", [LOCAL, GLOBAL], hidden_size_per_layer_input=0, **KEYS_AS_VALUES, **GEMMA4_EXPERTS),
        spreads=GEMMA4_SPREADS,
    ),
    "gemma4_unified": Case(
        "Gemma4UnifiedForCausalLM",
        gemma4("gemma4_unified_text", [LOCAL, GLOBAL], **KEYS_AS_VALUES),
        spreads=GEMMA4_SPREADS,
        lost_in_gguf=True,
    ),
    "glm4_moe": Case(
        "Glm4MoeForCausalLM",
        sizes("glm4_moe", head_dim=32, attention_bias=True, use_qk_norm=True, routed_scaling_factor=2.5, **ROUTED),
        converter_options=NO_MTP,
    ),
    "glm4_moe_lite": Case("Glm4MoeLiteForCausalLM", latent("glm4_moe_lite", **BY_SIGMOID), converter_options=NO_MTP),
    "glm_moe_dsa": Case(
        "GlmMoeDsaForCausalLM",
        latent("glm_moe_dsa", index_topk=64, index_head_dim=64, index_n_heads=2, **BY_SIGMOID),
        converter_options=NO_MTP,
    ),
    "gpt_oss": gpt_oss(YARN | {"rope_type": "yarn", "truncate": False}, lost_in_llama_cpp=True),
    "gpt_oss_unscaled": gpt_oss({"rope_type": "default"}),
    "llama4": Case("Llama4ForCausalLM", llama4(rope_theta=100.0, rope_scaling=LLAMA3 | {"high_freq_factor": 1.0})),
    "llama4_chunks": Case(
        "Llama4ForConditionalGeneration",
        {
            "model_type": "llama4",
            "text_config": llama4(attention_chunk_size=12, floor_scale=8, attn_scale=0.5, use_qk_norm=False),
            "vision_config": LLAMA4_VISION,
        },
        lost_in_gguf=True,
    ),
    "mistral3": Case(
        "Mistral3ForConditionalGeneration",
        {
            "model_type": "mistral3",
            "text_config": sizes("ministral3", head_dim=16, rope_parameters=MINISTRAL_ROPE, tie_word_embeddings=True),
            "vision_config": GEMMA_VISION | {"model_type": "pixtral", "head_dim": 16},
        },
    ),
    "mixtral": Case("MixtralForCausalLM", sizes("mixtral", 1, num_local_experts=4, num_experts_per_tok=2)),
}
