"""`--strip`, `--dedupe`, `--max-size` and `show --sizes`."""

import random
import sys
from pathlib import Path

import pytest

import wheelkit
from tests.support.checking import trips
from tests.support.cli import wheelkit as command
from tests.support.compilers import library
from tests.support.gpu_code import cuda_library
from tests.support.interpreters import python_for
from tests.support.processes import run, tool
from tests.support.published import published_wheel
from tests.support.small_wheels import BESIDE
from tests.support.summing_libraries import RUN, ext, package
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import write_files
from wheelkit.size import remedies

pytestmark = pytest.mark.on_host(LINUX)
TAG = "py3-none-manylinux_2_39_x86_64"
NOISE = ",".join(map(str, random.Random(0).randbytes(40_000)))


def with_debug_information(target, folder):
    types = "".join(f"struct s{n * 7919} {{ int m{n}; }} v{n};" for n in range(1500))
    write_files(folder, {"big.c": f"{types} int big(void) {{ return 7; }}"})
    compiler, name = target.pick(elf="gcc", pe="x86_64-w64-mingw32-gcc"), target.library_name("big")
    flags = ["-shared", "-g", *target.pick(elf=[f"-Wl,-soname,{name}"], pe=[])]
    run([tool(compiler), *flags, "big.c", "-o", name], cwd=folder).succeeded()
    return folder / name


def test_strip_needs_no_tool_and_the_library_still_runs(
    build_machine, target, python, tmp_path, monkeypatch
):
    big = with_debug_information(target, tmp_path)
    stock = package(build_machine.folder, target, ext(target), big)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert wheelkit.repair(stock, dry_run=True, strip=True).wheels[0].actions
    new = build_machine.repair(stock, strip=True).site / "pkg" / big.name
    listing = run([tool("objdump"), "--section-headers", "--syms", new]).succeeded()
    assert (".debug" in listing.stdout, "no symbols" in listing.stdout, listing.stderr) == (
        False,
        True,
        "",
    )
    assert new.stat().st_size < 0.7 * big.stat().st_size
    assert python.run(f"import ctypes; print(ctypes.CDLL({python.path(new)!r}).big())").lines == [
        "7"
    ]


@pytest.mark.only_on(LINUX, WINDOWS)
def test_strip_keeps_what_follows_the_debug_information(build_machine, target, python, tmp_path):
    big = with_debug_information(target, tmp_path)
    if not target.is_windows:
        run(
            [Path(sys.executable).with_name("patchelf"), "--set-rpath", "$ORIGIN/" + "x" * 99, big]
        ).succeeded()
    stock = package(
        build_machine.folder,
        target,
        ext(target),
        files={f"pkg/{big.name}": big.read_bytes() + b"payload"},
    )
    result = build_machine.repair(stock, strip=True)
    new = result.site / "pkg" / big.name
    assert (new.read_bytes()[-7:], b"s7919" in new.read_bytes()) == (b"payload", False)
    assert python.run(f"import ctypes; print(ctypes.CDLL({python.path(new)!r}).big())").lines == [
        "7"
    ]


def with_copies(build_machine, **more):
    source = f"EXPORT const char noise[] = {{{NOISE}}}; EXPORT int big(void) {{ return 7; }}"
    big = library(LINUX, "libbig.so.1", source)
    files = {"pkg/libbig.so": big, "pkg/libbig.so.1.2": big, **more}
    return package(build_machine.folder, LINUX, ext(LINUX, big, ldflags=BESIDE), big, files=files)


@pytest.mark.parametrize(
    ("more", "removed"),
    [
        ({}, ["pkg/libbig.so", "pkg/libbig.so.1.2"]),
        ({"pkg/big.h": ""}, ["pkg/libbig.so.1.2"]),
        ({"pkg/big.cmake": "libbig.so.1.2"}, ["pkg/libbig.so"]),
        ({"pkg/load.py": "ctypes.CDLL(f'libbig.so.{version}')"}, []),
    ],
)
def test_a_copy_goes_only_if_nothing_can_ask_for_it(build_machine, more, removed):
    stock = with_copies(build_machine, **more)
    assert build_machine.repair(stock).actions("dedupe") == {}
    result = build_machine.repair(stock, dedupe=True)
    assert sorted(result.actions("dedupe")) == removed
    assert not result.members.keys() & removed
    assert python_for(LINUX).run(RUN, result.site).lines == ["7"]


def test_max_size_tries_what_loses_nothing_only_when_it_must(build_machine):
    stock = with_copies(build_machine)
    assert build_machine.repair(stock, max_size="1MB").actions("dedupe") == {}
    result = build_machine.repair(stock, max_size="0.06MB")
    assert (len(result.actions("dedupe")), result.wheel.stat().st_size <= 60_000) == (2, True)
    trips("over-max-size", stock, result.wheel, max_size="0.06MB")


def test_max_size_otherwise_names_options_that_fit(build_machine, wheels):
    wheel = wheels.package(TAG, cuda_library(*["sm_75 sm_80 sm_90 sm_90a compute_90"] * 2))
    limit = f"{build_machine.repair(wheel, strip=True).wheel.stat().st_size - 2000}B"
    (finding,) = build_machine.refusal(wheel, max_size=limit).findings("over-max-size")
    options = finding.remedy
    command("repair", wheel, "--dry-run", "--max-size", limit, *options).succeeded()


@pytest.mark.parametrize("is_estimated", [False, True])
def test_each_remedy_gives_the_size_that_is_shown(wheels, monkeypatch, is_estimated):
    wheel = wheels.package(TAG, cuda_library(*["sm_75 sm_80 sm_90 sm_90a compute_90"] * 2))
    if is_estimated:
        monkeypatch.setattr(remedies, "_SMALL", 0)
        wheel = published_wheel("astra-toolbox", LINUX)
    sizes = wheelkit.show(wheel, sizes=True).wheels[0].sizes
    assert sum(each.size for each in sizes.gpu_architectures) < sizes.total == wheel.stat().st_size
    assert len(sizes.remedies) > 3
    for remedy in (*sizes.remedies[:2], sizes.remedies[-1]):
        command(
            "repair", wheel, "-w", folder := wheels.folder(), "--eager=gpu", *remedy.options
        ).succeeded()
        assert next(folder.iterdir()).stat().st_size == pytest.approx(remedy.size, rel=0.05)


def test_the_text_has_bars_and_costs_and_growth_is_explained(wheels):
    old, new = (wheels.package(TAG, cuda_library(n)) for n in ("sm_75 sm_80", "sm_80 compute_90"))
    text = command("show", old, "--sizes").succeeded().stdout
    assert all(part in text for part in ("██", "sm_75", "needs driver 550", "drops Turing"))
    astra = published_wheel("astra-toolbox", LINUX)
    findings = wheelkit.check(astra, against=new).wheels[0].findings
    assert "By content: " in next(each.message for each in findings if each.rule == "size-growth")
