"""wheelkit on Windows writes what it writes on Linux."""

import sysconfig
from pathlib import Path

import pytest

import wheelkit
from tests.support import fakes
from tests.support.cli import wheelkit as command
from tests.support.summing_libraries import chain, lib, package, untagged
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import build_wheel, read_members, unpack

# wheelkit needs nothing compiled, so another platform's Python can import this copy.
SITES = (Path(wheelkit.__file__).parents[1], Path(sysconfig.get_path("purelib")))


@pytest.mark.only_on(WINDOWS)
@pytest.mark.on_host(LINUX)
def test_windows_host_writes_the_same_members(python, build_machine, tmp_path):
    stocks, libraries = [], {"dep-1.0.dist-info/licenses/LICENSE": "One\nTwo\n"}
    for target in (LINUX, WINDOWS):
        module, first, second = chain(target)
        modules = (module, fakes.cublas_caller(target, name="gpu"))
        wheel = (
            package(tmp_path, target, *modules)
            if target.is_windows
            else untagged(tmp_path, *modules)
        )
        stocks.append(wheel)
        libraries |= {f"lib/{each.name}": each for each in (first, second, lib(target, "plug", 1))}
    host = (
        unpack(build_wheel(tmp_path, "py3-none-any", libraries, name="dep"), build_machine.host())
        / "lib"
    )
    options = ["--include=libplug.so.1", "--include=plug.dll", "--status-module=pkg.gpus"]

    arguments = [
        *map(python.path, stocks),
        "-w",
        "there",
        "--add-path",
        python.path(host),
        *options,
    ]
    words = ["repair", *arguments]
    code = f"from wheelkit.cli.main import run_command; sys.exit(run_command({words!r}))"
    python.run(code, *SITES, cwd=tmp_path).succeeded()
    command("repair", *stocks, "-w", "here", "--add-path", host, *options, cwd=tmp_path).succeeded()

    here, there = (
        {w.name: read_members(w) for w in (tmp_path / f).iterdir()} for f in ("here", "there")
    )
    assert here == there
    assert [list(members) for members in here.values()] == [list(there[name]) for name in here]
    for members in here.values():
        assert members["pkg-1.0.dist-info/licenses/bundled/dep/LICENSE"] == b"One\nTwo\n"
    assert len(here) == 2
