"""Records tests/data/whisper_tiny.json from the float32 Whisper of `transformers`."""

import torch
import transformers
from recording import SAMPLE_RATE, Samples, read_clip, rounded, save
from transformers import AutoTokenizer, WhisperFeatureExtractor, WhisperForConditionalGeneration

MODEL = "openai/whisper-tiny"
CLIP = "librivox/sense_and_sensibility_01_austen_64kb-0880.wav"
CONTESTED_CLIP = "cards/003.wav"  # Greedy and beam search disagree here, as they do not on CLIP.
# The mirrored start, speech, the clip's end at frame 299, and padding.
MEL_FRAMES = [0, 1, 2, 50, 120, 200, 298, 299, 300, 2999]
ENCODER_ROWS = [0, 1, 77, 150, 800, 1499]
FORCED_TEXT = (
    "<|startoftranscript|><|en|><|transcribe|><|0.00|> He was not an ill-disposed young man.<|3.00|><|endoftext|>"
)
LOGIT_STRIDE = 397


def log_mel(samples: Samples, bands: int) -> torch.Tensor:
    """[1, bands, 3000], of the clip padded with zeros to 30 s."""
    extractor = WhisperFeatureExtractor(feature_size=bands)
    features: torch.Tensor = extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
    return features


def sampled_rows(matrix: torch.Tensor, indices: list[int]) -> dict[str, object]:
    return {"indices": indices, "rows": [rounded(matrix[index]) for index in indices]}


@torch.no_grad()
def main() -> None:
    model = WhisperForConditionalGeneration.from_pretrained(MODEL, dtype=torch.float32, attn_implementation="eager")
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    samples = read_clip(CLIP)
    mel = log_mel(samples, 80)
    contested_mel = log_mel(read_clip(CONTESTED_CLIP), 80)
    forced = tokenizer.encode(FORCED_TEXT, add_special_tokens=False)
    output = model(input_features=mel, decoder_input_ids=torch.tensor([forced]))
    logits = output.logits[0]

    def search(features: torch.Tensor, *, timestamps: bool, beams: int) -> dict[str, object]:
        sequence = model.generate(
            features,
            language="en",
            task="transcribe",
            return_timestamps=timestamps,
            num_beams=beams,
            force_unique_generate_call=True,  # One window, with its prompt and its end token left in.
        )[0].tolist()
        prompt_length = 3 if timestamps else 4
        tokens = sequence[prompt_length:]
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        return {"prompt": sequence[:prompt_length], "tokens": tokens, "text": text}

    record = {
        "source": f"{MODEL}, transformers {transformers.__version__}",
        "clip": CLIP,
        "samples": len(samples),
        "mel_80": sampled_rows(mel[0].T, MEL_FRAMES),
        "mel_128": sampled_rows(log_mel(samples, 128)[0].T, MEL_FRAMES),
        "encoder": sampled_rows(output.encoder_last_hidden_state[0], ENCODER_ROWS),
        "decoder": {
            "tokens": forced,
            "stride": LOGIT_STRIDE,
            "logits": [rounded(row[::LOGIT_STRIDE]) for row in logits],
            "best": logits.argmax(dim=1).tolist(),
        },
        "greedy": search(mel, timestamps=False, beams=1),
        "greedy_timestamps": search(mel, timestamps=True, beams=1),
        "beam_5": search(mel, timestamps=False, beams=5),
        "beam_5_timestamps": search(mel, timestamps=True, beams=5),
        "contested": {
            "clip": CONTESTED_CLIP,
            "greedy": search(contested_mel, timestamps=False, beams=1),
            "beam_5": search(contested_mel, timestamps=False, beams=5),
        },
    }
    save("whisper_tiny.json", record)


if __name__ == "__main__":
    main()
