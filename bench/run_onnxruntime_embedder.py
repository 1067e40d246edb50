"""`myna embed -f` in ONNX Runtime, for a model that pools by the mean and normalises.

Usage: python run_onnxruntime_embedder.py MODEL.onnx MODEL_FOLDER TEXTS THREADS BATCH VECTORS.npy

It prints the seconds that tokenizing and embedding took, which leaves out starting Python, loading and saving.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def main() -> None:
    model, folder, texts, threads, batch_size, destination = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(json.loads(Path(folder, "sentence_bert_config.json").read_text())["max_seq_length"])
    lines = Path(texts).read_text().splitlines()

    start = time.perf_counter()
    tokens = [encoding.ids for encoding in tokenizer.encode_batch_fast(lines)]
    order = sorted(range(len(lines)), key=lambda index: len(tokens[index]))  # So that batches need little padding.
    sums = []
    for first in range(0, len(order), int(batch_size)):
        batch = [tokens[index] for index in order[first : first + int(batch_size)]]
        mask = np.arange(len(batch[-1])) < np.array([len(ids) for ids in batch])[:, None]
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate(batch)
        inputs = {"input_ids": padded, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(padded)}
        hidden = session.run(None, inputs)[0]
        sums.append((mask[:, None].astype(np.float32) @ hidden)[:, 0])
    vectors = np.concatenate(sums)[np.argsort(order)]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    print(time.perf_counter() - start)
    np.save(destination, vectors)


if __name__ == "__main__":
    main()
