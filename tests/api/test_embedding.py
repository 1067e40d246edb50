import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from harness import CHAT_MODEL, pulled_model

TEXTS = ["A cat sleeps on the sofa.", "A kitten naps on the couch.", "Interest rates rose again."]


def embed(client, texts, **options):
    reply = client.embeddings.create(model="text-embedding-3-small", input=texts, **options)
    assert [item.index for item in reply.data] == list(range(len(reply.data)))
    return [item.embedding for item in reply.data]


def dot(first, second):
    return sum(x * y for x, y in zip(first, second, strict=True))


def test_like_texts_lie_close_in_both_encodings(client):
    cat, kitten, rates = embed(client, TEXTS)  # The package asks for base64.
    assert dot(cat, kitten) > 0.5 > dot(cat, rates)
    assert embed(client, TEXTS[0], encoding_format="float") == [cat]


def test_openais_token_ids_stand_for_their_text(start_server, tmp_path):
    """A vocabulary with three of cl100k_base's ids stands in for it. .ci/clients has the real one."""
    pieces = dict.fromkeys(range(100256)) | {9906: "Hello", 1917: "Ġworld", 100255: "ĠConveyor"}
    model = {"type": "BPE", "vocab": {piece or f"t{index}": index for index, piece in pieces.items()}, "merges": []}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False}
    tokenizer = {"model": model, "added_tokens": [], "pre_tokenizer": byte_level, "decoder": byte_level}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    client = start_server("--openai-tokenizer", tmp_path / "tokenizer.json").client()
    assert embed(client, [[9906, 1917], [9906]]) == embed(client, ["Hello world", "Hello"])
    assert embed(client, [9906, 1917]) == embed(client, "Hello world")


def test_another_vocabulary_is_not_taken_for_openais(start_server):
    server = start_server("--openai-tokenizer", pulled_model(CHAT_MODEL) / "tokenizer.json")
    with pytest.raises(openai.InternalServerError, match="not those of cl100k_base"):
        embed(server.client(), [9906])


def test_shortened_vectors_have_length_1(client):
    [short] = embed(client, TEXTS[0], dimensions=64)
    assert (len(short), dot(short, short)) == (64, pytest.approx(1))


def test_requests_that_share_steps_get_their_own_vectors(client):
    orders = [[f"{text} {count}" for count in range(40)] for text in TEXTS]
    with ThreadPoolExecutor(len(orders)) as pool:
        together = list(pool.map(lambda texts: embed(client, texts), orders))
    assert [vectors[-1] for vectors in together] == embed(client, [texts[-1] for texts in orders])


def test_a_text_that_is_cut_says_so(client):
    short, long = client.embeddings.create(model="", input=["word", "word " * 600]).to_dict()["data"]
    assert "truncated" not in short
    assert long["truncated"]


@pytest.mark.parametrize(
    "texts", [[], [[1, 100256]], ["a"] * 2049, "a" * 300_000], ids=["none", "unknown token", "many", "long"]
)
def test_bad_input_is_named(client, texts):
    with pytest.raises(openai.BadRequestError) as refusal:
        embed(client, texts)
    assert refusal.value.param in ("input", "input[0]")


def test_reranking(client):
    documents = [TEXTS[2], {"text": "Paris is the capital of France."}, "France lies in Europe."]
    body = {"query": "What is the capital of France?", "documents": documents, "top_n": 2, "return_documents": True}
    best, second = client.post("/rerank", body=body, cast_to=object)["results"]
    assert (best["index"], best["document"], second["index"]) == (1, documents[1], 2)
    assert 1 > best["relevance_score"] > 0.9 > second["relevance_score"] > 0


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", "ALL-minilm-l6-v2:latest"])
def test_a_name_may_lack_its_owner_and_differ_in_case(client, name):
    assert client.embeddings.create(model=name, input="Hi").model == "sentence-transformers/all-MiniLM-L6-v2"
