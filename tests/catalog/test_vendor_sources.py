"""The catalog against the vendors' pinned headers, libraries and wheels."""

import zipfile
from functools import cache
from pathlib import PurePosixPath

import pytest
from packaging.requirements import Requirement

from scripts.derive_catalog.api import read_api
from scripts.derive_catalog.docs import PAGE, with_current_table
from scripts.derive_catalog.render import render_names, render_table
from scripts.derive_catalog.rules import all_rules
from scripts.derive_catalog.sources import download, sources
from scripts.derive_catalog.table import derive_table
from tests.support.targets import LINUX
from wheelkit.catalog import load_catalog
from wheelkit.catalog.library import DATA

# The vendors' headers include the host's C and C++ headers, and are parsed for x86-64 Linux.
pytestmark = pytest.mark.on_host(LINUX)

CATALOG = load_catalog()
SMALL = ("nvml", "nvfatbin", "nvjpeg", "cufile")
# These are other builds of the same API.
TWINS = ({"nccl", "rccl"}, {"tensorrt", "tensorrt-lean", "tensorrt-dispatch"})


def libraries(keep):
    return pytest.mark.parametrize(
        "library",
        [
            pytest.param(lib, id=lib.name, marks=() if lib.name in SMALL else pytest.mark.large)
            for lib in CATALOG.libraries
            if keep(all_rules()[lib.name], lib)
        ],
    )


def has_real_library(rules, library):
    return rules.binaries or any(
        library in CATALOG.supplied_by(Requirement(name)) for name in rules.sources
    )


@cache
def api_of(library):
    return read_api(library, all_rules()[library.name])


@libraries(lambda rules, library: True)
def test_the_table_is_what_the_script_derives(library):
    rules = all_rules()[library.name]
    derived = render_table(derive_table(library, rules, api_of(library)), rules)
    assert (DATA / "functions" / f"{library.name}.toml").read_text(encoding="utf-8") == derived
    names = (DATA / "names" / f"{library.name}.txt").read_text(encoding="utf-8")
    assert names == render_names(api_of(library))


@libraries(lambda rules, library: rules.sources)
def test_every_result_has_the_type_that_the_header_declares(library):
    functions = api_of(library).functions
    assert functions
    for function in functions:
        failure, result = library.failure(function.symbol), function.result
        if failure is None or result.kind == "void":
            continue
        if result.is_text:
            assert isinstance(failure.returns, str), str(function)
        elif result.kind in ("pointer", "float", "bool"):
            assert not isinstance(failure.returns, int) or failure.returns == 0, str(function)
        elif result.kind != "struct":
            assert isinstance(failure.returns, int), str(function)
        for write in failure.writes:
            target = function.parameters[write.argument].type.pointee
            assert not target.const, str(function)
            assert write.size == target.size or write.size is None, str(function)


@libraries(lambda rules, library: rules.sources)
def test_a_public_function_has_one_owner(library):
    others = [
        other
        for other in CATALOG.libraries
        if other is not library and not any({library.name, other.name} <= set_ for set_ in TWINS)
    ]
    for symbol in {function.symbol for function in api_of(library).functions}:
        assert library.owns(symbol)
        assert not library.is_variable(symbol)
        assert [other.name for other in others if other.owns(symbol)] == [], symbol


@libraries(has_real_library)
def test_the_real_librarys_exports_have_the_kind_that_the_catalog_says(library):
    api = api_of(library)
    functions = {name for binary in api.binaries for name in binary.functions}
    variables = {name for binary in api.binaries for name in binary.variables}
    assert not [name for name in functions if library.is_variable(name)]
    assert not [name for name in variables if library.owns(name) and not library.is_variable(name)]
    registrations = {name for name in functions if name.startswith("__") and "egister" in name}
    assert registrations <= library.functions.registrations.keys()
    assert any(map(library.owns, functions))


@pytest.mark.large
@pytest.mark.parametrize(
    "name", [name for name in sources() if CATALOG.supplied_by(Requirement(name))]
)
def test_a_distribution_holds_its_libraries_where_the_catalog_looks(name):
    with zipfile.ZipFile(download(sources()[name])) as wheel:
        members = [PurePosixPath(member) for member in wheel.namelist()]
    for library in CATALOG.supplied_by(Requirement(name)):
        (major,) = (known.cuda_major for known in library.distributions if known.name == name)
        files = [member for member in members if library.has_file(member.name, "elf")]
        assert files
        for file in files:
            assert str(file.parent) in library.pip_folders("elf", "x86_64", major)
            assert library.cuda_major(file.name) in (None, major)


def test_the_manual_lists_the_current_libraries():
    page = PAGE.read_text(encoding="utf-8")
    assert page == with_current_table(page, CATALOG)
