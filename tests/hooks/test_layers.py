"""The hook's files use each other in one direction."""

import re
from graphlib import TopologicalSorter

import pytest

from hooks.build import build_hook

LAYERS = ["core", "search", "arch", "os", "base"]
SOURCES = {name: text.decode() for name, text in build_hook.read_sources().items()}


def test_includes_point_downward():
    for name, text in SOURCES.items():
        for included in re.findall(r'#include "(\w+)/', text):
            assert LAYERS.index(included) >= LAYERS.index(name.partition("/")[0]), name


@pytest.mark.parametrize("other_system", ["windows", "linux"])
def test_no_files_call_each_other_in_a_circle(other_system):
    files = {n: t for n, t in SOURCES.items() if n.endswith(".c") and f"/{other_system}/" not in n}
    definition = re.compile(r"^(?!static)\w[\w *]*?\b(wk_\w+)\([^;{]*\{", re.M)
    homes = {function: name for name in files for function in definition.findall(files[name])}
    calls = {
        name: {homes[each] for each in re.findall(r"\b(wk_\w+)\(", text) if each in homes} - {name}
        for name, text in files.items()
    }
    order = list(TopologicalSorter(calls).static_order())
    assert order.index("core/proxy.c") < order.index("core/registration.c")
