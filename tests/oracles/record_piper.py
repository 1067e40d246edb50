"""Records tests/data/piper.json from piper-tts: its ids, its trained voices, and a tiny voice of three speakers."""

import math
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
import onnxruntime
import torch
from formula import Recipe, tensor_values
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from recording import Samples, rounded, save

Json = dict[str, Any]

VOICES = [
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
]
SPOKEN = "It takes a long time, she said, to grow a tree."
TEXTS = [
    SPOKEN,
    'Dr. Smith said: "Go!" (Then, he left.)',
    "So... what?! Yes \N{EN DASH} no",
    "It is 3.14, or 1,000; c%, d",
    "Pens, books, etc., and more. 5",
    "Wait\N{HORIZONTAL ELLIPSIS} now,",
    "Hi [[h@l'oU]] <b>x</b> &amp; y",
    "A caf\N{LATIN SMALL LETTER E WITH ACUTE} \N{GRINNING FACE}! Three\nfour",
]
SAMPLE_STRIDE = 97


def noise(*shape: int) -> Samples:
    return tensor_values("noise", [0, 2, *shape])


def latent_noise(frames: int, width: int) -> Samples:
    """[1, width, frames], filled a frame at a time."""
    return tensor_values("latent noise", [0, 2, frames, width]).T[None].copy()


def summary(samples: Samples, **settings: object) -> Json:
    return {**settings, "length": samples.size, "samples": rounded(samples.ravel()[::SAMPLE_STRIDE], 5)}


def download(name: str) -> Path:
    hf_hub_download("rhasspy/piper-voices", name + ".json")
    return Path(hf_hub_download("rhasspy/piper-voices", name))


def session_with_noise_inputs(path: Path) -> tuple[onnxruntime.InferenceSession, list[str]]:
    model = onnx.load(path)
    draws = [node for node in model.graph.node if node.op_type == "RandomNormalLike"]
    names = [node.output[0] for node in sorted(draws, key=lambda node: "/dp/" not in node.name)]
    for node in draws:
        model.graph.input.append(onnx.helper.make_tensor_value_info(node.output[0], onnx.TensorProto.FLOAT, None))
        model.graph.node.remove(node)
    return onnxruntime.InferenceSession(model.SerializeToString()), names


def record_voice(path: Path, ids: list[int]) -> list[Json]:
    """The file as it is with the noise off, and then with noise from the formula."""
    inputs = {"input": np.array([ids]), "input_lengths": np.array([len(ids)])}
    quiet = onnxruntime.InferenceSession(path).run(None, {**inputs, "scales": np.float32([0, 1, 0])})[0]

    scales = [0.5, 1.25, 0.75]
    session, (for_durations, for_latents) = session_with_noise_inputs(path)
    inputs |= {"scales": np.float32(scales), for_durations: noise(1, 2, len(ids))}
    frames = session.run(None, {**inputs, for_latents: latent_noise(1, 192)})[0].size // 256
    noisy = session.run(None, {**inputs, for_latents: latent_noise(frames, 192)})[0]
    return [summary(quiet, speaker=0, scales=[0, 1, 0]), summary(noisy, speaker=0, scales=scales)]


def recipe_for(name: str, shape: list[int]) -> Recipe:
    if len(shape) < 3:
        return [1 if name.endswith("gamma") else 0, 0.3, *shape]
    inputs = 2 * shape[0] if ".ups." in name else math.prod(shape[1:])
    return [0, round(1.5 / math.sqrt(inputs), 3), *shape]


def record_tiny(ids: list[int]) -> Json:
    """Piper's own network with three speakers and the generator of high quality, narrowed."""
    with patch("torch.jit.script", lambda function: function, create=True):  # Recent PyTorch has dropped it.
        from piper.train.vits.models import SynthesizerTrn

    text = {"n_vocab": 256, "hidden_channels": 32, "filter_channels": 48, "n_heads": 2, "n_layers": 6, "kernel_size": 3}
    generator = {
        "resblock": "1",
        "resblock_kernel_sizes": (3, 7, 11),
        "resblock_dilation_sizes": ((1, 3, 5),) * 3,
        "upsample_rates": (8, 8, 2, 2),
        "upsample_initial_channel": 64,
        "upsample_kernel_sizes": (16, 16, 4, 4),
    }
    training = {"spec_channels": 1, "segment_size": 1, "p_dropout": 0}
    model = SynthesizerTrn(**text, **generator, **training, inter_channels=32, n_speakers=3, gin_channels=512).eval()
    for module in model.modules():
        if hasattr(module, "weight_g"):
            torch.nn.utils.remove_weight_norm(module)

    weights = {n: w for n, w in model.state_dict().items() if not n.startswith(("enc_q", "dp.post_", "dp.flows.1"))}
    recipes = {name: recipe_for(name, list(weight.shape)) for name, weight in weights.items()}
    for name, weight in weights.items():
        weight.copy_(torch.from_numpy(tensor_values(name, recipes[name])))
    spacings = {
        f"dec.{name}": [layer.stride[0], layer.dilation[0]]
        for name, layer in model.dec.named_modules()
        if hasattr(layer, "stride") and layer.stride[0] * layer.dilation[0] > 1
    }

    def speak(speaker: int, scales: list[float]) -> Json:
        with (
            torch.no_grad(),
            patch("torch.randn", lambda *shape: torch.from_numpy(noise(*shape))),
            patch("torch.randn_like", lambda mean: torch.from_numpy(latent_noise(mean.shape[2], mean.shape[1]))),
        ):
            audio = model.infer(torch.tensor([ids]), torch.tensor([len(ids)]), torch.tensor([speaker]), *scales)[0]
        return summary(audio.numpy(), speaker=speaker, scales=scales)

    # The second's noise reaches past the ends of the splines.
    return {
        "tensors": recipes,
        "spacings": spacings,
        "ids": ids,
        "runs": [speak(0, [0, 1, 0]), speak(2, [1, 0.25, 2.7])],
    }


def main() -> None:
    voice = PiperVoice.load(download(VOICES[0]))

    def ids_of(text: str) -> list[list[int]]:
        # A space keeps piper-tts from taking brackets for phonemes, and espeak-ng says nothing for it.
        return [voice.phonemes_to_ids(sentence) for sentence in voice.phonemize(text.replace("[[", "[ ["))]

    (ids,) = ids_of(SPOKEN)
    save(
        "piper.json",
        {
            "texts": [{"text": text, "ids": ids_of(text)} for text in TEXTS],
            "stride": SAMPLE_STRIDE,
            "ids": ids,
            "voices": {name: record_voice(download(name), ids) for name in VOICES},
            "tiny": record_tiny(ids[:24]),
        },
    )


if __name__ == "__main__":
    main()
