"""piper_speed.cpp's counterpart for piper-tts. Usage: python -P run_piper_tts.py VOICE.onnx THREADS"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

import onnxruntime


def main() -> None:
    piper = import_module("piper")  # An import statement would make mypy take the benchmark beside this file for it.
    path, threads = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    voice = piper.PiperVoice(
        session=onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]),
        config=piper.PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_text())),
    )
    for line in sys.stdin:
        start = time.perf_counter()
        chunks = [
            (time.perf_counter() - start, chunk.audio_float_array.size) for chunk in voice.synthesize(line.strip())
        ]
        audio = sum(samples for _, samples in chunks) / voice.config.sample_rate
        print(chunks[0][0], chunks[-1][0], audio, flush=True)


if __name__ == "__main__":
    main()
