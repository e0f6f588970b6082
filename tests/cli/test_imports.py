"""A command imports only what it uses. Most of a small wheel's time goes to imports."""

import sys
from pathlib import Path

import pytest
from packaging import utils

import wheelkit
from tests.support.processes import run
from tests.support.summing_libraries import ext, lib, untagged
from tests.support.targets import LINUX
from wheelkit.core.names import canonicalize_name

ROOT = Path(wheelkit.__file__).parent.parent
LIST_MODULES = """
import sys
from wheelkit.cli.main import run_command
assert run_command(sys.argv[1:]) in (0, 1)
print(*sys.modules)
"""
# Each module costs a tiny repair about a third of a millisecond. Raise this only for a module that
# every repair needs, and import any other where it is used.
MOST_OWN_MODULES = 230
OF_OTHER_WORK = (
    *("wheelkit.backend", "wheelkit.execution", "wheelkit.scaffold", "wheelkit.cli.build"),
    *("wheelkit.formats.pe", "wheelkit.formats.macho", "wheelkit.platforms.windows.platform"),
    *("wheelkit.checks.release", "rich", "shtab", "installer"),
)
NOT_FOR_REPAIR = ("wheelkit.checks", "wheelkit.size.kernels", "elftools.dwarf")
# A small wheel with no sign of a GPU needs none of these either.
NOT_FOR_PLAIN_WHEELS = (
    *("wheelkit.lazy", "wheelkit.pysource", "wheelkit.proxy.spec", "wheelkit.proxy.table"),
    *("wheelkit.formats.calls", "wheelkit.formats.kernels", "wheelkit.formats.elf.proxy"),
    *("wheelkit.catalog.functions", "wheelkit.catalog.gpus", "wheelkit.size.companions"),
    *("wheelkit.core.environment_results", "wheelkit.core.run_results"),
    *("concurrent", "logging", "email", "packaging"),
)


def modules_of(command, tmp_path):
    library = lib(LINUX, "first", 1)
    arguments = [command, untagged(tmp_path, ext(LINUX, library))]
    if command == "repair":
        arguments += ["--add-path", library.parent, "-w", tmp_path / "out"]
    program = [sys.executable, "-c", LIST_MODULES, *arguments]
    return run(program, cwd=ROOT).succeeded().lines[-1].split()


def among(modules, packages):
    prefixes = tuple(f"{package}." for package in packages)
    return [name for name in modules if f"{name}.".startswith(prefixes)]


@pytest.mark.on_host(LINUX)
def test_a_tiny_repair_imports_few_modules(tmp_path):
    modules = modules_of("repair", tmp_path)
    assert list((tmp_path / "out").glob("*.whl"))
    assert among(modules, OF_OTHER_WORK + NOT_FOR_REPAIR + NOT_FOR_PLAIN_WHEELS) == []
    assert len(among(modules, ["wheelkit"])) <= MOST_OWN_MODULES


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize("command", ["check", "show"])
def test_reading_a_wheel_imports_no_other_command(tmp_path, command):
    modules = modules_of(command, tmp_path)
    assert f"wheelkit.commands.{command}" in modules
    assert among(modules, (*OF_OTHER_WORK, "wheelkit.commands.pipeline")) == []


@pytest.mark.parametrize("name", ["pkg", "My_Pkg", "a.-_b", "_a..B-", "É_x", ""])
def test_names_are_compared_as_packaging_compares_them(name):
    assert canonicalize_name(name) == utils.canonicalize_name(name)
