"""Every GPU function that real wheels import is known, and survives a missing library."""

import re
import zipfile
from pathlib import Path

import pytest

from tests.support.published import published_wheel
from wheelkit.catalog import load_catalog
from wheelkit.formats import elf, pe

CATALOG = load_catalog()
BINARY = re.compile(r".*\.(pyd|dll|so(\.\d+)*)")
GPU_NAME = re.compile(r"(__)?cu(da|[A-Z])|cu(blas|dnn|fft|tensor)|nv[a-z]|nccl|.*_INTERNAL$")
# They return nothing, so a caller would take the transfer for done.
WITHOUT_FAILURE_VALUE = re.compile(r"nvshmem_init|nvshmemx_(putmem|getmem|signal_wait)\w+")


def large(*values):
    return pytest.param(*values, marks=pytest.mark.large)


def binaries(wheel, scratch):
    with zipfile.ZipFile(wheel) as archive:
        for member in filter(BINARY.fullmatch, archive.namelist()):
            path = Path(archive.extract(member, scratch))
            yield (pe if member.endswith((".pyd", ".dll")) else elf).read(path)
            path.unlink()


def gpu_imports(binary):
    """Each symbol with its library, or with None if it looks like a GPU's and nothing owns it."""
    matched = [(needed, CATALOG.match(needed.name, binary.format)) for needed in binary.needed]
    libraries = [library for _, library in matched if library]
    for needed, library in matched:
        for symbol in needed.symbols if library else ():
            yield library, symbol.id.name or library.name_of_ordinal(symbol.id.ordinal)
    for symbol in binary.unattributed if libraries else ():
        owners = [library for library in libraries if library.owns(symbol.id.name)]
        assert len(owners) <= 1, symbol
        if owners or GPU_NAME.match(symbol.id.name):
            yield next(iter(owners), None), symbol.id.name


@pytest.mark.parametrize(
    ("name", "platform"),
    [
        ("astra-toolbox", "linux"),
        ("qiskit-aer-gpu", "linux"),
        ("tensorrt-cu12-bindings", "linux"),
        ("cumm-cu126", "windows"),
        ("onnxruntime-directml", "windows"),
        large("astra-toolbox", "windows"),
        large("faiss-gpu-cu12", "linux"),
        large("cupy-cuda12x", "linux"),
        large("cupy-cuda12x", "windows"),
        large("onnxruntime-gpu", "linux"),
        large("onnxruntime-gpu", "windows"),
        large("onnxruntime-webgpu", "windows"),
        large("torch", "linux"),
    ],
)
def test_imports_are_covered(name, platform, tmp_path):
    wheel = published_wheel(name, platform)
    imports = set()
    for binary in binaries(wheel, tmp_path):
        imports.update(gpu_imports(binary))
    assert imports
    assert [symbol for library, symbol in imports if not (library and library.owns(symbol))] == []
    uncovered = [
        symbol
        for library, symbol in imports
        if not (library.failure(symbol) or library.registration(symbol))
        and not library.is_variable(symbol)
        and not WITHOUT_FAILURE_VALUE.fullmatch(symbol)
    ]
    assert uncovered == []
