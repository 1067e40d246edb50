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
from numpy.typing import NDArray
from tokenizers import Tokenizer


class Encoder:
    """An embedder, or with a query a reranker."""

    def __init__(self, model: Path, folder: Path, threads: int, max_tokens: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(max_tokens)

    def run(self, texts: list[str], batch_size: int, query: str = "") -> NDArray[np.float32]:
        encodings = self.tokenizer.encode_batch_fast([(query, text) for text in texts] if query else texts)
        order = sorted(
            range(len(texts)), key=lambda index: len(encodings[index])
        )  # So that batches need little padding.
        outputs = []
        for first in range(0, len(order), batch_size):
            batch = [encodings[index] for index in order[first : first + batch_size]]
            mask = np.arange(len(batch[-1])) < np.array([len(each) for each in batch])[:, None]
            ids, types = np.zeros((2, *mask.shape), np.int64)
            ids[mask] = np.concatenate([each.ids for each in batch])
            if query:
                types[mask] = np.concatenate([each.type_ids for each in batch])
            inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": types}
            output = self.session.run(None, inputs)[0]
            outputs.append((output if query else mask[:, None].astype(np.float32) @ output)[:, 0])
        results: NDArray[np.float32] = np.concatenate(outputs)[np.argsort(order)]
        if not query:
            results /= np.linalg.norm(results, axis=1, keepdims=True)
        return results


def main() -> None:
    model, folder, texts, threads, batch_size, destination = sys.argv[1:]
    max_tokens = json.loads(Path(folder, "sentence_bert_config.json").read_text())["max_seq_length"]
    encoder = Encoder(Path(model), Path(folder), int(threads), max_tokens)
    lines = Path(texts).read_text().splitlines()

    start = time.perf_counter()
    vectors = encoder.run(lines, int(batch_size))
    print(time.perf_counter() - start)
    np.save(destination, vectors)


if __name__ == "__main__":
    main()
