"""Converts the tiny models with llama.cpp's scripts, and records tests/data/gguf_models.json from llama.cpp.

It prints how far llama.cpp is from transformers on each converted file. With MYNA_CONVERTED_MODELS set to the output
folder, the tests also hold Myna to transformers on those files. Put the checkout's gguf-py on PYTHONPATH.
"""

import argparse
import ctypes
import json
import runpy
import sys
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
from formula import tensor_values
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from record_language_models import CASES, record_case, save_cases
from recording import rounded, save
from tiny_models import LOGIT_STRIDE, TOKENS, VOCABULARY, Case, Json, Spreads, recipe_for

EMBEDDERS = ["sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"]


def convert(script: Path, source: Path, output: Path, *options: str) -> Path:
    sys.argv = [str(script), str(source), "--outtype", "f32", "--outfile", str(output), *options]
    runpy.run_path(str(script), run_name="__main__")
    return output


def convert_case(case: Case, folder: Path, scripts: Path) -> list[Path]:
    """Returns the model and then its adapters. They have no tokenizer, so that the vocabulary can be tiny."""
    import conversion

    def set_no_vocabulary(self: conversion.TextModel) -> None:
        self.gguf_writer.add_tokenizer_model("none")
        self.gguf_writer.add_vocab_size(VOCABULARY)

    converter = conversion.get_model_class(case.model_class)
    getattr(converter, "Ministral3Model", converter).set_vocab = set_no_vocabulary  # Mistral 3's passes its work on.
    counted = {"model": {"vocab": list(range(VOCABULARY))}, "added_tokens": []}  # Gemma's converter counts these.
    (folder / "tokenizer.json").write_text(json.dumps(counted))
    options = ["--no-mtp"] if case.model_class.startswith("Qwen3_5") else case.converter_options
    files = [convert(scripts / "convert_hf_to_gguf.py", folder, folder / "model.gguf", *options)]
    for index in range(len(case.adapters)):
        conversion.get_model_class(case.model_class).no_mtp = True
        adapter = folder / f"adapter{index}"
        files.append(
            convert(scripts / "convert_lora_to_gguf.py", adapter, adapter.with_suffix(".gguf"), "--base", str(folder))
        )
    return files


def llama_cpp_logits(case: Case, files: list[Path]) -> NDArray[np.float32]:
    model = llama_cpp.llama_model_load_from_file(bytes(files[0]), llama_cpp.llama_model_default_params())
    assert model, f"llama.cpp refuses {files[0]}"
    options = llama_cpp.llama_context_default_params()
    options.n_ctx = case.context
    options.n_threads = options.n_threads_batch = 1
    options.type_k = options.type_v = llama_cpp.GGML_TYPE_F32
    options.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
    context = llama_cpp.llama_init_from_model(model, options)

    count = len(case.adapters)
    adapters = (llama_cpp.llama_adapter_lora_p_ctypes * count)(
        *(llama_cpp.llama_adapter_lora_init(model, bytes(file)) for file in files[1:])
    )
    scales = (ctypes.c_float * count)(*(adapter.scale for adapter in case.adapters))
    llama_cpp.llama_set_adapters_lora(context, adapters, count, scales)

    rows = []
    for token in TOKENS:
        assert llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one((ctypes.c_int32 * 1)(token), 1)) == 0
        rows.append(llama_cpp.llama_get_logits(context)[:VOCABULARY])
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
    return np.array(rows, np.float32).flatten()[::LOGIT_STRIDE]


def refill(source: Path, copy: Path, spreads: Spreads) -> Json:
    """Copies a GGUF file with the formula's values, so that a test can make the same without converting anything."""
    copy.write_bytes(source.read_bytes())
    reader = gguf.GGUFReader(copy, "r+")
    recipes = {tensor.name: recipe_for(tensor.name, list(tensor.data.shape), spreads) for tensor in reader.tensors}
    for tensor in reader.tensors:
        tensor.data[...] = tensor_values(tensor.name, recipes[tensor.name])
    reader.data.flush()
    wanted = [key for key in reader.fields if key == "general.architecture" or not key.startswith(("GGUF", "general"))]
    return {"metadata": json.dumps({key: reader.fields[key].contents() for key in wanted}), "tensors": recipes}


def record_converted(name: str, case: Case, folder: Path, scripts: Path, expected: list[float]) -> Json:
    files = convert_case(case, folder, scripts)
    error = np.linalg.norm(llama_cpp_logits(case, files) - expected) / np.linalg.norm(expected)
    print(f"{name}: llama.cpp's logits have a relative error of {error:.1e}")

    copies = [file.with_suffix(".refilled") for file in files]
    model, *adapters = (refill(file, copy, case.spreads) for file, copy in zip(files, copies, strict=True))
    return model | {
        "context": case.context,
        "adapters": [
            record | {"scale": adapter.scale} for record, adapter in zip(adapters, case.adapters, strict=True)
        ],
        "logits": rounded(llama_cpp_logits(case, copies)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path, help="a checkout of llama.cpp")
    parser.add_argument("output", type=Path, help="a folder for the converted models")
    parser.add_argument(
        "--only", nargs="+", metavar="CASE", help="record these cases in both files, and keep the others"
    )
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.llama_cpp))

    if not arguments.only:
        save("gguf_models.json", {"cases": {}})
    for name in arguments.only or CASES:
        case, folder = CASES[name], arguments.output / name
        original = record_case(case, folder)
        if arguments.only:
            save_cases("language_models.json", {name: original})
        if case.lost_in_gguf:
            continue
        converted = record_converted(name, case, folder, arguments.llama_cpp, original["logits"])
        if not case.lost_in_llama_cpp:
            save_cases("gguf_models.json", {name: converted})
    for name in [] if arguments.only else EMBEDDERS:
        source = Path(snapshot_download(name, allow_patterns=["*.json", "vocab.txt", "model.safetensors"]))
        convert(arguments.llama_cpp / "convert_hf_to_gguf.py", source, arguments.output / f"{Path(name).name}.gguf")


if __name__ == "__main__":
    main()
