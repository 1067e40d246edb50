"""The program on a Vulkan device that fails on demand, under the layer of tests/vulkan."""

import os
import subprocess

import pytest
from harness import PROGRAM

LAYER = PROGRAM.parent / "tests/vulkan"


def devices(*arguments, **variables):
    return subprocess.run([PROGRAM, "devices", *arguments], env=os.environ | variables, capture_output=True, text=True)


@pytest.fixture
def faults(tmp_path):
    if not (LAYER / "libfaulty_layer.so").exists() or "vulkan:0" not in devices().stdout:
        pytest.skip("MYNA_VULKAN is off, or there is no Vulkan device")
    return tmp_path


def test_a_server_survives_a_full_and_a_lost_device(start_server, faults):
    variables = {"VK_LAYER_PATH": str(LAYER), "VK_INSTANCE_LAYERS": "VK_LAYER_MYNA_faulty", "GALLIVM_PERF": "nopt"}
    variables["MYNA_VULKAN_FAULTS"] = str(faults)
    server = start_server("--device", "vulkan", environment=variables)

    def embed():
        return server.request("POST", "/v1/embeddings", {"input": "cat"})

    answers = []
    for fault, code in [("full", "out_of_memory"), ("lost", "device_lost")]:
        (faults / fault).touch()
        reply = embed()
        assert (reply.status, reply.error()["code"]) == (503, code)
        (faults / fault).unlink()
        assert server.request("GET", "/health").status == 200
        answers.append(embed().json()["data"][0]["embedding"])
    assert answers[0] == answers[1]


@pytest.mark.usefixtures("faults")
def test_devices_says_why_it_finds_none(tmp_path):
    nowhere = str(tmp_path / "none.json")
    without_driver = devices(VK_ICD_FILENAMES=nowhere, VK_DRIVER_FILES=nowhere)
    assert without_driver.returncode == 0 and without_driver.stdout.startswith("cpu ")
    assert "No vulkan device: no GPU or no driver for it was found" in without_driver.stderr

    (tmp_path / "libvulkan.so.1").touch()
    without_loader = devices("--check", "vulkan", LD_LIBRARY_PATH=str(tmp_path))
    assert (
        without_loader.returncode == 1 and "Vulkan's loader, libvulkan.so.1, is not installed" in without_loader.stderr
    )


def test_devices_refuses_other_names():
    assert devices("--check", "gpu").returncode == 2
    assert devices("vulkan").returncode == 2
