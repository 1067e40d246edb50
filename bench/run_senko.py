"""Diarizes 16 kHz WAV files with Senko, and prints each one's seconds and turns as a line of JSON."""

import json
import sys
import time
from functools import partial

import senko
import silero_vad

silero_vad.load_silero_vad = partial(silero_vad.load_silero_vad, onnx=True)  # PyTorch no longer runs TorchScript.
diarizer = senko.Diarizer(device="cpu", warmup=False)
for path in sys.argv[1:]:
    start = time.perf_counter()
    result = diarizer.diarize(path) or {"raw_segments": []}
    turns = [{key: turn[key] for key in ("start", "end", "speaker")} for turn in result["raw_segments"]]
    print(json.dumps({"seconds": time.perf_counter() - start, "turns": turns}, default=float), flush=True)
