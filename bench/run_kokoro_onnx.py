"""Speaks standard input with kokoro-onnx. Usage: python run_kokoro_onnx.py MODEL.onnx VOICE.bin THREADS OUT.wav"""

import sys
import tempfile
import wave

import kokoro_onnx
import numpy as np
import onnxruntime


def main() -> None:
    model, voice, threads, output = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    with tempfile.NamedTemporaryFile(suffix=".npz") as voices:
        np.savez(voices.name, voice=np.fromfile(voice, np.float32).reshape(-1, 1, 256))
        samples, rate = kokoro_onnx.Kokoro.from_session(session, voices.name).create(sys.stdin.read(), "voice")
    with wave.open(output, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((32767 * samples.clip(-1, 1)).astype("<i2").tobytes())


if __name__ == "__main__":
    main()
