"""ELF files that are installed outside site-packages."""

import sys
import venv

import pytest

from tests.support.compilers import program
from tests.support.processes import run
from tests.support.summing_libraries import chain, ext, lib, package
from tests.support.targets import LINUX
from tests.support.wheels import build_wheel, pip

pytestmark = pytest.mark.only_on(LINUX)

THIS_PYTHON = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)
TOOL = """
IMPORT int first(void);
int main(int count, char **arguments) { say_number(first()); say(arguments[count - 1]); return 7; }
"""


def installed(wheel, prefix):
    venv.create(prefix, symlinks=True)
    run(pip("--python", prefix / "bin/python", "install", "--no-index", wheel)).succeeded()
    return prefix


def tool_in(target, folder):
    _, first, second = chain(target)
    return (
        {f"pkg-1.0.data/{folder}/tool": program(target, "tool", TOOL, links=[first])},
        first,
        second,
    )


def test_script_and_data_program_get_their_libraries(target, build_machine, tmp_path):
    script, first, second = tool_in(target, "scripts")
    files = script | tool_in(target, "data/libexec/pkg")[0]
    result = build_machine.repair(
        build_wheel(tmp_path, target, files), add_path=build_machine.host(first, second)
    )
    prefix = installed(result.wheel, tmp_path / "env")
    (prefix / "libexec/pkg/tool").chmod(0o755)
    for path in ("bin/tool", "libexec/pkg/tool"):
        outcome = run([prefix / path, " an argument"], env={})
        assert (outcome.status, outcome.stdout) == (7, "11 an argument"), outcome
    assert list(result.actions("move")) == list(script)


def test_script_that_needs_nothing_stays_where_it_is(target, build_machine, tmp_path):
    tool = program(target, "tool", "int main(void) { return 0; }")
    result = build_machine.repair(
        build_wheel(tmp_path, target, {"pkg-1.0.data/scripts/tool": tool})
    )
    assert result.members["pkg-1.0.data/scripts/tool"] == tool.read_bytes()


def test_path_into_site_packages_needs_one_python_version(target, build_machine, tmp_path):
    files, first, second = tool_in(target, "data/bin")
    files |= {f"pkg/{each.name}": each for each in (first, second)}
    (error,) = build_machine.refusal(build_wheel(tmp_path, target, files)).findings(
        "unreachable-library"
    )
    assert error.file == "pkg-1.0.data/data/bin/tool"

    prefix = installed(
        build_machine.repair(build_wheel(tmp_path, THIS_PYTHON, files)).wheel, tmp_path / "env"
    )
    (prefix / "bin/tool").chmod(0o755)
    assert run([prefix / "bin/tool", "!"], env={}).stdout == "11!"


def test_module_reaches_a_library_under_the_prefix(target, build_machine, tmp_path):
    dep = lib(target, "dep", 4)
    stock = package(
        tmp_path, target, ext(target, dep), files={f"pkg-1.0.data/data/lib/{dep.name}": dep}
    )
    prefix = installed(build_machine.repair(stock).wheel, tmp_path / "env")
    assert run([prefix / "bin/python", "-c", "import pkg; print(pkg.c.run())"]).lines == ["4"]
