"""Separates the hook's trace from what the wheel and the user's code print.

The "hook" is the native code that loads a repaired wheel's lazy libraries on first use. Its "trace"
is the lines that it prints about each first call and each search for a library.
"""

import re
from typing import NamedTuple

from wheelkit.core.run_results import LazyCall
from wheelkit.execution.child.journal import IMPORT_BEGINS, IMPORT_ENDS
from wheelkit.execution.hiding import GpuLibraries

_KEPT_CHARACTERS = 16_000
_COMPARED_CHARACTERS = 1_000_000
# The observing program (`child/`) and the hook write these lines. Each may start in the middle of a
# line, if the output before it had no line end.
_MARK = re.compile(f"({IMPORT_BEGINS})|{IMPORT_ENDS}")
_CALL = re.compile(r"wheelkit: first call of (?P<symbol>\S+) in (?P<library>.+)\n")
_SEARCH = re.compile(r"wheelkit: loading (?P<library>.+) for (?P<symbol>\S+)\n")
_FAILURE = re.compile(r"wheelkit: (?P<symbol>\S+): cannot load (?P<library>.+?), which ")
# A merged wheel traces its choice of build.
_CHOICE = re.compile(r"wheelkit: \S+ uses its build \S+, because .+\n")
# A package may print a load error that it caught. A repair changes the words of such errors, so
# they are left out of comparisons.
_ABOUT_A_FAILED_LOAD = re.compile(
    r"cannot open shared object|Error loading shared library|DLL load failed|Could not find module"
    r"|cannot load \S+, which |^Traceback \(most recent call last\)"
)
_ADDRESS = re.compile(r"(?<=\bat )0x[0-9A-Fa-f]+")
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Remove what would steer a terminal, and replace what cannot be encoded."""
    return _ESCAPES.sub("", text).encode(errors="replace").decode()


class Call(NamedTuple):
    library: str
    symbol: str


class Transcript:
    """The output of one process, which is given to `add` line by line."""

    def __init__(self, scratch_name: str) -> None:
        self._text = ""
        self._scratch_name = scratch_name
        self._importing = False
        # The library whose search the trace is describing.
        self._searching: str | None = None
        self._loaded: set[str] = set()
        self._last_failure: Call | None = None
        # Each lazy call, and whether it was made during import.
        self._calls: dict[Call, bool] = {}
        # The call for which the hook ended the process.
        self.fatal_call: Call | None = None

    def add(self, line: str) -> None:
        if self._follow_search(line):
            return
        self._text += self._without_trace(_CHOICE.sub("", line))
        if len(self._text) > 2 * _COMPARED_CHARACTERS:
            self._text = self._text[-_COMPARED_CHARACTERS:]

    def _follow_search(self, line: str) -> bool:
        """Return whether the line continues the trace of a search, and note how that ended."""
        if not self._searching:
            return False
        if line.startswith("  Loaded "):
            self._loaded.add(self._searching)
        if line.startswith(("  Loaded ", "  Not loaded")):
            self._searching = None
            return True
        return line.startswith(("  Tried:", "    "))

    def _without_trace(self, line: str) -> str:
        """Note what the child or the hook says in a line, and return the part that users see."""
        if mark := _MARK.search(line):
            self._importing = bool(mark[1])
            return line[: mark.start()]
        if search := _SEARCH.search(line):
            self._searching = self._note_call(search).library
            return line[: search.start()]
        if call := _CALL.search(line):
            self._note_call(call)
            return line[: call.start()]
        # The hook prints its failures without tracing too, so they stay in the output.
        if failure := _FAILURE.search(line):
            self._last_failure = self._note_call(failure)
        elif line.startswith("  Ending the process"):
            self.fatal_call = self._last_failure
        return line

    def _note_call(self, found: re.Match[str]) -> Call:
        call = Call(found["library"], found["symbol"])
        self._calls[call] = self._calls.get(call, False) or self._importing
        return call

    @property
    def output(self) -> str:
        """The end of the output, for the report."""
        return plain(self._text[-_KEPT_CHARACTERS:]).rstrip()

    @property
    def comparable_lines(self) -> list[str]:
        """The lines of the output, less what is bound to differ after a repair."""
        text = plain(self._text[-_COMPARED_CHARACTERS:]).replace(self._scratch_name, "scratch")
        # Without address randomisation, an address would look like a lasting difference.
        text = _ADDRESS.sub("0x...", text)
        lines = []
        is_skipping = False
        for line in text.splitlines():
            is_continuation = is_skipping and line.startswith(" ")
            is_skipping = is_continuation or bool(_ABOUT_A_FAILED_LOAD.search(line))
            if line.strip() and not is_skipping:
                lines.append(line)
        return lines

    def lazy_calls(self, gpu: GpuLibraries) -> tuple[LazyCall, ...]:
        calls = []
        for (library, symbol), during_import in self._calls.items():
            entry = gpu.entry(library)
            is_registration = entry is not None and entry.registration(symbol) is not None
            is_loaded = library in self._loaded
            calls.append(LazyCall(library, symbol, during_import, is_registration, is_loaded))
        return tuple(calls)
