"""Ways to a failure that the source does not spell out, and the handlers that may lie on them.

Python calls some functions without naming them, and many functions import a module by a string.
If a failure may be reached like that, any handler around a call may be the one that survives it.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from wheelkit.pysource.events import MODULE_FAILS, Event, outcome_of
from wheelkit.pysource.handlers import handlers_of_try
from wheelkit.pysource.import_graph import ImportGraph
from wheelkit.pysource.sources import Sources
from wheelkit.pysource.statements import Statement, statements
from wheelkit.pysource.walk import DEEPEST_BLOCK, Function, grouped

Place = tuple[str, int]
_RUNS_ELSEWHERE = ("subprocess", "multiprocessing", "threading", "futures")
_IMPORTS_BY_NAME = re.compile(rb"""import_module|__import__|["']import """)
_IMPORT_OR_CONSTANT = re.compile(r"(import|from|pass)\b|\w+\s*=\s*\w+\s*$")
# "pkg.gpu", ".gpu", "pkg.gpu:Backend", "import gpu" or "gpu.abi3.so".
_NAMING_STRING = re.compile(
    rb"""["']([\w.]{0,200}\.\w+)(?::[\w.]+)?["'](?! *\w)"""
    rb"""|["']import ([\w.]+)["';]"""
    rb"""|["'/](\w{1,200})(?:[.*][\w.*-]{0,99})?\.(?:so|pyd)["']"""
)
_ENTRY_POINT = re.compile(rb"=\s*([\w.]+)")
_SCRIPTS = re.compile(rb"\[(console|gui)_scripts\][^\[]*")


class Doubts:
    def __init__(self, sources: Sources, graph: ImportGraph) -> None:
        self._sources, self._graph = sources, graph

    def about_function(self, member: str, function: Function) -> Place | None:
        """A handler that may survive a failure of the function, though no call leads there."""
        may_be_looked_up = function.owner or b"getattr" in self._sources.read(member)
        has_no_caller = may_be_looked_up and not self._graph.callers(function.name)
        return self._wide_handler if function.is_called_unseen or has_no_caller else None

    def about_module(self, member: str) -> Place | None:
        """The same for a failure of the module's import."""
        module = self._sources.packages.module_name(member)
        if module in self._entry_points:
            return self._wide_handler
        word = module.rpartition(".")[2]
        for source in self._sources.with_word(word):
            names = self._names_in_strings(source)
            if source != member and not names.isdisjoint({module, word, f".{word}"}):
                return (source, 0) if source in self._importing_elsewhere else self._wide_handler
        return None

    def _names_in_strings(self, member: str) -> set[str]:
        if member not in self._names:
            found = _NAMING_STRING.findall(self._sources.read(member))
            self._names[member] = {b"".join(groups).decode() for groups in found}
        return self._names[member]

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        return {}

    @cached_property
    def _importing_elsewhere(self) -> set[str]:
        """A failure in another thread or process comes back as a result, with no handler."""
        starting = self._sources.with_word(*_RUNS_ELSEWHERE)
        return {
            member for member in starting if _IMPORTS_BY_NAME.search(self._sources.read(member))
        }

    @cached_property
    def _entry_points(self) -> set[str]:
        """The modules that they name, but for programs."""
        texts = (text for _, text in self._sources.files((".dist-info/entry_points.txt",)))
        return {n.decode() for text in texts for n in _ENTRY_POINT.findall(_SCRIPTS.sub(b"", text))}

    @cached_property
    def _wide_handler(self) -> Place | None:
        """The first that survives an ImportError of anything but an import statement."""
        for member in self._sources.with_word("except", "suppress"):
            text = self._sources.file(member).text
            if line := _wide_handler_in(statements(text), DEEPEST_BLOCK):
                return member, line
        return None


def _wide_handler_in(block: Iterable[Statement], depth_left: int) -> int:
    """Its line, or 0."""
    for first, *clauses in grouped(block):
        if first.keyword == "with" and "suppress" in first.text:
            return first.line
        if first.keyword == "try":
            tried = Event("call", first.line, (), handlers=(handlers_of_try(first, clauses),))
            survivor = outcome_of(tried, MODULE_FAILS).survivor
            if survivor and not all(_IMPORT_OR_CONSTANT.match(each.text) for each in first.body()):
                return survivor.line
        for clause in (first, *clauses) if first.keyword and depth_left else ():
            if line := _wide_handler_in(clause.body(), depth_left - 1):
                return line
    return 0
