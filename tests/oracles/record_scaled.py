"""Records tests/data/scaled_tensors.json: tiny quantized checkpoints, as their makers' code decodes them."""

import importlib
from typing import Any

import torch
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
from recording import rounded, save
from safetensors.torch import save as safetensors_bytes
from transformers.integrations.finegrained_fp8 import Fp8Dequantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

vars(torch.jit).setdefault("script", lambda function: function)  # ModelOpt expects an older torch.
modelopt = importlib.import_module("modelopt.torch.quantization.qtensor")

ROWS, COLUMNS = 4, 64
E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2

Tensors = dict[str, torch.Tensor]
Case = dict[str, object]


def case(name: str, config: dict[str, Any], tensors: Tensors, values: torch.Tensor, weight: str = "weight") -> Case:
    file = safetensors_bytes({f"layer.{key}": tensor.contiguous() for key, tensor in tensors.items()})
    return {
        "name": name,
        "quantization_config": config,
        "hex": file.hex(),
        "tensor": f"layer.{weight}",
        "shape": list(values.shape),
        "values": rounded(values.float().flatten(), digits=7),
    }


def random_scales(*shape: int) -> torch.Tensor:
    return torch.exp2(torch.rand(shape) * 4 - 8)


def transformers_fp8(name: str, codes: torch.Tensor, scales: torch.Tensor, weight: str = "weight") -> Case:
    values = Fp8Dequantize(None)._dequantize_one(codes, scales, torch.float32)  # type: ignore[no-untyped-call]
    tensors = {weight: codes, f"{weight}_scale_inv": scales, "activation_scale": torch.tensor(0.5)}
    return case(name, {"quant_method": "fp8", "weight_block_size": [2, 32]}, tensors, values, weight)


def compressed(form: str, scales: Tensors, **arguments: Any) -> Case:
    scheme = QuantizationScheme(targets=["Linear"], weights=QuantizationArgs(type="float", **arguments))
    compressor = BaseCompressor.get_value_from_registry(form)
    tensors = compressor.compress({"weight": torch.randn(ROWS, COLUMNS) / 16, **scales}, scheme)
    values = compressor.decompress(tensors, scheme)["weight"]
    groups = {"group_0": {"weights": {"type": "float", "symmetric": True, **arguments}}}
    config = {"quant_method": "compressed-tensors", "format": form, "config_groups": groups}
    return case(f"{form} by {arguments['strategy']}", config, tensors | {"input_scale": torch.ones(1)}, values)


def modelopt_nvfp4(columns: int) -> Case:
    codes, scales, global_scale = modelopt.NVFP4QTensor.quantize(torch.randn(ROWS, columns) / 16, 16)
    values = codes.dequantize(torch.float32, scale=scales, double_scale=global_scale, block_sizes={-1: 16})
    tensors = {"weight": codes._quantized_data, "weight_scale": scales, "weight_scale_2": global_scale}
    config = {"quant_method": "modelopt", "quant_algo": "NVFP4"}
    return case(f"ModelOpt NVFP4 of {columns}", config, tensors | {"k_scale": torch.ones(())}, values)


def modelopt_fp8() -> Case:
    codes, scale = modelopt.FP8QTensor.quantize(torch.randn(ROWS, COLUMNS))
    tensors = {"weight": codes._quantized_data, "weight_scale": scale}
    return case("ModelOpt FP8", {"quant_algo": "FP8"}, tensors, codes.dequantize(torch.float32, scale=scale))


def gpt_oss() -> Case:
    blocks = torch.randint(0, 256, (2, ROWS // 2, COLUMNS // 32, 16), dtype=torch.uint8)
    scales = torch.randint(118, 126, blocks.shape[:-1], dtype=torch.uint8)
    values = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32).transpose(1, 2)
    tensors = {"down_proj_blocks": blocks, "down_proj_scales": scales}
    return case("gpt-oss", {"quant_method": "mxfp4"}, tensors, values, "down_proj")


def all_cases() -> list[Case]:
    every_code = torch.arange(256, dtype=torch.uint8).view(ROWS, COLUMNS)
    e4m3, e5m2 = (every_code.view(kind).float().nan_to_num(0, 0, 0).to(kind) for kind in (E4M3, E5M2))
    powers = {"weight_scale": torch.exp2(torch.randint(-7, -3, (ROWS, COLUMNS // 32)).float())}
    nvfp4_scales = (random_scales(ROWS, COLUMNS // 16) * 3000).to(E4M3).float()
    nvfp4 = {"weight_scale": nvfp4_scales, "weight_global_scale": torch.tensor([3001.5])}
    fp8 = "float-quantized"
    return [
        transformers_fp8("E4M3 by block", e4m3, random_scales(2, 2)),
        transformers_fp8("E5M2 by tensor", e5m2, random_scales(1)[0].bfloat16()),
        transformers_fp8("E4M3 experts", e4m3.view(2, 2, COLUMNS), random_scales(2, 1, 2).half(), "down_proj"),
        compressed(fp8, {"weight_scale": random_scales(1)}, num_bits=8, strategy="tensor"),
        compressed(fp8, {"weight_scale": random_scales(ROWS, 1)}, num_bits=8, strategy="channel"),
        compressed(fp8, {"weight_scale": random_scales(2, 2)}, num_bits=8, strategy="block", block_structure=[3, 48]),
        compressed("mxfp8-quantized", powers, num_bits=8, strategy="group", group_size=32),
        compressed("mxfp4-pack-quantized", powers, num_bits=4, strategy="group", group_size=32),
        compressed("nvfp4-pack-quantized", nvfp4, num_bits=4, strategy="tensor_group", group_size=16),
        modelopt_nvfp4(COLUMNS),
        modelopt_nvfp4(48),
        modelopt_fp8(),
        gpt_oss(),
    ]


if __name__ == "__main__":
    torch.manual_seed(0)
    save("scaled_tensors.json", all_cases())
