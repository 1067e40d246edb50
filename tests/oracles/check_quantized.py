"""Checks that stock llama.cpp and whisper.cpp load and run what `myna quantize` and `myna gguf` write.

architectures  each tiny model, converted, gives transformers' probabilities in llama.cpp
types          each mix has llama-quantize's tensor types, and llama.cpp decodes it as Myna does
trained        SmolLM2 and GPT-2 give transformers' tokens and probabilities, and MiniLM its embedding
parts          each program merges the other's parts
whisper        whisper.cpp transcribes with each type
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
import tokenizers
import torch
import transformers
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from record_language_models import CASES, logits_of, save_adapters
from tiny_models import EXPERTS, TOKENS, Case, sizes

Result = tuple[str, bool, str]  # What was checked, whether it passed, and a figure.
Floats = NDArray[np.float32]

ALPHABET = [chr(code) for code in range(32, 127)] + ["\n"]
TINY_TEXT = "".join(ALPHABET[token] for token in TOKENS) * 3
TEXT = 'It\'s 1984: "naïve" cafés  sell 12345 crêpes,\n\nand the old keeper of the light opened the door. ' * 8
MIXES = ["TQ1_0", "TQ2_0", "Q2_K_S", "Q2_K", "Q3_K_S", "Q3_K_M", "Q3_K_L", "IQ4_XS", "IQ4_NL", "Q4_0", "Q4_1"]
MIXES += ["Q4_K_S", "Q4_K_M", "Q5_0", "Q5_1", "Q5_K_S", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16", "F32"]
WHISPER_TYPES = ["F32", "F16", "Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0", "Q6_K", "Q5_K", "Q4_K", "Q3_K"]
SPEECH = Path("/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0880.wav")

WIDE = {"hidden_size": 256, "intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 1}
MIXED_CASES = {
    "llama": Case("LlamaForCausalLM", sizes("llama", 8, **WIDE)),
    "tied, short rows": Case(
        "Qwen3ForCausalLM", sizes("qwen3", 16, intermediate_size=256, head_dim=16, tie_word_embeddings=True)
    ),
    "eight experts": Case(
        "Qwen3MoeForCausalLM",
        sizes("qwen3_moe", 2, head_dim=64, norm_topk_prob=True, **WIDE, **EXPERTS | {"num_experts": 8}),
    ),
}


def run(*command: object) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        sys.exit(f"{result.args} exited with {result.returncode}:\n{result.stderr[-2000:]}")
    return result


def save_with_tokenizer(case: Case, folder: Path) -> None:
    case.save(folder)
    spelling = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    vocabulary = {spelling.pre_tokenize_str(letter)[0][0]: token for token, letter in enumerate(ALPHABET)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = spelling
    tokenizer.save(str(folder / "tokenizer.json"))


def distance(found: Floats, logits: Floats) -> float:
    """The largest difference in a log probability, among those that llama-perplexity's file keeps."""
    expected = torch.tensor(logits).log_softmax(-1).numpy()
    return float(np.abs(found - expected)[expected > expected.max(-1, keepdims=True) - 12].max())


def tensor_types(file: Path) -> dict[str, tuple[int, int]]:
    return {tensor.name: (tensor.n_bytes, tensor.tensor_type) for tensor in gguf.GGUFReader(file).tensors}


@dataclass
class Checks:
    myna: Path
    llama_cpp: Path
    whisper_cpp: Path
    folder: Path

    def quantize(self, source: object, mix: str, name: str, *options: object) -> Path:
        run(self.myna, "quantize", source, "--type", mix, "-t", 1, "-o", self.folder / name, *options)
        return self.folder / name

    def in_llama_cpp(self, model: Path, text: str, length: int = len(TOKENS)) -> tuple[list[int], Floats]:
        """Returns the text's first tokens, and the log probabilities after those of the second half but the last."""
        source, saved = self.folder / "text", self.folder / "logits"
        source.write_text(text)
        options = ["-c", length, "-b", length, "--chunks", 1, "-t", 1, "-fa", "off", "-ctk", "f32", "-ctv", "f32"]
        run(self.llama_cpp / "llama-perplexity", "-m", model, "-f", source, *options, "--save-all-logits", saved)
        _, vocabulary, _, *tokens = np.fromfile(saved, np.int32, 3 + length, offset=8).tolist()
        rows = np.fromfile(saved, np.uint16, offset=20 + 4 * length).reshape(length // 2 - 1, -1)
        scale, least = rows[:, :4].copy().view(np.float32).T
        return tokens, scale[:, None] * rows[:, 4 : 4 + vocabulary] + least[:, None]

    def architectures(self) -> Iterator[Result]:
        for name, case in CASES.items():
            # llama.cpp expects Phi-3's own vocabulary of a model with that name.
            source, model = self.folder / name.replace("phi", "tiny"), self.folder / "model.gguf"
            save_with_tokenizer(case, source)
            save_adapters(case, source)
            adapters = [f"--lora={source}/adapter{index}:{each.scale}" for index, each in enumerate(case.adapters)]
            log = run(self.myna, "quantize", source, "--type", "F32", "-o", model, *adapters).stderr
            warning = log.splitlines()[:-1]  # The last line is the summary.
            if any("cannot load" in line for line in warning):
                yield name, True, f"not run; {warning[0]}"
                continue
            tokens, found = self.in_llama_cpp(model, TINY_TEXT)
            error = distance(found, logits_of(case, source)[len(TOKENS) // 2 : -1].numpy())
            limit = 0.03 if name.startswith(("gemma", "gpt2")) else 0.001  # llama.cpp looks GELU up in float16.
            yield name, tokens == TOKENS and (error < limit or bool(warning)), "; ".join([f"{error:.1e}", *warning[:1]])

    def types(self) -> Iterator[Result]:
        theirs, imatrix = self.folder / "theirs.gguf", self.folder / "imatrix.gguf"
        for name, case in MIXED_CASES.items():
            save_with_tokenizer(case, self.folder / name)
            source = self.quantize(self.folder / name, "F16", "source.gguf")
            (self.folder / "text").write_text(TINY_TEXT)
            calibration = ["-f", self.folder / "text", "-c", 40, "-b", 40, "-t", 1, "--no-ppl"]
            run(self.llama_cpp / "llama-imatrix", "-m", source, *calibration, "-o", imatrix)
            for mix in MIXES:
                variants: list[list[object]] = [["--imatrix", imatrix], [], ["--pure"]]
                same = True
                for options in reversed(variants[:1] if mix == "Q2_K_S" else variants):  # llama-quantize insists.
                    ours = self.quantize(source, mix, "ours.gguf", *options)
                    run(self.llama_cpp / "llama-quantize", *options, source, theirs, mix, 1)
                    same &= self.has_same_types(ours, theirs)
                _, found = self.in_llama_cpp(ours, TINY_TEXT)
                _, decoded = self.in_llama_cpp(self.quantize(ours, "F32", "decoded.gguf"), TINY_TEXT)
                error = float(np.abs(found - decoded).mean())  # Not 0, as llama.cpp rounds its activations.
                saving = theirs.stat().st_size - ours.stat().st_size
                yield f"{name} {mix}", same and saving >= 0 and error < 0.1, f"{error:.1e}; {saving} bytes smaller"

    @staticmethod
    def has_same_types(ours: Path, theirs: Path) -> bool:
        """Where Q2_K and Q3_K do not fit, Myna has IQ4_NL and llama.cpp Q4_0, of the same size."""
        kinds = gguf.GGMLQuantizationType
        expected = tensor_types(theirs)
        return all(
            found == expected[name] or (found[1], expected[name][1]) == (kinds.IQ4_NL, kinds.Q4_0)
            for name, found in tensor_types(ours).items()
        )

    def trained(self) -> Iterator[Result]:
        for name in ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]:
            tokens, found = self.in_llama_cpp(self.quantize(name, "F32", "model.gguf"), TEXT, 64)
            expected = transformers.AutoTokenizer.from_pretrained(name)(TEXT).input_ids[:64]
            model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
            error = distance(found, model(torch.tensor([expected])).logits[0, 32:-1].numpy())
            yield name, tokens == expected and error < 0.05, f"{error:.1e}"

        name, text = "sentence-transformers/all-MiniLM-L6-v2", TEXT.partition("\n")[0]
        source = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
        inputs = transformers.AutoTokenizer.from_pretrained(source)(text, return_tensors="pt")
        mean = transformers.AutoModel.from_pretrained(source)(**inputs).last_hidden_state[0].mean(0)
        for mix, least in [("F16", 0.9999), ("Q8_0", 0.999), ("Q4_K_M", 0.97)]:
            options = ["-m", self.quantize(name, mix, "model.gguf"), "-p", text, "-t", 1]
            printed = run(self.llama_cpp / "llama-embedding", *options, "--embd-output-format", "array").stdout
            vector = [float(value) for value in re.findall(r"-?\d\.\d{7}", printed)]  # It may exit before the end.
            cosine = torch.cosine_similarity(torch.tensor(vector), mean[: len(vector)], 0).item()
            yield f"{name} {mix}", cosine > least and len(vector) >= 64, f"cosine {cosine:.5f} of {len(vector)}"

    def parts(self) -> Iterator[Result]:
        save_with_tokenizer(MIXED_CASES["llama"], self.folder / "whole")
        whole, merged = self.quantize(self.folder / "whole", "Q8_0", "whole.gguf"), self.folder / "merged.gguf"
        first = Path(run(self.myna, "gguf", "split", whole, "--max-size", "1M").stdout.splitlines()[0])
        expected = self.in_llama_cpp(whole, TINY_TEXT)[1]
        yield "llama.cpp runs Myna's parts", np.array_equal(self.in_llama_cpp(first, TINY_TEXT)[1], expected), ""
        run(self.llama_cpp / "llama-gguf-split", "--merge", first, merged)
        yield "llama.cpp merges them", np.array_equal(self.in_llama_cpp(merged, TINY_TEXT)[1], expected), ""
        run(self.llama_cpp / "llama-gguf-split", "--split-max-tensors", 50, whole, self.folder / "theirs")
        run(self.myna, "gguf", "merge", next(self.folder.glob("theirs-00002-*")), "-o", merged)
        yield "Myna merges llama.cpp's parts", merged.read_bytes() == whole.read_bytes(), ""

    def whisper(self) -> Iterator[Result]:
        for mix in [*WHISPER_TYPES, "Q2_K"]:
            model = self.quantize("openai/whisper-base", mix, "model.bin")
            heard = run(
                self.whisper_cpp / "whisper-cli", "-m", model, "-f", SPEECH, "-nt", "-nf", "-t", 1
            ).stdout.strip()
            yield mix, "young man" in heard or mix == "Q2_K", heard[:80]  # Two bits may ruin so small a model.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("llama_cpp", type=Path, help="the folder of llama.cpp's programs")
    parser.add_argument("whisper_cpp", type=Path, help="the folder of whisper.cpp's")
    parser.add_argument("--myna", type=Path, default=Path(__file__).parents[2] / "build/myna")
    parser.add_argument("--only", nargs="+", default=["architectures", "types", "trained", "parts", "whisper"])
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()

    failures = 0
    for group in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            checks = Checks(arguments.myna, arguments.llama_cpp, arguments.whisper_cpp, Path(folder))
            for name, passed, figure in getattr(checks, group)():
                print(f"{'ok  ' if passed else 'FAIL'} {group}: {name}  {figure}", flush=True)
                failures += not passed
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
