"""Fake GPU libraries under their real names, and the package that uses them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.support.compilers import Source, extension, library
from tests.support.targets import Target
from tests.support.wheels import Content, build_wheel, write_files

CUBLAS_STATUS_NOT_INITIALIZED = 1
CUDA_ERROR_INSUFFICIENT_DRIVER = 35

_FILE_NAMES = {
    "acme": ("libacme.so.1", "acme.dll"),
    "cublas": ("libcublas.so.12", "cublas64_12.dll"),
    "cublaslt": ("libcublasLt.so.12", "cublasLt64_12.dll"),
    "cuda-driver": ("libcuda.so.1", "nvcuda.dll"),
    "cudart": ("libcudart.so.12", "cudart64_12.dll"),
    "cudart-13": ("libcudart.so.13", "cudart64_13.dll"),
    "cudnn": ("libcudnn.so.9", "cudnn64_9.dll"),
    "cudnn-ops": ("libcudnn_ops.so.9", "cudnn_ops64_9.dll"),
    "cufft": ("libcufft.so.11", "cufft64_11.dll"),
    "cusparse": ("libcusparse.so.12", "cusparse64_12.dll"),
    "nvjitlink": ("libnvJitLink.so.12", "nvJitLink_120_0.dll"),
}
# `c` calls the module's exports with the GIL held, as an extension's own functions would be.
_INIT = """\
import ctypes
from . import ext
c = ctypes.PyDLL(ext.__file__)
without_gil = ctypes.CDLL(ext.__file__)
"""
_CUBLAS = """
#ifdef ANNOUNCE
void on_load(void) { say("cublas loaded\\n"); }
#endif
EXPORT int cublasCreate_v2(size_t *handle) { *handle = ANSWER; return 0; }
"""
# run() gives the library's answer, or its status negated.
CUBLAS_CALLER = """
IMPORT int cublasCreate_v2(size_t *handle);
EXPORT int cpu(void) { return 42; }
EXPORT int run(void) {
    size_t handle = 0;
    int status = cublasCreate_v2(&handle);
    return status ? -status : (int)handle;
}
"""
NO_CUBLAS = str(-CUBLAS_STATUS_NOT_INITIALIZED)
RUN = "import pkg; print(pkg.c.run())"


def file_name(target: Target, name: str) -> str:
    elf, pe = _FILE_NAMES[name]
    return target.pick(elf=elf, pe=pe)


def fake(target: Target, name: str, *sources: Source, **options) -> Path:
    return library(target, file_name(target, name), *sources, **options)


def cublas(target: Target, answer: int = 100, *, announce: bool = False) -> Path:
    defines = {"ANSWER": answer} | ({"ANNOUNCE": 1} if announce else {})
    return fake(target, "cublas", _CUBLAS, defines=defines)


def cublas_caller(target: Target, **options) -> Path:
    return extension(target, CUBLAS_CALLER, links=[cublas(target)], **options)


def package(
    folder: Path,
    target: Target,
    *binaries: Path,
    name: str = "pkg",
    files: Mapping[str, Content] | None = None,
    metadata: Sequence[str] = (),
) -> Path:
    """A wheel whose package holds the binaries, one of which is the module `ext`."""
    members = {f"{name}/__init__.py": _INIT} | {f"{name}/{each.name}": each for each in binaries}
    return build_wheel(folder, target, members | dict(files or {}), name=name, metadata=metadata)


def module_path(target: Target, name: str = "ext") -> str:
    return f"pkg/{name}{target.module_suffix}"


def place(folder: Path, *libraries: Path) -> Path:
    return write_files(folder, {each.name: each for each in libraries})


def pip_folder(site: Path, target: Target, component: str) -> Path:
    """Where NVIDIA's wheel of a CUDA 12 component, or of "cu13", puts its libraries."""
    windows = "bin/x86_64" if component == "cu13" else "bin"
    return site / "nvidia" / component / target.pick(elf="lib", pe=windows)


def lazy_acme(folder: Path, on_missing: Mapping[str, object] | None = None) -> dict[str, object]:
    """The options that declare the library `acme` and make it lazy."""
    values = ", ".join(f'"{key}" = {json.dumps(v)}' for key, v in (on_missing or {}).items())
    config = '[tool.wheelkit.libraries.acme]\nfiles = ["libacme.so.*", "acme.dll"]\n'
    config += 'symbols = ["acme_*"]\n'
    write_files(
        folder, {"acme.toml": config + (f"on-missing = {{ {values} }}\n" if values else "")}
    )
    return {"config": folder / "acme.toml", "lazy": "acme"}


def found_in(library: Path) -> dict[str, Path]:
    """The environment in which a repaired wheel finds this library."""
    return {"WHEELKIT_LIBRARY_PATH": library.parent}
