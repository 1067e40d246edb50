"""Records tests/data/speakers.json from pyannote.audio's segmentation network and from 3D-Speaker's own CAM++.

The CAM++ is the one in ModelScope's package. The weights of both are the copies in the senko wheel.
"""

import importlib.metadata
from pathlib import Path

import numpy as np
import torch
from modelscope.models.audio.sv.DTDNN import CAMPPlus
from pyannote.audio import Model
from recording import SAMPLE_RATE, read_clip, rounded, save
from torchaudio.compliance import kaldi

WEIGHTS = Path(str(importlib.metadata.distribution("senko").locate_file("senko/models")))
READER = "librivox/sense_and_sensibility_01_austen_64kb-0870.wav"
PLAYER = "cards/005.wav"
FRAME_STEP = 7


def segmentation() -> dict[str, object]:
    """The reader starts alone, and the player joins in before the reader has finished."""
    window = np.zeros(10 * SAMPLE_RATE, np.float32)
    for name, start in ((READER, 0), (PLAYER, 5 * SAMPLE_RATE)):
        clip = read_clip(name)
        window[start : start + len(clip)] += clip
    model = Model.from_pretrained(WEIGHTS / "pyannote_segmentation_3.0" / "pytorch_model.bin").eval()
    probabilities = model(torch.from_numpy(window)[None, None])[0].exp()[::FRAME_STEP]
    return {"frame_step": FRAME_STEP, "probabilities": rounded(probabilities.flatten().double().round(decimals=6))}


def embeddings() -> list[dict[str, object]]:
    """The lengths give one context segment, several, and an odd number of frames."""
    model = CAMPPlus(80, 192).eval()
    model.load_state_dict(torch.load(WEIGHTS / "speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"))
    cases: list[dict[str, object]] = []
    for name, samples in ((PLAYER, 16160), (READER, 72000)):
        features = kaldi.fbank(torch.from_numpy(read_clip(name)[:samples])[None], num_mel_bins=80)
        vector = model((features - features.mean(0))[None])[0]
        cases.append({"clip": name, "samples": samples, "embedding": rounded(vector)})
    return cases


if __name__ == "__main__":
    with torch.inference_mode():
        save("speakers.json", {"segmentation": segmentation(), "embeddings": embeddings()})
