"""Telling functions from variables by their C++ names."""

import pytest

from tests.support.processes import run, tool
from tests.support.targets import LINUX
from wheelkit.formats.mangling import kind_of_mangled


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("?get_platform@device@_V1@sycl@@QEBA?AVplatform@23@XZ", "function"),
        ("??0queue@_V1@sycl@@QEAA@AEBV012@@Z", "function"),
        ("?allocator@CUDACachingAllocator@cuda@c10@@3U?$atomic@PEAVA@@@std@@A", "data"),
        ("??_7exception@_V1@sycl@@6B@", "data"),
        ("cublasCreate_v2", "unproven"),
    ],
)
def test_names(name, kind):
    assert kind_of_mangled(name) == kind


@pytest.mark.on_host(LINUX)
def test_it_agrees_with_the_symbol_types_of_the_cxx_library():
    (file,) = run([tool("g++"), "-print-file-name=libstdc++.so.6"]).lines
    rows = [line.split() for line in run([tool("readelf"), "--dyn-syms", "--wide", file]).lines]
    truth = {
        row[7].partition("@")[0]: "function" if row[3] == "FUNC" else "data"
        for row in rows
        if len(row) > 7 and row[7].startswith("_Z") and row[6] != "UND"
    }
    answers = {name: kind_of_mangled(name) for name in truth}
    proven = {name: kind for name, kind in answers.items() if kind != "unproven"}
    assert proven == {name: truth[name] for name in proven}
    assert len(proven) > 0.97 * len(truth) > 4000
