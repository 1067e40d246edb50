"""Records tests/data/parakeet.json from the float32 Parakeet of `transformers`: a tiny model, and the trained one."""

import math
from typing import Any

import torch
import transformers
from formula import Recipe, tensor_values
from recording import SAMPLE_RATE, read_clip, rounded, save
from transformers import ParakeetFeatureExtractor, ParakeetForTDT, ParakeetTDTConfig

MODEL = "nvidia/parakeet-tdt-0.6b-v3"
CLIP = "librivox/sense_and_sensibility_01_austen_64kb-0880.wav"
TINY_BLANK = 23  # At this size the search meets both tokens and blanks, and never sticks at a frame.
TINY: dict[str, Any] = {
    "model_type": "parakeet_tdt",
    "blank_token_id": TINY_BLANK,
    "vocab_size": TINY_BLANK + 1,
    "pad_token_id": 0,
    "decoder_hidden_size": 32,
    "num_decoder_layers": 2,
    "durations": [0, 1, 2, 3, 4],
    "max_symbols_per_step": 10,
    "encoder_config": {
        "attention_bias": False,
        "convolution_bias": False,
        "scale_input": False,
        "conv_kernel_size": 9,
        "hidden_size": 64,
        "intermediate_size": 256,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
        "num_mel_bins": 32,
        "subsampling_conv_channels": 8,
        "subsampling_factor": 8,
    },
}


def recipe_of(name: str, shape: torch.Size) -> Recipe:
    """Sizes at which every part of the network changes the result."""
    if name.endswith("running_var") or (len(shape) == 1 and name.endswith("weight")):
        return [1, 0.5, *shape]
    if len(shape) == 1:
        return [0, 0.2, *shape]
    if "bias" in name or "embedding" in name:
        return [0, 1, *shape]
    return [0, round(2.5 / math.sqrt(math.prod(shape[1:])), 3), *shape]


def sampled(matrix: torch.Tensor, rows: list[int], stride: int) -> dict[str, object]:
    return {"indices": rows, "stride": stride, "rows": [rounded(matrix[row, ::stride]) for row in rows]}


def outputs_of(model: ParakeetForTDT, stride: int) -> dict[str, object]:
    """Every `stride`th column of some rows. The logits are those that the greedy search meets, step by step."""
    extractor = ParakeetFeatureExtractor(feature_size=model.config.encoder_config.num_mel_bins)
    inputs = extractor(read_clip(CLIP), sampling_rate=SAMPLE_RATE, return_tensors="pt")
    blank = model.config.blank_token_id
    durations = list(range(blank + 1, blank + 1 + len(model.config.durations)))
    search = model.generate(
        **inputs,
        decoder_start_token_id=blank,
        suppress_tokens=durations,
        return_dict_in_generate=True,
    )
    tokens, frames = search.sequences[0, 1:].tolist(), search.durations[0, 1:].tolist()
    text = [blank] + [token for token in tokens if token != blank]
    output = model(**inputs, decoder_input_ids=torch.tensor([text]))
    places = [(sum(frames[:step]), sum(token != blank for token in tokens[:step])) for step in range(len(tokens))]
    logits = torch.stack([output.logits[0, frame, emitted] for frame, emitted in places])
    feature_count = int(inputs["attention_mask"].sum())
    last = math.ceil(feature_count / 8) - 1
    return {
        "features": sampled(inputs["input_features"][0], [0, 1, 120, feature_count - 1], 1 + stride // 8),
        "encoder": sampled(output.last_hidden_state[0], [0, 1, 7, 8, 20, last], stride),
        "tokens": tokens,
        "durations": frames,
        "logits": sampled(logits[:, : blank + 1], list(range(0, len(tokens), 2)), stride * stride),
        "duration_logits": sampled(logits[:, blank + 1 :], list(range(0, len(tokens), 2)), 1),
    }


@torch.no_grad()
def main() -> None:
    tiny = ParakeetForTDT(
        ParakeetTDTConfig(**{key: value for key, value in TINY.items() if key != "model_type"})
    ).eval()
    tensors = {name: tensor for name, tensor in tiny.state_dict().items() if tensor.is_floating_point()}
    recipes = {name: recipe_of(name, tensor.shape) for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        tensor.copy_(torch.from_numpy(tensor_values(name, recipes[name])))
    trained = ParakeetForTDT.from_pretrained(MODEL, dtype=torch.float32, attn_implementation="eager")
    record = {
        "source": f"{MODEL}, transformers {transformers.__version__}",
        "clip": CLIP,
        "tiny": {"config": TINY, "tensors": recipes, **outputs_of(tiny, 1)},
        "trained": outputs_of(trained, 16),
    }
    save("parakeet.json", record)


if __name__ == "__main__":
    main()
