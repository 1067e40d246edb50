"""Writes models of the released shapes with random weights, which are as fast to run as trained ones."""

import argparse
import json
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray
from safetensors.numpy import save_file

Shapes = Iterator[tuple[str, tuple[int, ...]]]
Json = dict[str, Any]

RANDOM = np.random.default_rng(0)
QWEN_TOKENS = 151936
MERGES = ["# 0"]

# Drawing billions of values takes minutes, so tensors are cut from pools that go round. Each pool's length is a prime
# above the number of rows in any tensor, so no two rows of a tensor start at the same place.
POOL_VALUES = 8388593
POOL_BLOCKS = 262139


@dataclass(frozen=True)
class Options:
    miniature: bool
    vocabulary: Path | None

    def size(self, released: int, miniature: int) -> int:
        return miniature if self.miniature else released


def cut(doubled_pool: NDArray[Any], count: int) -> NDArray[Any]:
    """Takes `count` items from a random place in a pool that is given twice over. Up to one turn needs no copy."""
    period = len(doubled_pool) // 2
    turn = doubled_pool[RANDOM.integers(period) :][:period]
    return turn[:count] if count <= period else np.concatenate([turn] * (count // period) + [turn[: count % period]])


@cache
def normal_values() -> NDArray[np.float32]:
    return RANDOM.standard_normal(POOL_VALUES, np.float32)


@cache
def value_pool(inputs: int) -> NDArray[np.float16]:
    """The weights of a layer with so many inputs are small enough that no activation grows from layer to layer."""
    return np.tile((normal_values() * np.float32(0.6 / math.sqrt(inputs))).astype(np.float16), 2)


def random_values(name: str, shape: tuple[int, ...]) -> NDArray[np.float16]:
    if len(shape) == 1:
        return RANDOM.normal(name.endswith("weight"), 0.02, shape).astype(np.float16)
    return cut(value_pool(math.prod(shape[1:])), math.prod(shape)).reshape(shape)


def byte_spellings() -> dict[str, int]:
    """The character by which GPT-2 spells each byte, in the order of its vocabulary."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in plain]
    return {chr(byte): byte for byte in plain} | {chr(256 + i): byte for i, byte in enumerate(others)}


def made_up_tokens(count: int) -> list[str]:
    """A token for each byte, and then tokens that no ordinary text has."""
    return [*byte_spellings(), *(f"#{i}" for i in range(count - 256))]


def write_folder(folder: Path, config: Json, shapes: Shapes, tokens: int = 0) -> None:
    folder.mkdir(exist_ok=True)
    tensors = {name: random_values(name, shape) for name, shape in shapes}
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    if tokens:
        (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(made_up_tokens(tokens))}))
        (folder / "merges.txt").write_text("\n".join(MERGES))


def layer(name: str, *shape: int, bias: int | None = None) -> Shapes:
    """The bias has as many values as the weights have rows, unless `bias` says otherwise."""
    yield f"{name}.weight", shape
    if bias != 0:
        yield f"{name}.bias", (bias or shape[0],)


# Whisper


def whisper_block(name: str, width: int, attentions: list[str]) -> Shapes:
    for attention in attentions:
        yield from layer(f"{name}.{attention}_layer_norm", width)
        for part in ["q", "k", "v", "out"]:
            yield from layer(f"{name}.{attention}.{part}_proj", width, width, bias=0 if part == "k" else None)
    yield from layer(f"{name}.final_layer_norm", width)
    yield from layer(f"{name}.fc1", 4 * width, width)
    yield from layer(f"{name}.fc2", width, 4 * width)


def whisper_shapes(config: Json) -> Shapes:
    width = config["d_model"]
    yield from layer("model.encoder.conv1", width, config["num_mel_bins"], 3)
    yield from layer("model.encoder.conv2", width, width, 3)
    yield "model.encoder.embed_positions.weight", (config["max_source_positions"], width)
    yield "model.decoder.embed_positions.weight", (config["max_target_positions"], width)
    yield "model.decoder.embed_tokens.weight", (config["vocab_size"], width)
    for half, attentions in [("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])]:
        for i in range(config[f"{half}_layers"]):
            yield from whisper_block(f"model.{half}.layers.{i}", width, attentions)
        yield from layer(f"model.{half}.layer_norm", width)


def write_whisper(folder: Path, options: Options, decoder_layers: int) -> None:
    heads = options.size(20, 1)
    config: Json = {"model_type": "whisper", "vocab_size": 51866, "num_mel_bins": 128, "d_model": 64 * heads}
    config |= {"encoder_layers": options.size(32, 1), "decoder_layers": options.size(decoder_layers, 1)}
    config |= {"encoder_attention_heads": heads, "decoder_attention_heads": heads}
    config |= {"max_source_positions": 1500, "max_target_positions": 448}
    write_folder(folder, config, whisper_shapes(config), tokens=50257)


# Qwen3


@dataclass(frozen=True)
class Stack:
    layers: int
    width: int
    mlp_width: int
    heads: int
    key_heads: int = 8
    head_size: int = 128
    experts: int = 0  # Each is an MLP of `mlp_width`.
    tied: bool = False  # Whether the embedding is the output layer too.
    active_experts: int = 8
    tokens: int = QWEN_TOKENS

    def config(self) -> Json:
        sizes = {"num_hidden_layers": self.layers, "hidden_size": self.width, "intermediate_size": self.mlp_width}
        return sizes | {
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.key_heads,
            "head_dim": self.head_size,
        }

    def shapes(self, name: str, head_norms: bool = True) -> Shapes:
        queries, keys = self.heads * self.head_size, self.key_heads * self.head_size
        block: dict[str, tuple[int, ...]] = {
            "input_layernorm": (self.width,),
            "self_attn.q_proj": (queries, self.width),
            "self_attn.k_proj": (keys, self.width),
            "self_attn.v_proj": (keys, self.width),
            "self_attn.o_proj": (self.width, queries),
            "post_attention_layernorm": (self.width,),
        }
        widening, narrowing = (self.mlp_width, self.width), (self.width, self.mlp_width)
        mlp = {"gate_proj": widening, "up_proj": widening, "down_proj": narrowing}
        if self.experts:
            block["mlp.gate"] = (self.experts, self.width)
            block |= {f"mlp.experts.{part}": (self.experts, *shape) for part, shape in mlp.items()}
        else:
            block |= {f"mlp.{part}": shape for part, shape in mlp.items()}
        if head_norms:
            block |= {"self_attn.q_norm": (self.head_size,), "self_attn.k_norm": (self.head_size,)}
        for i in range(self.layers):
            yield from ((f"{name}.layers.{i}.{part}.weight", shape) for part, shape in block.items())
        yield f"{name}.norm.weight", (self.width,)


QWEN3_0_6B = Stack(layers=28, width=1024, mlp_width=3072, heads=16, tied=True)
QWEN3_8B = Stack(layers=36, width=4096, mlp_width=12288, heads=32)
QWEN3_30B_A3B = Stack(layers=48, width=2048, mlp_width=768, heads=32, key_heads=4, experts=128)
MINIATURE_STACK = Stack(layers=1, width=256, mlp_width=256, heads=2, key_heads=2)

# Any bytes make a block. These are where its scales lie, and values that centre its weights with a spread of 0.02.
BLOCK_SCALES = {Type.Q5_0: (0, [2.2e-3]), Type.Q8_0: (0, [2.7e-4])}
BLOCK_SCALES |= {Type.Q4_K: (0, [8e-5, 6e-4]), Type.Q6_K: (208, [1.5e-5])}
MXFP4_EXPONENT = 120  # The first byte of its blocks.
NEVER_QUANTIZED = ["ffn_gate_inp", "ssm_conv1d", "ssm_norm", "ssm_d", ".bias"]


@cache
def block_pool(kind: Type) -> NDArray[np.uint8]:
    blocks = RANDOM.integers(256, size=(POOL_BLOCKS, gguf.GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
    if kind == Type.MXFP4:
        blocks[:, 0] = MXFP4_EXPONENT
    else:
        offset, scales = BLOCK_SCALES[kind]
        blocks[:, offset : offset + 2 * len(scales)] = np.array(scales, np.float16).view(np.uint8)
    if kind == Type.Q5_0:  # Its codes average -0.5, which adds up over a row unless the scales have both signs.
        blocks[:, 1] |= RANDOM.integers(2, size=POOL_BLOCKS, dtype=np.uint8) << 7
    return np.tile(blocks, (2, 1))


def random_blocks(kind: Type, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    return cut(block_pool(kind), math.prod(shape) // gguf.GGML_QUANT_SIZES[kind][0]).reshape(*shape[:-1], -1)


def type_in_q4_k_m(name: str, stack: Stack) -> Type:
    """llama.cpp gives 6 bits to the output, and to two matrices of the outer layers and every third between them."""
    if "attn_v." not in name and "ffn_down" not in name:
        is_output = name.endswith("token_embd.weight") if stack.tied else name == "output.weight"
        return Type.Q6_K if is_output else Type.Q4_K
    layers = stack.layers
    index, eighth = int(name.split(".")[1]), layers // 8
    return Type.Q6_K if index < eighth or index >= 7 * layers // 8 or (index - eighth) % 3 == 2 else Type.Q4_K


def stored_type(name: str, columns: int, stack: Stack, kind: Type) -> Type:
    """The type of a matrix in a file that is named after `kind`. Rows too short for K-quants get plainer blocks."""
    if kind == Type.MXFP4:
        return kind if "_exps" in name else Type.Q8_0
    if kind != Type.Q4_K:
        return kind
    wanted = type_in_q4_k_m(name, stack)
    return wanted if columns % 256 == 0 else {Type.Q4_K: Type.Q5_0, Type.Q6_K: Type.Q8_0}[wanted]


def add_settings(writer: gguf.GGUFWriter, stack: Stack, own: Json | None = None) -> None:
    """`own` holds further settings, or other values. Keys are named without the architecture."""
    settings: Json = {"block_count": stack.layers, "context_length": 40960, "embedding_length": stack.width}
    settings |= {"feed_forward_length": stack.mlp_width, "rope.freq_base": 1e6}
    settings |= {"attention.head_count": stack.heads, "attention.head_count_kv": stack.key_heads}
    settings |= {"attention.key_length": stack.head_size, "attention.value_length": stack.head_size}
    settings |= {"attention.layer_norm_rms_epsilon": 1e-6}
    if stack.experts:
        settings |= {"expert_count": stack.experts, "expert_used_count": stack.active_experts}
        settings |= {"expert_feed_forward_length": stack.mlp_width}
    adders = {int: writer.add_uint32, float: writer.add_float32, bool: writer.add_bool, list: writer.add_array}
    for key, value in (settings | (own or {})).items():
        adders[type(value)](f"{writer.arch}.{key}", value)


def add_tokenizer(writer: gguf.GGUFWriter, vocabulary: Path | None, tokens: int = QWEN_TOKENS) -> None:
    if vocabulary is None:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("qwen2")
        writer.add_token_list(made_up_tokens(tokens))
        writer.add_token_merges(MERGES)
        return
    for key, field in gguf.GGUFReader(vocabulary).fields.items():
        if key.startswith("tokenizer."):
            writer.add_key_value(key, field.contents(), *field.types)


def gguf_shapes(architecture: gguf.MODEL_ARCH, stack: Stack) -> Shapes:
    names = gguf.get_tensor_name_map(architecture, stack.layers)
    return ((names.get_name(name, try_suffixes=[".weight"]), shape) for name, shape in stack.shapes("model"))


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_gguf(writer: gguf.GGUFWriter, stack: Stack, shapes: Shapes, kind: Type) -> None:
    """Adds the embedding and the output layer to `shapes`, which are named as in GGUF."""
    tables = ["token_embd"] if stack.tied else ["token_embd", "output"]
    for name, shape in [*((f"{table}.weight", (stack.tokens, stack.width)) for table in tables), *shapes]:
        if name.endswith("ssm_a"):  # The logarithm of a decay, which must be negative or the state would grow.
            writer.add_tensor(name, -RANDOM.uniform(0.01, 1, shape).astype(np.float32))
        elif len(shape) == 1 or any(part in name for part in NEVER_QUANTIZED):
            writer.add_tensor(name, random_values(name, shape).astype(np.float32))
        elif kind == Type.F16 or name == "per_layer_model_proj.weight":
            writer.add_tensor(name, random_values(name, shape))
        else:
            own_kind = stored_type(name, shape[-1], stack, kind)
            writer.add_tensor(name, random_blocks(own_kind, shape), raw_dtype=own_kind)
    finish(writer)


def write_qwen3(path: Path, options: Options, released: Stack, kind: Type) -> None:
    miniature = replace(MINIATURE_STACK, experts=min(released.experts, 2 * released.active_experts), tied=released.tied)
    stack = miniature if options.miniature else released
    architecture = gguf.MODEL_ARCH.QWEN3MOE if stack.experts else gguf.MODEL_ARCH.QWEN3
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    add_settings(writer, stack)
    add_tokenizer(writer, options.vocabulary)
    write_gguf(writer, stack, gguf_shapes(architecture, stack), kind)


def write_adapter(path: Path, options: Options) -> None:
    """A LoRA adapter of rank 16 for every matrix in the layers of Qwen3-0.6B."""
    stack, rank = MINIATURE_STACK if options.miniature else QWEN3_0_6B, 16
    writer = gguf.GGUFWriter(path, "qwen3")
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", rank)
    for name, shape in gguf_shapes(gguf.MODEL_ARCH.QWEN3, stack):
        if len(shape) == 2:
            writer.add_tensor(f"{name}.lora_a", random_values(name, (rank, shape[1])))
            writer.add_tensor(f"{name}.lora_b", random_values(name, (shape[0], rank)))
    finish(writer)


# Qwen3.5, with Qwen3's vocabulary in place of its own 248,320 tokens

QWEN35_0_8B = Stack(layers=24, width=1024, mlp_width=3584, heads=8, key_heads=2, head_size=256, tied=True)
ATTENTION_INTERVAL = 4  # The last of so many layers has attention, and the others are recurrent.
DELTA_HEADS = 16
DELTA_HEAD_SIZE = 128
DELTA_TAPS = 4


def qwen35_shapes(stack: Stack) -> Shapes:
    width, values = stack.width, DELTA_HEADS * DELTA_HEAD_SIZE
    queries, keys = stack.heads * stack.head_size, stack.key_heads * stack.head_size
    recurrent: dict[str, tuple[int, ...]] = {
        "attn_qkv.weight": (3 * values, width),
        "attn_gate.weight": (values, width),
        "ssm_conv1d.weight": (3 * values, DELTA_TAPS),
        "ssm_alpha.weight": (DELTA_HEADS, width),
        "ssm_beta.weight": (DELTA_HEADS, width),
        "ssm_a": (DELTA_HEADS,),
        "ssm_dt.bias": (DELTA_HEADS,),
        "ssm_norm.weight": (DELTA_HEAD_SIZE,),
        "ssm_out.weight": (width, values),
    }
    attention: dict[str, tuple[int, ...]] = {
        "attn_q.weight": (2 * queries, width),  # Each head has a gate beside its query.
        "attn_k.weight": (keys, width),
        "attn_v.weight": (keys, width),
        "attn_q_norm.weight": (stack.head_size,),
        "attn_k_norm.weight": (stack.head_size,),
        "attn_output.weight": (width, queries),
    }
    common: dict[str, tuple[int, ...]] = {
        "attn_norm.weight": (width,),
        "post_attention_norm.weight": (width,),
        "ffn_gate.weight": (stack.mlp_width, width),
        "ffn_up.weight": (stack.mlp_width, width),
        "ffn_down.weight": (width, stack.mlp_width),
    }
    for i in range(stack.layers):
        block = common | (recurrent if (i + 1) % ATTENTION_INTERVAL else attention)
        yield from ((f"blk.{i}.{part}", shape) for part, shape in block.items())
    yield "output_norm.weight", (width,)


def write_qwen35(path: Path, options: Options) -> None:
    miniature = replace(QWEN35_0_8B, layers=ATTENTION_INTERVAL, width=256, mlp_width=256)
    stack = miniature if options.miniature else QWEN35_0_8B
    writer = gguf.GGUFWriter(path, "qwen35")
    add_settings(writer, stack)
    writer.add_rope_dimension_count(stack.head_size // 4)
    writer.add_rope_dimension_sections([11, 11, 10, 0])
    writer.add_full_attention_interval(ATTENTION_INTERVAL)
    writer.add_ssm_conv_kernel(DELTA_TAPS)
    writer.add_ssm_state_size(DELTA_HEAD_SIZE)
    writer.add_ssm_group_count(DELTA_HEADS)
    writer.add_ssm_time_step_rank(DELTA_HEADS)
    writer.add_ssm_inner_size(DELTA_HEADS * DELTA_HEAD_SIZE)
    add_tokenizer(writer, options.vocabulary)
    write_gguf(writer, stack, qwen35_shapes(stack), Type.Q4_K)


# Models that are cut to about a gigabyte. The vocabulary shrinks as the layers do, so the output layer keeps its share.

GPT_OSS_20B = Stack(2, 2880, 2880, heads=64, head_size=64, experts=32, active_experts=4, tokens=201088 * 2 // 24)
GEMMA4_E4B = Stack(14, 2560, 10240, heads=8, key_heads=2, head_size=512, tied=True, tokens=262144 * 14 // 42)
DEEPSEEK_V2_LITE = Stack(3, 2048, 1408, 16, 1, head_size=576, experts=64, active_experts=6, tokens=102400 * 3 // 27)
GRANITE4_H_TINY = Stack(10, 1536, 512, 12, 4, experts=64, active_experts=6, tied=True, tokens=100352 * 10 // 40)

Block = dict[str, tuple[int, ...]]
Design = tuple[Json, list[Block], Block]  # The settings, each layer's tensors, and those outside the layers.


def weights(**shapes: tuple[int, ...]) -> Block:
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def norms(width: int, *names: str) -> Block:
    return weights(**dict.fromkeys(names, (width,)))


def attention_block(stack: Stack) -> Block:
    queries, keys = (stack.heads * stack.head_size, stack.width), (stack.key_heads * stack.head_size, stack.width)
    return weights(attn_q=queries, attn_k=keys, attn_v=keys, attn_output=queries[::-1])


def mlp_block(suffix: str, *shape: int) -> Block:
    narrowing = (*shape[:-2], shape[-1], shape[-2])
    return weights(**{f"ffn_gate{suffix}": shape, f"ffn_up{suffix}": shape, f"ffn_down{suffix}": narrowing})


def experts_block(stack: Stack) -> Block:
    router = weights(ffn_gate_inp=(stack.experts, stack.width))
    return router | mlp_block("_exps", stack.experts, stack.mlp_width, stack.width)


def gpt_oss(stack: Stack) -> Design:
    block = attention_block(stack) | experts_block(stack)
    block |= {name.replace("weight", "bias"): shape[:-1] for name, shape in block.items()}
    block |= norms(stack.width, "attn_norm", "post_attention_norm") | weights(attn_sinks=(stack.heads,))
    return {"attention.sliding_window": 128}, [block] * stack.layers, {}


def gemma4(stack: Stack) -> Design:
    shared, own_width, local = 6, 256, replace(stack, head_size=256)
    slides = [i not in (stack.layers - shared - 1, stack.layers - 1) for i in range(stack.layers)]
    settings: Json = {"attention.sliding_window": 512, "attention.sliding_window_pattern": slides}
    settings |= {"attention.shared_kv_layers": shared, "embedding_length_per_layer_input": own_width}
    settings |= dict.fromkeys(["attention.key_length_swa", "attention.value_length_swa"], local.head_size)
    settings |= {"rope.dimension_count": stack.head_size, "rope.dimension_count_swa": local.head_size}
    settings |= {"rope.freq_base_swa": 1e4, "final_logit_softcapping": 30.0}
    common = mlp_block("", stack.mlp_width, stack.width)
    common |= norms(stack.width, "attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm", "post_norm")
    common |= weights(inp_gate=(own_width, stack.width), proj=(stack.width, own_width), layer_output_scale=(1,))
    blocks = []
    for i, own in enumerate(local if is_local else stack for is_local in slides):
        block = common | attention_block(own) | norms(own.head_size, "attn_q_norm", "attn_k_norm")
        borrowed = ("attn_k", "attn_v") if i >= stack.layers - shared else ()
        blocks.append({name: shape for name, shape in block.items() if not name.startswith(borrowed)})
    all_widths = stack.layers * own_width
    others = weights(per_layer_token_embd=(stack.tokens, all_widths), per_layer_model_proj=(all_widths, stack.width))
    return settings, blocks, others | weights(per_layer_proj_norm=(own_width,), rope_freqs=(stack.head_size // 2,))


def deepseek2(stack: Stack) -> Design:
    latent, plain, turned, shared = 512, 128, 64, 2
    settings = {"attention.q_lora_rank": 0, "attention.kv_lora_rank": latent, "attention.value_length": latent}
    settings |= {"attention.key_length_mla": plain + turned, "attention.value_length_mla": plain}
    settings |= {"rope.dimension_count": turned, "leading_dense_block_count": 0, "expert_shared_count": shared}
    block = experts_block(stack) | mlp_block("_shexp", shared * stack.mlp_width, stack.width)
    block |= norms(stack.width, "attn_norm", "ffn_norm") | norms(latent, "attn_kv_a_norm")
    block |= weights(attn_q=(stack.heads * (plain + turned), stack.width), attn_kv_a_mqa=(latent + turned, stack.width))
    block |= weights(attn_k_b=(stack.heads, latent, plain), attn_v_b=(stack.heads, plain, latent))
    return settings, [block | weights(attn_output=(stack.width, stack.heads * plain))] * stack.layers, {}


def granite_hybrid(stack: Stack) -> Design:
    inner, state, taps, shared = 2 * stack.width, 128, 4, 1024
    heads, convolved = inner // 64, inner + 2 * state
    key_heads = [stack.key_heads if i % 10 == 5 else 0 for i in range(stack.layers)]
    settings: Json = {"attention.head_count_kv": key_heads, "expert_shared_feed_forward_length": shared}
    settings |= {"ssm.conv_kernel": taps, "ssm.inner_size": inner, "ssm.state_size": state, "ssm.group_count": 1}
    settings |= {"ssm.time_step_rank": heads, "rope.scaling.finetuned": False, "attention.scale": 1 / 128}
    settings |= {"embedding_scale": 12.0, "residual_scale": 0.22, "logit_scale": 6.0}
    mamba = weights(ssm_in=(inner + convolved + heads, stack.width), ssm_conv1d=(convolved, taps))
    mamba |= weights(ssm_norm=(1, inner), ssm_out=(stack.width, inner))
    mamba |= {"ssm_conv1d.bias": (convolved,), "ssm_dt.bias": (heads,), "ssm_a": (heads, 1), "ssm_d": (heads, 1)}
    common = (
        experts_block(stack) | mlp_block("_shexp", shared, stack.width) | norms(stack.width, "attn_norm", "ffn_norm")
    )
    return settings, [common | (attention_block(stack) if count else mamba) for count in key_heads], {}


def write_cut_model(
    architecture: str, design: Callable[[Stack], Design], released: Stack, kind: Type, path: Path, options: Options
) -> None:
    stack = replace(released, width=256, mlp_width=256) if options.miniature else released
    settings, blocks, others = design(stack)
    writer = gguf.GGUFWriter(path, architecture)
    add_settings(writer, stack, settings)
    add_tokenizer(writer, None, stack.tokens)
    layers = ((f"blk.{i}.{part}", shape) for i, block in enumerate(blocks) for part, shape in block.items())
    write_gguf(writer, stack, chain(layers, (others | norms(stack.width, "output_norm")).items()), kind)


# Qwen3-TTS, without the two encoders that only cloning loads

CODEBOOKS = 16
CODES = 2048


def talker_shapes(talker: Stack, predictor: Stack, text_width: int) -> Shapes:
    yield "talker.model.text_embedding.weight", (QWEN_TOKENS, text_width)
    yield from layer("talker.text_projection.linear_fc1", text_width, text_width)
    yield from layer("talker.text_projection.linear_fc2", talker.width, text_width)
    yield from talker.shapes("talker.model")
    yield from predictor.shapes("talker.code_predictor.model")
    for table in ["model.codec_embedding", "codec_head"]:
        yield f"talker.{table}.weight", (CODES + 1024, talker.width)
    for table in ["model.codec_embedding", "lm_head"]:
        yield from ((f"talker.code_predictor.{table}.{i}.weight", (CODES, talker.width)) for i in range(CODEBOOKS - 1))


def latent_shapes(stack: Stack, entry_width: int, latent: int) -> Shapes:
    for half, books in [("first", 1), ("rest", CODEBOOKS - 1)]:
        name = f"decoder.quantizer.rvq_{half}"
        yield from ((f"{name}.vq.layers.{i}._codebook.embedding_sum", (CODES, entry_width)) for i in range(books))
        yield f"{name}.output_proj.weight", (2 * entry_width, entry_width, 1)
    yield from layer("decoder.pre_conv.conv", latent, 2 * entry_width, 3)
    name = "decoder.pre_transformer"
    yield from layer(f"{name}.input_proj", stack.width, latent)
    yield from stack.shapes(name, head_norms=False)
    for i in range(stack.layers):
        yield from ((f"{name}.layers.{i}.{part}_layer_scale.scale", (stack.width,)) for part in ["self_attn", "mlp"])
    yield from layer(f"{name}.output_proj", latent, stack.width)


def snake(name: str, width: int) -> Shapes:
    yield from ((f"{name}.{part}", (width,)) for part in ["alpha", "beta"])


def waveform_shapes(latent: int, width: int) -> Shapes:
    for name in ["decoder.upsample.0", "decoder.upsample.1"]:
        yield from layer(f"{name}.0.conv", latent, latent, 2)
        yield from layer(f"{name}.1.dwconv.conv", latent, 1, 7)
        yield from layer(f"{name}.1.norm", latent)
        yield from layer(f"{name}.1.pwconv1", 4 * latent, latent)
        yield from layer(f"{name}.1.pwconv2", latent, 4 * latent)
        yield f"{name}.1.gamma", (latent,)
    yield from layer("decoder.decoder.0.conv", width, latent, 7)
    for i, rate in enumerate([8, 5, 4, 3], start=1):
        name = f"decoder.decoder.{i}.block"
        yield from snake(f"{name}.0", width)
        yield from layer(f"{name}.1.conv", width, width // 2, 2 * rate, bias=width // 2)
        width //= 2
        for unit in [2, 3, 4]:
            for index, taps in [(1, 7), (2, 1)]:
                yield from snake(f"{name}.{unit}.act{index}", width)
                yield from layer(f"{name}.{unit}.conv{index}.conv", width, width, taps)
    yield from snake("decoder.decoder.5", width)
    yield from layer("decoder.decoder.6.conv", 1, width, 7)


def write_qwen3_tts(folder: Path, options: Options) -> None:
    released = [QWEN3_0_6B, Stack(5, 1024, 3072, 16), Stack(8, 512, 1024, 16, key_heads=16, head_size=64)]
    talker, predictor, codec = [MINIATURE_STACK] * 3 if options.miniature else released
    text_width = options.size(2048, 32)
    details = talker.config() | {"text_hidden_size": text_width, "code_predictor_config": predictor.config()}
    config = {"model_type": "qwen3_tts", "talker_config": details}
    write_folder(folder, config, talker_shapes(talker, predictor, text_width), tokens=151643)

    entry_width, latent, width = options.size(256, 32), options.size(1024, 64), options.size(1536, 128)
    details = codec.config() | {"codebook_dim": 2 * entry_width, "latent_dim": latent, "decoder_dim": width}
    config = {"model_type": "qwen3_tts_tokenizer_12hz", "decoder_config": details}
    shapes = [*latent_shapes(codec, entry_width, latent), *waveform_shapes(latent, width)]
    write_folder(folder / "speech_tokenizer", config, iter(shapes))


MODELS: dict[str, Callable[[Path, Options], None]] = {
    "whisper-turbo": partial(write_whisper, decoder_layers=4),
    "whisper-large-v3": partial(write_whisper, decoder_layers=32),
    "qwen3-0.6b-f16.gguf": partial(write_qwen3, released=QWEN3_0_6B, kind=Type.F16),
    "qwen3-0.6b-q8_0.gguf": partial(write_qwen3, released=QWEN3_0_6B, kind=Type.Q8_0),
    "qwen3-0.6b-q4_k_m.gguf": partial(write_qwen3, released=QWEN3_0_6B, kind=Type.Q4_K),
    "qwen3-0.6b-lora.gguf": write_adapter,
    "qwen3-8b-q4_k_m.gguf": partial(write_qwen3, released=QWEN3_8B, kind=Type.Q4_K),
    "qwen3-30b-a3b-4-layers-q4_k_m.gguf": partial(
        write_qwen3, released=replace(QWEN3_30B_A3B, layers=4), kind=Type.Q4_K
    ),
    "qwen3.5-0.8b-q4_k_m.gguf": write_qwen35,
    "gpt-oss-20b-2-layers-mxfp4.gguf": partial(write_cut_model, "gpt-oss", gpt_oss, GPT_OSS_20B, Type.MXFP4),
    "gemma4-e4b-14-layers-q4_k_m.gguf": partial(write_cut_model, "gemma4", gemma4, GEMMA4_E4B, Type.Q4_K),
    "deepseek-v2-lite-3-layers-q4_k_m.gguf": partial(
        write_cut_model, "deepseek2", deepseek2, DEEPSEEK_V2_LITE, Type.Q4_K
    ),
    "granite4-h-tiny-10-layers-q4_k_m.gguf": partial(
        write_cut_model, "granitehybrid", granite_hybrid, GRANITE4_H_TINY, Type.Q4_K
    ),
    "qwen3-tts-0.6b": write_qwen3_tts,
}


def write_model(name: str, folder: Path, options: Options) -> None:
    MODELS[name](folder / name, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", choices=MODELS, nargs="+")
    parser.add_argument("folder", type=Path, help="where to write them, under their names")
    parser.add_argument("--miniature", action="store_true", help="one narrow layer, to try a benchmark quickly")
    parser.add_argument(
        "--vocabulary", type=Path, help="for a GGUF file of Qwen, llama.cpp's models/ggml-vocab-qwen2.gguf"
    )
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    write = partial(write_model, folder=arguments.folder, options=Options(arguments.miniature, arguments.vocabulary))
    # Each model gets a new process, and so the same values whichever others are written beside it.
    with ProcessPoolExecutor(max_tasks_per_child=1) as processes:
        list(processes.map(write, arguments.models))


if __name__ == "__main__":
    main()
