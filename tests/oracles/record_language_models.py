"""Records tests/data/language_models.json from `transformers` and `peft`, in float32."""

import argparse
import importlib
import json
import tempfile
from pathlib import Path

import peft
import tiny_models
import torch
from recording import DATA, rounded, save
from tiny_models import LOGIT_STRIDE, TOKENS, Case, Json, refill
from transformers import AutoModelForCausalLM, AutoTokenizer

CASES: dict[str, Case] = tiny_models.CASES | {
    name: case
    for file in sorted(Path(__file__).parent.glob("*_cases.py"))
    for name, case in importlib.import_module(file.stem).CASES.items()
}
TRAINED_PROMPTS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n",
    "openai-community/gpt2": "The old lighthouse keeper opened the door, and",
    "ibm-granite/granite-4.0-350m": "The tallest mountain in the world is",
}
GREEDY_TOKENS = 32
TRAINED_STRIDE = 397


def save_adapters(case: Case, folder: Path) -> list[Json]:
    records = []
    for index, adapter in enumerate(case.adapters):
        place = folder / f"adapter{index}"
        model = peft.get_peft_model(case.load(folder), peft.LoraConfig(**adapter.settings))
        model.save_pretrained(place, save_embedding_layers=False)
        config = json.loads((place / "adapter_config.json").read_text()) | {"base_model_name_or_path": None}
        config["target_modules"].sort()
        tensors = refill(place / "adapter_model.safetensors")
        records.append({"scale": adapter.scale, "config": json.dumps(config), "tensors": tensors})
    return records


def logits_of(case: Case, folder: Path) -> torch.Tensor:
    model = case.load(folder)
    names = [f"adapter{index}" for index in range(len(case.adapters))]
    if names:
        model = peft.PeftModel.from_pretrained(model, folder / names[0], names[0])
        for name in names[1:]:
            model.load_adapter(folder / name, name)
        model.base_model.set_adapter(names)
    for layer in model.modules():
        if isinstance(layer, peft.tuners.lora.LoraLayer):
            for name, adapter in zip(names, case.adapters, strict=True):
                layer.set_scale(name, adapter.scale)
    with torch.no_grad():
        return model(input_ids=torch.tensor([TOKENS])).logits[0]


def record_case(case: Case, folder: Path) -> Json:
    """Leaves the model in `folder`, and each adapter in a folder within."""
    new_config, tensors = case.save(folder)
    adapters = save_adapters(case, folder)
    (folder / "config.json").write_text(json.dumps(case.settings))
    logits = logits_of(case, folder)
    (folder / "config.json").write_text(json.dumps(new_config))
    torch.testing.assert_close(logits_of(case, folder), logits)

    vision = [name for name in tensors if any(part in name for part in ["vision_tower", "vision_model", "visual"])]
    return {
        "configs": {"old": json.dumps(case.settings), "new": json.dumps(new_config)},
        "context": case.context,
        "tensors": {name: recipe for name, recipe in tensors.items() if name not in vision[1:]},
        "adapters": adapters,
        "logits": rounded(logits.flatten()[::LOGIT_STRIDE]),
    }


def record_trained(name: str, prompt: str) -> Json:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ids = AutoTokenizer.from_pretrained(name)(prompt, return_tensors="pt").input_ids
    text = model.generate(ids, do_sample=False, max_new_tokens=GREEDY_TOKENS)
    with torch.no_grad():
        logits = model(ids).logits[0, -1]
    return {
        "prompt": prompt,
        "greedy": text[0, ids.shape[1] :].tolist(),
        "stride": TRAINED_STRIDE,
        "logits": rounded(logits[::TRAINED_STRIDE]),
    }


def save_cases(file: str, cases: Json) -> None:
    """Replaces those cases of the file, and keeps the rest."""
    record = json.loads((DATA / file).read_text())
    save(file, record | {"cases": dict(sorted((record["cases"] | cases).items()))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="CASE", help="record these cases, and keep the others")
    only = parser.parse_args().only
    if not only:
        trained = {name: record_trained(name, prompt) for name, prompt in TRAINED_PROMPTS.items()}
        save("language_models.json", {"tokens": TOKENS, "stride": LOGIT_STRIDE, "cases": {}, "trained": trained})
    with tempfile.TemporaryDirectory() as folder:
        cases = {name: record_case(CASES[name], Path(folder) / name) for name in only or CASES}
    save_cases("language_models.json", cases)


if __name__ == "__main__":
    main()
