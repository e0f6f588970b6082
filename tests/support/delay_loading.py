"""A module whose linker already made delay imports, by name and by ordinal."""

from pathlib import Path

from tests.support.compilers import NATIVE, extension, import_library, library
from tests.support.targets import Target


def dawn(target: Target, answer: int) -> Path:
    source = f"EXPORT int wgpuCreateInstance(int base) {{ return base + {answer}; }}"
    return library(target, "webgpu_dawn.dll", source)


def directml(target: Target, answer: int) -> Path:
    source = f"int create(void) {{ return {answer}; }}"
    return library(target, "DirectML.dll", source, ldflags=["-export:create,@2,NONAME"])


def module(target: Target) -> Path:
    """by_name() and by_ordinal() return the answers of Dawn and DirectML."""
    delayed = ("webgpu_dawn.dll", "DirectML.dll", "lz32.dll")
    return extension(
        target,
        NATIVE / "delay_helper.c",
        """
        IMPORT int wgpuCreateInstance(int), create(void), LZStart(void);
        EXPORT int by_name(void) { return wgpuCreateInstance(1000) - 1000; }
        EXPORT int by_ordinal(void) { return create(); }
        EXPORT int from_windows(void) { return LZStart(); }
        """,
        links=[
            dawn(target, 0),
            directml(target, 0),
            import_library(target, "lz32.dll", ["LZStart"]),
        ],
        ldflags=[f"-delayload:{name}" for name in delayed],
    )
