"""A command line for faster-whisper, which has none. Runs in the rival's own Python."""

import argparse
import json

from faster_whisper import BatchedInferencePipeline, WhisperModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("audio")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--word-timestamps", action="store_true", help="print the words as JSON, not the text")
    arguments = parser.parse_args()

    model = WhisperModel(arguments.model, device="cpu", compute_type="int8", cpu_threads=arguments.threads)
    options = {"language": "en", "beam_size": 1, "word_timestamps": arguments.word_timestamps}
    if arguments.batch_size:
        model = BatchedInferencePipeline(model)
        options["batch_size"] = arguments.batch_size
    segments, _ = model.transcribe(arguments.audio, **options)

    if arguments.word_timestamps:
        words = [word for segment in segments for word in segment.words]
        print(json.dumps({"words": [{"word": word.word, "start": word.start, "end": word.end} for word in words]}))
    else:
        print("".join(segment.text for segment in segments))


if __name__ == "__main__":
    main()
