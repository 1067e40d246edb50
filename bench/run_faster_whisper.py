"""A command line for faster-whisper, which has none. Runs in the rival's own Python."""

import argparse
import json
import sys
import time

from faster_whisper import BatchedInferencePipeline, WhisperModel
from faster_whisper.vad import get_vad_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("audio", nargs="+")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--beam-size", type=int, default=1)
    parser.add_argument("--vad", action="store_true")
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--word-timestamps", action="store_true", help="print the text and words as JSON")
    arguments = parser.parse_args()

    model = WhisperModel(arguments.model, device="cpu", compute_type="int8", cpu_threads=arguments.threads)
    options = {"language": "en", "beam_size": arguments.beam_size, "word_timestamps": arguments.word_timestamps}
    if arguments.vad:
        options["vad_filter"] = True
    if arguments.batch_size:
        model = BatchedInferencePipeline(model)
        options["batch_size"] = arguments.batch_size

    if arguments.vad or arguments.batch_size:
        get_vad_model()  # The first transcription would load it, which is no part of the work.

    start = time.perf_counter()
    for audio in arguments.audio:
        segments = list(model.transcribe(audio, **options)[0])
        text = "".join(segment.text for segment in segments)
        words = [{"word": w.word, "start": w.start, "end": w.end} for segment in segments for w in segment.words or []]
        print(json.dumps({"text": text, "words": words}) if arguments.word_timestamps else text)
    print(f"work: {time.perf_counter() - start} s", file=sys.stderr)


if __name__ == "__main__":
    main()
