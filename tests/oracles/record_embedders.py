"""Records tests/data/embedders.json from the float32 BERT of `transformers`."""

import json
import string
import tempfile
from pathlib import Path
from typing import Any

import torch
from recording import rounded, save
from tiny_models import Case, Json
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, BertTokenizer

QUERY = "How many people live in Berlin?"
TEXTS = [
    "Berlin has a population of 3,520,031 registered inhabitants.",
    "",
    "A naïve café.",
    "Berlin is well known for its museums. " * 80,  # Longer than any of the models reads.
]
TINY = {
    "model_type": "bert",
    "vocab_size": 64,
    "num_hidden_layers": 2,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_attention_heads": 2,
    "max_position_embeddings": 56,
    "layer_norm_eps": 0.01,
}


def embed(model: Any, tokenizer: Any, max_tokens: int) -> tuple[list[torch.Tensor], list[int]]:
    inputs = [tokenizer(text, truncation=True, max_length=max_tokens, return_tensors="pt") for text in TEXTS]
    return [model(**one).last_hidden_state[0] for one in inputs], [one.input_ids.shape[1] for one in inputs]


def rerank(model: Any, tokenizer: Any, max_tokens: int) -> Json:
    inputs = [tokenizer([QUERY], [text], truncation=True, max_length=max_tokens, return_tensors="pt") for text in TEXTS]
    return {
        "scores": rounded([model(**one).logits.item() for one in inputs]),
        "tokens": [one.input_ids.shape[1] for one in inputs],
    }


def record_tiny(folder: Path) -> Json:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    tokenizer = BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)})
    tokenizer.save_pretrained(folder)
    record: Json = {"tokenizer": json.dumps(json.loads((folder / "tokenizer.json").read_text()))}
    max_tokens = 56

    case = Case("BertModel", TINY)
    config, tensors = case.save(folder)
    states, tokens = embed(case.load(folder), tokenizer, max_tokens)
    record["embedder"] = {
        "config": json.dumps(config),
        "tensors": tensors,
        "tokens": tokens,
        "mean": [rounded(rows.mean(0)) for rows in states],
        "cls": [rounded(rows[0]) for rows in states],
        "lasttoken": [rounded(rows[-1]) for rows in states],
    }
    case = Case("BertForSequenceClassification", TINY | {"id2label": {"0": "relevance"}})
    config, tensors = case.save(folder)
    record["reranker"] = {"config": json.dumps(config), "tensors": tensors}
    record["reranker"] |= rerank(case.load(folder), tokenizer, max_tokens)
    return record


def record_trained() -> Json:
    embedder, reranker = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
    # Its card gives the recipe: at most 256 tokens, their mean, and a length of 1.
    states, tokens = embed(AutoModel.from_pretrained(embedder), AutoTokenizer.from_pretrained(embedder), 256)
    means = [rounded(torch.nn.functional.normalize(rows.mean(0), dim=0), 5) for rows in states]
    classifier = AutoModelForSequenceClassification.from_pretrained(reranker)
    return {
        embedder: {"tokens": tokens, "mean": means},
        reranker: rerank(classifier, AutoTokenizer.from_pretrained(reranker), 512),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        save("embedders.json", {"query": QUERY, "texts": TEXTS} | record_tiny(Path(folder)) | record_trained())


if __name__ == "__main__":
    main()
