"""nvcc from NVIDIA's wheels, so that no CUDA toolkit has to be installed."""

from pathlib import Path

from tests.support.cache import cached_folder, fingerprint
from tests.support.compilers import NATIVE
from tests.support.processes import run, tool
from tests.support.published import published_wheel
from tests.support.targets import LINUX
from tests.support.wheels import unpack

_PARTS = (
    "nvidia-cuda-cccl",
    "nvidia-cuda-crt",
    "nvidia-cuda-nvcc",
    "nvidia-cuda-runtime",
    "nvidia-nvvm",
)


def cuda_toolkit() -> Path:
    """A CUDA 13 toolkit for x86-64 Linux, with bin, include and lib."""
    wheels = [published_wheel(name, LINUX) for name in _PARTS]
    name = f"toolkits/{fingerprint([wheel.name for wheel in wheels])}"
    return cached_folder(name, lambda to: [unpack(each, to) for each in wheels]) / "nvidia/cu13"


def cuda_object(source: Path) -> Path:
    """An object file for a shared library. Its PTX runs on any GPU that CUDA 13 supports."""
    nvcc = cuda_toolkit() / "bin/nvcc"

    def fill(folder: Path) -> None:
        folder.mkdir()
        options = ["-ccbin", tool("g++"), "-Xcompiler", "-fPIC", f"-I{NATIVE}", "-c"]
        run([nvcc, *options, source, "-o", "kernels.o"], cwd=folder).succeeded()

    key = fingerprint(str(nvcc), source, NATIVE / "fixture.h")
    return cached_folder(f"compiled/{key}", fill) / "kernels.o"
