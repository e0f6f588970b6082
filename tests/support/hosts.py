"""Load a module and call its functions on the targets for which there is no CPython here."""

from collections.abc import Mapping
from pathlib import Path

from tests.support.compilers import NATIVE, program
from tests.support.processes import Outcome, run, tool
from tests.support.targets import LINUX_ARM, MUSL, Target


def run_module(
    target: Target,
    module: Path,
    *functions: str,
    env: Mapping[str, Path] | None = None,
    page_size: int = 4096,
) -> Outcome:
    """Prints "imported" and then the int that each function returns."""
    if target.is_windows:
        # Unicorn has no wheel for Windows on Arm, where other callers must still be collected.
        from tests.support.emulator import run_dll

        return run_dll(target, module, list(functions), env or {})
    variables = {name: str(value) for name, value in (env or {}).items()}
    return run([*host_command(target, page_size), module, *functions], env=variables)


def host_command(target: Target, page_size: int) -> list[object]:
    """With no further arguments, the host prints the page size that it sees."""
    if target == MUSL:
        return [program(target, "host", NATIVE / "host.c", ldflags=["-dynamic"])]
    assert target == LINUX_ARM
    qemu = [tool("qemu-aarch64"), "-cpu", "max", "-L", "/usr/aarch64-linux-gnu"]
    qemu += ["-p", page_size] if page_size != 4096 else []
    return [*qemu, program(target, "host", NATIVE / "host.c")]
