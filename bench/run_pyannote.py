"""Diarizes 16 kHz WAV files with pyannote's pipeline 3.1 on Myna's weights, and prints them as run_senko.py does."""

import json
import os
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import senko
import soundfile
import torch
from numpy.typing import NDArray
from pyannote.audio.pipelines import speaker_diarization
from senko.camplusplus import CAMPPlus
from torchaudio.compliance import kaldi

WEIGHTS = Path(senko.__file__).parent / "models"
THRESHOLD = 0.9  # The pipeline's own suits another embedder. This one is the best for CAM++ on the shared meetings.


class Embedder:
    """CAM++ as the pipeline calls an embedder. Like its wrapper for WeSpeaker, it drops the frames that are masked."""

    sample_rate, dimension, metric, min_num_samples = 16000, 192, "cosine", 1600

    def __init__(self) -> None:
        self.model = CAMPPlus(embedding_size=self.dimension).eval()
        weights = WEIGHTS / "speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
        self.model.requires_grad_(False).load_state_dict(torch.load(weights))
        del self.model.xvector.dense.nonlinear.relu  # Senko's copy of the network has one that the original lacks.

    def __call__(self, waveforms: torch.Tensor, masks: torch.Tensor) -> NDArray[np.float32]:
        embeddings = np.full((len(waveforms), self.dimension), np.nan, np.float32)
        for index, (waveform, mask) in enumerate(zip(waveforms, masks, strict=True)):
            features = kaldi.fbank(waveform, num_mel_bins=80)
            features = features[torch.nn.functional.interpolate(mask[None, None], len(features))[0, 0] > 0.5]
            if len(features) >= 8:
                embeddings[index] = self.model((features - features.mean(0))[None]).flatten()
        return embeddings


def load_pipeline(threshold: float = THRESHOLD) -> speaker_diarization.SpeakerDiarization:
    os.environ["PYANNOTE_METRICS_ENABLED"] = "false"
    with patch.multiple(
        speaker_diarization, PretrainedSpeakerEmbedding=lambda *_, **__: Embedder(), get_plda=lambda *_, **__: None
    ):
        pipeline = speaker_diarization.SpeakerDiarization(
            legacy=True,
            segmentation=str(WEIGHTS / "pyannote_segmentation_3.0/pytorch_model.bin"),
            segmentation_batch_size=32,
            embedding_exclude_overlap=True,
            clustering="AgglomerativeClustering",
        )
    clustering = {"method": "centroid", "min_cluster_size": 12, "threshold": threshold}
    return pipeline.instantiate({"segmentation": {"min_duration_off": 0.0}, "clustering": clustering})


def main() -> None:
    pipeline = load_pipeline()
    for path in sys.argv[1:]:
        start = time.perf_counter()
        samples, rate = soundfile.read(path, dtype="float32")
        result = pipeline({"waveform": torch.from_numpy(samples)[None], "sample_rate": rate})
        turns = [{"start": s.start, "end": s.end, "speaker": who} for s, _, who in result.itertracks(yield_label=True)]
        print(json.dumps({"seconds": time.perf_counter() - start, "turns": turns}), flush=True)


if __name__ == "__main__":
    main()
