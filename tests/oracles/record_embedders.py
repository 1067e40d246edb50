"""Records tests/data/embedders.json from `transformers` and `sentence-transformers`, in float32."""

import json
import string
import tempfile
from pathlib import Path
from typing import Any

import torch
from recording import rounded, save
from sentence_transformers import SentenceTransformer
from tiny_models import Case, Json
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, BertTokenizer

QUERY = "How many people live in Berlin?"
TEXTS = [
    "Berlin has a population of 3,520,031 registered inhabitants.",
    "",
    "A naïve café.",
    "Berlin is well known for its museums. " * 80,  # Longer than any of the models reads.
]
SCRIPTS = [
    "The myna mimics  other birds,\r\nand people too. ",
    "Der Zug kam heute wieder zu spa\u0308t.",
    "Москва является столицей России.",
    "今日は雨が降っています。ｶﾞｲﾄﾞ①",
    "تعيش هذه الطيور في جنوب آسيا",
    "मैना इंसानों की आवाज़ की नक़ल करती है।",
    "นกเอี้ยงทำรังบนต้นไม้ 🐦 한국어 문장",
    "Long texts pass every window and every bucket of distances. " * 20,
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


def record_families(folder: Path) -> Json:
    """Each reads the ids of one text, which is long enough to pass its window or its furthest bucket."""
    sizes = TINY | {"max_position_embeddings": 160, "pad_token_id": 1, "id2label": {"0": "relevance"}}
    modern = sizes | {"model_type": "modernbert", "num_hidden_layers": 3, "norm_eps": 0.01, "local_attention": 16}
    modern |= {"global_attn_every_n_layers": 2, "global_rope_theta": 500.0, "local_rope_theta": 20.0}
    modern |= {"bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
    cases = {
        "xlm_roberta": Case("XLMRobertaForSequenceClassification", sizes | {"model_type": "xlm-roberta"}),
        "mpnet": Case("MPNetModel", sizes | {"model_type": "mpnet"}),
        "modernbert": Case("ModernBertModel", modern),
        "modernbert_mean": Case("ModernBertForSequenceClassification", modern | {"classifier_pooling": "mean"}),
        "modernbert_first": Case("ModernBertForSequenceClassification", modern | {"norm_bias": True}),
    }
    ids = [2 + index * 7 % 50 for index in range(150)]
    records: Json = {}
    for name, case in cases.items():
        config, tensors = case.save(folder)
        output = case.load(folder)(torch.tensor([ids]))
        values = output.logits[0] if "logits" in output else output.last_hidden_state[0, ::30].flatten()
        configs = [json.dumps(case.settings), json.dumps(config)]
        records[name] = {"configs": configs, "tensors": tensors, "values": rounded(values)}
    return {"ids": ids, "families": records}


def record_qwen(folder: Path) -> Json:
    """Its model cards give both recipes: the last token's state, and the logit of yes less that of no."""
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "no", "ye", "yes"]
    merges = [("n", "o"), ("y", "e"), ("ye", "s")]
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    tokenizer.post_processor = processors.TemplateProcessing("$A <|endoftext|>", None, [("<|endoftext|>", len(pieces))])
    settings = TINY | {"model_type": "qwen3", "vocab_size": 264, "head_dim": 16, "num_key_value_heads": 1}
    settings |= {"max_position_embeddings": 512, "tie_word_embeddings": False}
    record: Json = {"tokenizer": json.dumps(json.loads(tokenizer.to_str()))}

    case = Case("Qwen3Model", settings)
    config, tensors = case.save(folder)
    inputs = [[*tokenizer.encode(text).ids[:-1][:511], len(pieces)] for text in TEXTS]
    states = [rounded(case.load(folder)(torch.tensor([ids])).last_hidden_state[0, -1]) for ids in inputs]
    record["embedder"] = {"config": json.dumps(config), "tensors": tensors, "lasttoken": states}
    record["embedder"]["tokens"] = [len(ids) for ids in inputs]

    case = Case("Qwen3ForCausalLM", settings)
    config, tensors = case.save(folder)
    start = (
        "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct "
        'provided. Note that the answer can only be "yes" or "no".<|im_end|>\n<|im_start|>user\n<Instruct>: Given a '
        f"web search query, retrieve relevant passages that answer the query\n<Query>: {QUERY}\n<Document>: "
    )
    end = tokenizer.encode("<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n").ids[:-1]
    inputs = [tokenizer.encode(start + text).ids[:-1][: 512 - len(end)] + end for text in TEXTS]
    logits = [case.load(folder)(torch.tensor([ids])).logits[0, -1] for ids in inputs]
    scores = rounded([(row[pieces.index("yes")] - row[pieces.index("no")]).item() for row in logits])
    record["reranker"] = {"config": json.dumps(config), "tensors": tensors, "scores": scores}
    record["reranker"]["tokens"] = [len(ids) for ids in inputs]
    return {"qwen": record}


def record_scripts() -> Json:
    """Every 16th value of each vector. A model without a recipe gives the mean of its tokens."""
    records = {}
    for name in (
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "FacebookAI/xlm-roberta-base",
        "ibm-granite/granite-embedding-small-english-r2",
    ):
        model = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})
        records[name] = [rounded(model.encode(text)[::16]) for text in SCRIPTS]
    return {"scripts": SCRIPTS, "by_script": records}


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
        tiny = record_tiny(Path(folder)) | record_families(Path(folder)) | record_qwen(Path(folder))
        save("embedders.json", {"query": QUERY, "texts": TEXTS} | tiny | record_trained() | record_scripts())


if __name__ == "__main__":
    main()
