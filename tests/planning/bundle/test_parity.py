"""The same inputs through wheelkit and through auditwheel or delvewheel."""

import sys
from pathlib import Path

import pytest

import wheelkit
from tests.planning.bundle import peers
from tests.planning.bundle.projects import built_from_sdist
from tests.support import fakes
from tests.support.processes import run
from tests.support.published import published_wheel
from tests.support.summing_libraries import RUN, chain, ext, lib, package, untagged
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import unpack

USES = {
    "cffi": "import _cffi_backend as b; print(b.FFI().callback('int(int)', abs)(-1) == 1)",
    "lxml": "from lxml import etree; print(etree.XML('<a><b/></a>').xpath('count(b)') == 1)",
    "psycopg2": "import psycopg2.extensions as e; print(e.parse_dsn('port=1') == {'port': '1'})",
    "pyyaml": "import yaml; print(yaml.load('[1]', yaml.CLoader) == [1])",
}
MAPPED = "print(*{line.split()[-1] for line in open('/proc/self/maps') if '.so' in line})"
on_linux, on_windows = pytest.mark.only_on(LINUX), pytest.mark.only_on(WINDOWS)


@on_linux
@pytest.mark.parametrize(
    "name",
    [
        "cffi",
        "pyyaml",
        *(pytest.param(name, marks=pytest.mark.large) for name in ("psycopg2", "lxml")),
    ],
)
def test_real_project(target, build_machine, tmp_path, name):
    stock = built_from_sdist(name)
    ours, theirs = build_machine.repair(stock), peers.auditwheel_repair(stock, tmp_path / "theirs")
    bundled = peers.libraries_in(ours.wheel)
    assert bundled
    assert (ours.wheel.name, bundled) == (theirs.name, peers.libraries_in(theirs))
    assert peers.auditwheel_tag(ours.wheel) in ours.tags.split(".")

    # The system's copies cannot be removed, so see that none of them is loaded.
    # psycopg2 imports ssl, which has an OpenSSL of its own.
    code = f"import ssl, sys; sys.path[:0] = [{str(ours.site)!r}]; {MAPPED}; {USES[name]}; {MAPPED}"
    before, works, after = run([sys.executable, "-I", "-S", "-c", code], env={}).lines
    loaded = set(map(Path, after.split())) - set(map(Path, before.split()))
    assert works == "True"
    assert {ours.site / member for member in ours.actions("bundle")} <= loaded
    assert not {path.name.partition(".")[0] for path in loaded} & bundled


@on_linux
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"plat": "manylinux_2_28_x86_64"},
        {"plat": "manylinux2014_x86_64", "only_plat": True},
        {"no_update_tags": True},
        {"exclude": "libsecond.so.*"},
    ],
    ids=str,
)
def test_chain_of_elf_libraries(target, build_machine, tmp_path, options):
    module, first, second = chain(target)
    stock, host = untagged(tmp_path, module), build_machine.host(first, second)
    flags = [
        f"--{k.replace('_', '-')}" + ("" if v is True else f"={v}") for k, v in options.items()
    ]
    theirs = peers.auditwheel_repair(stock, tmp_path / "theirs", *flags, LD_LIBRARY_PATH=host)
    ours = build_machine.repair(stock, add_path=host, **options).wheel
    assert (ours.name, peers.libraries_in(ours)) == (theirs.name, peers.libraries_in(theirs))


@on_linux
def test_auditwheel_agrees_with_a_lazy_wheels_tag(target, build_machine, tmp_path):
    result = build_machine.repair(untagged(tmp_path, fakes.cublas_caller(target)))
    assert result.actions("lazy")
    assert peers.auditwheel_tag(result.wheel) == result.tags.split(".")[-1]


@on_linux
def test_eager_external_library_is_tagged_as_if_excluded(target, build_machine, tmp_path):
    stock = untagged(tmp_path, fakes.cublas_caller(target))
    theirs = peers.auditwheel_repair(stock, tmp_path / "theirs", "--exclude", "libcublas.so.12")
    assert build_machine.repair(stock, eager="gpu").wheel.name == theirs.name


@on_windows
def test_chain_of_dlls(python, target, build_machine, tmp_path):
    third = lib(target, "third", 100)
    second = lib(target, "second", 10, third)
    first = lib(target, "first", 1, second, third)
    stock, host = (
        package(tmp_path, target, ext(target, first)),
        build_machine.host(first, second, third),
    )
    theirs = peers.delvewheel_repair(stock, tmp_path / "theirs", "--add-path", host)
    ours = build_machine.repair(stock, add_path=host)
    assert (ours.wheel.name, peers.libraries_in(ours.wheel)) == (
        theirs.name,
        peers.libraries_in(theirs),
    )
    for site in (ours.site, unpack(theirs, tmp_path / "their-site")):
        assert python.run(RUN, site).lines == ["211"]


@pytest.mark.on_host(LINUX)
def test_peers_output_is_good_input(python, target, build_machine, tmp_path):
    """Its bundling stands, and the GPU library that it was told to exclude becomes lazy."""
    _, first, second = chain(target)
    cublas, host = fakes.cublas(target), build_machine.host(first, second)
    modules = (ext(target, first), fakes.cublas_caller(target, name="gpu"))
    folder, exclude = tmp_path / "theirs", f"--exclude={cublas.name}"
    if target.is_windows:
        stock = package(tmp_path, target, *modules)
        theirs = peers.delvewheel_repair(stock, folder, exclude, "--add-path", host)
    else:
        theirs = peers.auditwheel_repair(
            untagged(tmp_path, *modules), folder, exclude, LD_LIBRARY_PATH=host
        )
    result = build_machine.repair(theirs, add_path=host)
    assert ({each.kind for each in result.report.actions}, result.wheel.name) == (
        {"lazy", "pyinstaller"},
        theirs.name,
    )
    assert python.run(f"import pkg.gpu; {RUN}", result.site).lines == ["11"]


@pytest.mark.parametrize("platform", ["linux", "musl", "linux-arm", "windows"])
def test_published_wheel_is_left_as_it_is(tmp_path, platform):
    stock = published_wheel("numpy", platform)
    (report,) = wheelkit.repair(stock, tmp_path, dry_run=True).wheels
    assert (report.exit_code, report.actions) == (0, ())
