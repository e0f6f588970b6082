"""Runs x86 and ARM64 DLLs under the Unicorn CPU emulator, with a stand-in for Windows."""

from collections.abc import Mapping
from pathlib import Path

from tests.support.emulator.cpu import X86, Arm64
from tests.support.emulator.kernel32 import Kernel32, ProcessEnded, guest_path
from tests.support.processes import Outcome
from tests.support.targets import Target


def run_dll(target: Target, dll: Path, functions: list[str], env: Mapping[str, Path]) -> Outcome:
    """Does what fixtures/native/host.c does: loads the DLL and prints each function's result."""
    cpu = {"x86": X86, "aarch64": Arm64}[target.arch]()
    windows = Kernel32(cpu, {name: guest_path(path) for name, path in env.items()})
    status = 0
    try:
        if module := windows.loader.load(dll):
            windows.stdout += "imported\n"
            for function in functions:
                result = cpu.call(module.exports[function]) & 0xFFFFFFFF
                windows.stdout += f"{result - (result >> 31 << 32)}\n"
        else:
            windows.stdout += f"{windows.loader.missing} was not found\n"
            status = 1
    except ProcessEnded as ended:
        status = ended.status
    return Outcome(("emulator", str(dll), *functions), status, windows.stdout, windows.stderr)
