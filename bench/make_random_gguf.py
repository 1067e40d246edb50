"""Writes a GGUF file in Qwen3-0.6B's shape with random weights, which are as fast to run as trained ones."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

LAYERS = 28
WIDTH = 1024
HEADS = 16
KEY_HEADS = 8
HEAD_SIZE = 128
MLP_WIDTH = 3072
VOCABULARY = 151936
CONTEXT = 40960


def tensor_shapes() -> Iterator[tuple[str, tuple[int, ...]]]:
    """There is no output matrix, because the embeddings are tied."""
    yield "token_embd", (VOCABULARY, WIDTH)
    yield "output_norm", (WIDTH,)
    block = {
        "attn_norm": (WIDTH,),
        "attn_q": (HEADS * HEAD_SIZE, WIDTH),
        "attn_k": (KEY_HEADS * HEAD_SIZE, WIDTH),
        "attn_v": (KEY_HEADS * HEAD_SIZE, WIDTH),
        "attn_q_norm": (HEAD_SIZE,),
        "attn_k_norm": (HEAD_SIZE,),
        "attn_output": (WIDTH, HEADS * HEAD_SIZE),
        "ffn_norm": (WIDTH,),
        "ffn_gate": (MLP_WIDTH, WIDTH),
        "ffn_up": (MLP_WIDTH, WIDTH),
        "ffn_down": (WIDTH, MLP_WIDTH),
    }
    for layer in range(LAYERS):
        for name, shape in block.items():
            yield f"blk.{layer}.{name}", shape


def add_settings(writer: gguf.GGUFWriter) -> None:
    writer.add_name("Random weights in Qwen3-0.6B's shape")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(LAYERS)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(MLP_WIDTH)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_key_length(HEAD_SIZE)
    writer.add_value_length(HEAD_SIZE)
    writer.add_rope_freq_base(1e6)
    writer.add_layer_norm_rms_eps(1e-6)


def add_tokenizer(writer: gguf.GGUFWriter, vocabulary: Path) -> None:
    for key, field in gguf.GGUFReader(vocabulary).fields.items():
        if key.startswith("tokenizer."):
            writer.add_key_value(key, field.contents(), *field.types)


def add_tensors(writer: gguf.GGUFWriter) -> None:
    random = np.random.default_rng(0)
    for name, shape in tensor_shapes():
        values = random.standard_normal(shape, np.float32) * np.float32(0.02)
        writer.add_tensor(f"{name}.weight", values + 1 if len(shape) == 1 else values.astype(np.float16))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="llama.cpp's models/ggml-vocab-qwen2.gguf")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    writer = gguf.GGUFWriter(arguments.output, "qwen3")
    add_settings(writer)
    add_tokenizer(writer, arguments.vocabulary)
    add_tensors(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
