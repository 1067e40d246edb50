"""Records tests/data/pytorch: one small checkpoint in each way that PyTorch saves it, and files that Myna refuses."""

import argparse
import io
import zipfile
from collections import OrderedDict
from typing import Any
from unittest import mock

import torch
from recording import DATA
from safetensors.torch import save_file

FOLDER = DATA / "pytorch"


class Settings(dict[str, object]):
    """A class derived from dict, as Lightning's hyperparameters are."""


def state_dict() -> OrderedDict[str, torch.Tensor]:
    torch.manual_seed(1)
    shared, half = torch.randn(2, 3, 4), torch.randn(3, 5).half()
    labelled = shared[0, 1]
    labelled.note = "A tensor with attributes is pickled through a further call."
    return OrderedDict(
        whole=shared,
        tied=shared,
        offset=shared[1],
        scalar=shared[1, 2, 3],
        permuted=shared.permute(2, 0, 1),
        stepped=shared[:, 1:, ::2],
        expanded=shared[0, 0].expand(2, 4),
        labelled=labelled,
        parameter=torch.nn.Parameter(half),
        transposed=half.T,
        brain=torch.randn(3).bfloat16(),
        counter=torch.tensor(7),
        empty=shared[:0],
    )


def checkpoint() -> dict[str, object]:
    return {
        "state_dict": state_dict(),
        "optimizer": {"state": {0: {"step": 3, "mean": torch.zeros(1)}}},
        "settings": Settings(rate=16000, dropout=0.5, causal=True, name="né", large=-(2**40), nothing=None),
        "lists": {"sizes": (1, 2), "mixed": [1, 0.5], "names": ["a", "b"]},
        "opaque": [argparse.Namespace(a=1), 2**70, b"bytes", {1}, frozenset({2}), bytearray(b"x")],
        "format": "mine",
        "split": {"count": 2},
    }


def saved(value: object, **options: Any) -> bytes:
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def zipped_again(archive: bytes, compression: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(file, "w", compression) as copy:
        for name in source.namelist():
            copy.writestr(zipfile.ZipInfo(name), source.read(name), compression)
    return file.getvalue()


def with_constants(archive: bytes) -> bytes:
    """This PyTorch no longer writes TorchScript, but it still tells such an archive by this member."""
    file = io.BytesIO(archive)
    with zipfile.ZipFile(file, "a") as longer:
        longer.writestr(zipfile.ZipInfo("archive/constants.pkl"), b"")
    return file.getvalue()


def main() -> None:
    files = {f"protocol{protocol}": saved(checkpoint(), pickle_protocol=protocol) for protocol in range(2, 6)}
    for protocol in (2, 4):
        files[f"legacy{protocol}"] = saved(checkpoint(), pickle_protocol=protocol, _use_new_zipfile_serialization=False)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):  # Every size and offset then goes into zip64's fields.
        files["zip64"] = zipped_again(files["protocol2"], zipfile.ZIP_STORED)
    files["deflated"] = zipped_again(saved({"a": torch.zeros(1)}), zipfile.ZIP_DEFLATED)
    files["module"] = saved(torch.nn.Identity())
    files["doubles"] = saved({"a": torch.zeros(1).double()})
    files["negated"] = saved({"a": torch.ones(1)._neg_view()})
    files["torchscript"] = with_constants(files["module"])

    FOLDER.mkdir(exist_ok=True)
    for name, contents in files.items():
        (FOLDER / f"{name}.pt").write_bytes(contents)
    floats = {name: tensor for name, tensor in state_dict().items() if tensor.is_floating_point() and tensor.numel()}
    in_order = {name: tensor.detach().contiguous().clone() for name, tensor in floats.items()}
    save_file(in_order, FOLDER / "expected.safetensors")


if __name__ == "__main__":
    main()
