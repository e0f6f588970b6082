"""Generated programs, eager and repaired, on the real loaders of glibc and Wine.

WHEELKIT_TEST_PROGRAMS sets how many to try on Linux; a quarter as many run under Wine.
"""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

import wheelkit
from tests.differential.building import build
from tests.differential.grammar import generate
from tests.support.interpreters import python_for
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import unpack

PROGRAMS = int(os.environ.get("WHEELKIT_TEST_PROGRAMS", 60))


def behaviour(target, program, wheel, host):
    """What it prints. A lazy library starts later, so the order of lines does not count."""
    python = python_for(target)
    code = f"import os; os.add_dll_directory({python.path(host)!r})\n" * target.is_windows
    code += "import ctypes, pkg.ext; print('imported'); c = ctypes.CDLL(pkg.ext.__file__)\n"
    code += f"for name in {program.calls}: print(name, c[name]())"
    outcome = python.run(code, unpack(wheel, wheel.parent / "site"), env={"LD_LIBRARY_PATH": host})
    return outcome.status, sorted(outcome.stdout.splitlines())


def errors(wheel):
    findings = wheelkit.check(wheel, private_index=True).wheels[0].findings
    return [each for each in findings if each.severity == "error" and each.rule != "tag-too-old"]


def outcome_of(target, program, folder):
    stock, host = build(target, program, folder)
    status, lines = eager = behaviour(target, program, stock, host)
    # Wine puts off a broken forwarder until its call, where Windows fails the import.
    imports = "imported" in lines and not (target.is_windows and status)
    if program.place == "wheel":
        assert bool(errors(stock)) != imports, (eager, errors(stock))
    if status:
        return "broken"
    options = {"lazy": target.library_name("gpu"), "add_path": [host] * (program.place == "host")}
    (report,) = wheelkit.repair(stock, folder / "out", **options).wheels
    if report.output is None:
        assert {each.rule for each in report.findings if each.severity == "error"} == {
            "cannot-be-lazy"
        }, report.findings
        return "refused"
    assert behaviour(target, program, Path(report.output), host) == eager
    assert errors(report.output) == []
    return "lazy"


@pytest.mark.on_host(LINUX)
@pytest.mark.parametrize("platform", [LINUX, WINDOWS], ids=str)
def test_a_repaired_program_behaves_as_built_or_is_refused(wheels, platform):
    seen, failures = Counter(), []
    for seed in range(PROGRAMS // platform.pick(elf=1, pe=4)):
        program, folder = generate(seed, not platform.is_windows), wheels.folder()
        try:
            seen[outcome_of(platform, program, folder)] += 1
            shutil.rmtree(folder)
        except AssertionError as error:
            failures.append(f"seed {seed}, {program.place}, {program.calls[3:]}: {error}"[:700])
    print(seen)
    assert not failures, "\n".join(failures)
    # Refusing everything would pass too.
    assert min(seen["lazy"], seen["refused"]) >= seen.total() // 5, seen
