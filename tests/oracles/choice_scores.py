"""Usage: python choice_scores.py

Prints the log probabilities that transformers gives the choices of tests/data/questions.jsonl under SmolLM2, each read
alone. tests/cli/calibration_test.cpp holds them.
"""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDED = {
    "Question: Which bird is known for copying human speech?\nAnswer:": [
        "The parrot",
        "The ostrich",
        "The common wood pigeon",
    ],
    "Question: What is two plus two?\nAnswer:": ["five", "four"],
    "Question: What do plants need to grow?\nAnswer:": ["sand", "sunlight, water and carbon dioxide", "noise", "glass"],
    "Question: What does ice become when it melts?\nAnswer:": ["rock", "water"],
    "The following are multiple choice questions (with answers) about world geography.\n\n"
    "What is the capital of Japan?\nA. Oslo\nB. Lima\nC. Tōkyō\nD. Cairo\nAnswer:": ["A", "B", "C", "D"],
    "Making tea: A woman fills a kettle and waits for it to boil. She": [
        "flies away.",
        "pours the hot water over the tea leaves in a pot.",
        "paints a horse.",
    ],
}

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


@torch.no_grad()
def score(context: str, choice: str) -> float:
    tokens = tokenizer.encode(f"{context} {choice}")
    predicted = model(torch.tensor([tokens])).logits[0].log_softmax(-1)
    return sum(float(predicted[at - 1, tokens[at]]) for at in range(len(tokenizer.encode(context)), len(tokens)))


for context, choices in WORDED.items():
    print([round(score(context, choice), 4) for choice in choices])
