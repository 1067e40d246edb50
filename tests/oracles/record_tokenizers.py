"""Trains tiny tokenizers in the styles of real models, and records what Hugging Face makes of texts with them."""

import io
import json
import tempfile
from pathlib import Path

import sentencepiece
from recording import save
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

CORPUS = [
    "The myna hears the other birds, and then it's the one that sings their songs.",
    "They'll sing 12 songs at the café in 2024;  the singers   are there\n\nthen.",
    "日本 naïve Σ",
]
TEXTS = [
    "",
    " ",
    *CORPUS,
    " the  other\t\r\n\n  song ",
    "THEY'LL hear 1234567 (Singers)...",
    "cafe\u0301 a\u0301\u0316 \u1112\u1161\u11ab ﬁ İ ²",
    "🙂🙂 \x00the\u200d\u180e\u00a0\u3000one▁bird",
    "<s>the</s> the <think> one <|end|>  \n then<|end|><s",
    "the " + "s" * 101 + " " + "s" * 3,
    "Finch the Finch, FINCH goldFinches  Finch",
    "tit the tit, _tit étit tit1 tits titit (tit)",
    "the He\u0301ron, Héron HERON Hérons",
]
QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL = ["<unk>", "<s>", "</s>"]


def byte_level(before: pre_tokenizers.PreTokenizer, *, is_qwen: bool) -> Tokenizer:
    """Its vocabulary has only the bytes of the corpus, so others are dropped."""
    tokenizer = Tokenizer(models.BPE(ignore_merges=is_qwen))
    if is_qwen:
        tokenizer.normalizer = normalizers.NFC()
    last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not is_qwen)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([before, last])
    tokenizer.train_from_iterator([*CORPUS, *TEXTS[5:8]], trainers.BpeTrainer(vocab_size=130, special_tokens=SPECIAL))
    return tokenizer


def sentence_piece(*, is_legacy: bool) -> Tokenizer:
    """The legacy one puts a space after every special token, and can fall back on the bytes of one emoji."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=is_legacy))
    if is_legacy:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        tokenizer.normalizer = normalizers.NFKC()
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    fallbacks = [f"<0x{byte:02X}>" for byte in "🙂".encode()]
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=90, special_tokens=SPECIAL + fallbacks))
    plain = json.loads(tokenizer.to_str())
    del plain["added_tokens"][len(SPECIAL) :]
    tokenizer = Tokenizer.from_str(json.dumps(plain))
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    return tokenizer


def word_piece() -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.train_from_iterator(CORPUS, trainers.WordPieceTrainer(vocab_size=80, special_tokens=SPECIAL))
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 1))
    return tokenizer


def unigram(*, splits_at_white_space: bool) -> Tokenizer:
    """Its character map has a few of NFKC's rules, and one whose text starts with another's."""
    rules = ["9\t20", "A\t20", "D\t20", "A0\t20", "2581\t20", "200D\t", "65 301\tE9", "FB01\t66 69", "B2\t32"]
    rules += ["61 301\t78", "61 301 316\t79", "1112 1161 11AB\tD55C"]
    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "rules.tsv"
        table.write_text("\n".join(rules) + "\n")
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS), model_writer=model, vocab_size=52, normalization_rule_tsv=str(table)
        )
    trained = ModelProto.FromString(model.getvalue())
    tokenizer = Tokenizer(models.Unigram([(piece.piece, piece.score) for piece in trained.pieces], unk_id=0))
    tokenizer.add_special_tokens(SPECIAL)
    character_map = normalizers.Precompiled(trained.normalizer_spec.precompiled_charsmap)
    if splits_at_white_space:
        tokenizer.normalizer = character_map
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
        )
    else:
        tokenizer.normalizer = normalizers.Sequence([character_map, normalizers.Replace(Regex(" {2,}"), " ")])
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
    return tokenizer


def without_controls(tokenizer: Tokenizer) -> Tokenizer:
    """Unigram would find a control token in its vocabulary even in plain text, which Myna never does."""
    file = json.loads(tokenizer.to_str())
    if file["model"]["type"] != "Unigram":
        return tokenizer
    for entry in file["model"]["vocab"][1 : len(SPECIAL)]:
        entry[0] += "\uffff"
    file["added_tokens"] = [token for token in file["added_tokens"] if not token["special"]]
    return Tokenizer.from_str(json.dumps(file))


def record(tokenizer: Tokenizer) -> dict[str, object]:
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    tokenizer.add_tokens([AddedToken("Finch"), AddedToken("tit", single_word=True, normalized=False)])
    tokenizer.add_tokens([AddedToken("Héron", single_word=True)])
    tokenizer.add_special_tokens([AddedToken("<|end|>", lstrip=True, rstrip=True)])
    result: dict[str, object] = {"file": tokenizer.to_str(), "special": [tokenizer.encode(text).ids for text in TEXTS]}
    tokenizer.encode_special_tokens = True
    result["plain"] = [without_controls(tokenizer).encode(text, add_special_tokens=False).ids for text in TEXTS]
    tokenizer.enable_truncation(20)
    pairs = [tokenizer.encode(first, second) for first in CORPUS[1:] for second in CORPUS[1:]]
    return result | {"pair_ids": [pair.ids for pair in pairs], "pair_types": [pair.type_ids for pair in pairs]}


def main() -> None:
    styles = {
        "smollm": byte_level(pre_tokenizers.Digits(individual_digits=True), is_qwen=False),
        "qwen": byte_level(pre_tokenizers.Split(Regex(QWEN_PATTERN), "isolated"), is_qwen=True),
        "llama2": sentence_piece(is_legacy=True),
        "mistral": sentence_piece(is_legacy=False),
        "bert": word_piece(),
        "xlm_roberta": unigram(splits_at_white_space=True),
        "bge_m3": unigram(splits_at_white_space=False),
    }
    records = {name: record(tokenizer) for name, tokenizer in styles.items()}
    save("tokenizers.json", {"texts": TEXTS, "pair_texts": CORPUS[1:], "styles": records})


if __name__ == "__main__":
    main()
