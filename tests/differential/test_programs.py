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
from tests.differential.grammar import CALLERS, generate
from tests.support.interpreters import python_for
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import unpack

PROGRAMS = int(os.environ.get("WHEELKIT_TEST_PROGRAMS", 60))
IMPORT_FAILS = 3


def behaviour(target, program, wheel, host, rival=None):
    """What it prints. A lazy library starts later, so the order of lines does not count."""
    python = python_for(target)
    code = "import ctypes, faulthandler, os; faulthandler.dump_traceback_later(60, exit=True)\n"
    if host and target.is_windows:
        code += f"os.add_dll_directory({python.path(host)!r})\n"
    code += "try: import pkg\nexcept ImportError: sys.exit(3)\n"
    code += "if pkg.ext is None: print('fallback'); sys.exit()\n"
    code += "print('imported'); c = ctypes.CDLL(pkg.ext.__file__)\n"
    if rival:
        code += f"ctypes.CDLL({python.path(rival)!r})\n"
    code += f"for name in {program.calls}: print(name, c[name]())"
    site, env = unpack(wheel, wheel.parent / "site"), {"LD_LIBRARY_PATH": host} if host else {}
    outcome = python.run(code, site, env=env)
    return outcome.status, sorted(outcome.stdout.splitlines())


def errors(wheel):
    findings = wheelkit.check(wheel, private_index=True).wheels[0].findings
    return [each for each in findings if each.severity == "error" and each.rule != "tag-too-old"]


def options_for(program, folder, host):
    options = {"add_path": [host] * (program.place == "host")}
    if program.kind == "asked":
        return options | {"lazy": program.gpu_file}
    (folder / "toy.toml").write_text(
        f'[tool.wheelkit.libraries.{program.kind}]\non-missing."*" = -1'
    )
    return options | {"config": folder / "toy.toml"}


def assert_no_worse_without_the_library(target, program, stock, repaired):
    """A fallback still runs. An ImportError may become errors of the calls, but no crash."""
    before, after = (behaviour(target, program, wheel, None) for wheel in (stock, repaired))
    assert after == before or (before[0], after[0]) == (IMPORT_FAILS, 0), (before, after)


def outcome_of(target, program, folder):
    stock, host = build(target, program, folder)
    rival = folder / "rival" / program.gpu_file if program.has_rival else None
    status, lines = eager = behaviour(target, program, stock, host, rival)
    # Wine puts off a broken forwarder until its call, where Windows fails the import.
    imports = "imported" in lines and not (target.is_windows and status)
    # `check` does not fail a module that the package can do without.
    if program.place == "wheel" and program.caller == CALLERS[0]:
        assert bool(errors(stock)) != imports, (eager, errors(stock))
    if not imports or status:
        return "broken"
    options = options_for(program, folder, host)
    (report,) = wheelkit.repair(stock, folder / "out", **options).wheels
    if report.output is None:
        rules = {each.rule for each in report.findings if each.severity == "error"}
        assert (program.kind, rules) == ("asked", {"cannot-be-lazy"}), report.findings
        return "refused"
    assert behaviour(target, program, Path(report.output), host, rival) == eager
    assert errors(report.output) == []
    if program.kind != "asked" and program.place != "wheel":
        assert_no_worse_without_the_library(target, program, stock, Path(report.output))
    has_proxy = any(each.kind in ("lazy", "optional") for each in report.actions)
    return "lazy" if has_proxy else "left as it was"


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
            failures.append(
                f"seed {seed}, {program.place}, {program.kind}, {program.calls}: {error}"[:700]
            )
    print(seen)
    assert not failures, "\n".join(failures)
    # Refusing everything would pass too.
    assert seen["lazy"] >= seen.total() // 5, seen
