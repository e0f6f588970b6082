"""Separates the hook's trace from what the wheel and the user's code print."""

import re

from wheelkit.core.results import LazyCall
from wheelkit.execution.child.journal import IMPORT_BEGINS, IMPORT_ENDS
from wheelkit.execution.hiding import GpuLibraries

_KEPT_CHARACTERS, _COMPARED_CHARACTERS = 16_000, 1_000_000
# Each may follow output that did not end its line.
_MARK = re.compile(f"({IMPORT_BEGINS})|{IMPORT_ENDS}")
_CALL = re.compile(r"wheelkit: first call of (?P<symbol>\S+) in (?P<library>.+)\n")
_SEARCH = re.compile(r"wheelkit: loading (?P<library>.+) for (?P<symbol>\S+)\n")
_FAILURE = re.compile(r"wheelkit: (?P<symbol>\S+): cannot load (?P<library>.+?), which ")
_ABOUT_A_FAILED_LOAD = re.compile(
    r"cannot open shared object|Error loading shared library|DLL load failed|Could not find module"
    r"|cannot load \S+, which |^Traceback \(most recent call last\)"
)
_ADDRESS = re.compile(r"(?<=\bat )0x[0-9A-Fa-f]+")
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Without what would steer a terminal or could not be encoded."""
    return _ESCAPES.sub("", text).encode(errors="replace").decode()


class Transcript:
    def __init__(self, scratch_name: str) -> None:
        self._text, self._scratch_name = "", scratch_name
        self._importing = False
        # The library whose search the trace is describing.
        self._searching: str | None = None
        self._loaded: set[str] = set()
        self._last_failure: tuple[str, str] | None = None
        # Whether each library's symbol was first called during import.
        self._calls: dict[tuple[str, str], bool] = {}
        # The library and symbol for which the hook ended the process.
        self.fatal_call: tuple[str, str] | None = None

    def add(self, line: str) -> None:
        if self._searching and line.startswith(("  Tried:", "    ")):
            return
        if self._searching and line.startswith(("  Loaded ", "  Not loaded")):
            if line.startswith("  Loaded "):
                self._loaded.add(self._searching)
            self._searching = None
            return
        if found := _MARK.search(line):
            self._importing = bool(found[1])
        elif found := _SEARCH.search(line):
            self._searching, _ = self._note(found)
        elif found := _CALL.search(line):
            self._note(found)
        elif failure := _FAILURE.search(line):
            self._last_failure = self._note(failure)
        elif line.startswith("  Ending the process"):
            self.fatal_call = self._last_failure
        self._text += line[: found.start()] if found else line
        if len(self._text) > 2 * _COMPARED_CHARACTERS:
            self._text = self._text[-_COMPARED_CHARACTERS:]

    def _note(self, found: re.Match[str]) -> tuple[str, str]:
        call = found["library"], found["symbol"]
        self._calls[call] = self._calls.get(call, False) or self._importing
        return call

    @property
    def output(self) -> str:
        return plain(self._text[-_KEPT_CHARACTERS:]).rstrip()

    @property
    def comparable_lines(self) -> list[str]:
        """Without the scratch folder's name, and without the words that a repair has to change."""
        text = plain(self._text[-_COMPARED_CHARACTERS:]).replace(self._scratch_name, "scratch")
        # Without address randomization, an address is the same in each run of one wheel.
        text = _ADDRESS.sub("0x...", text)
        lines, is_skipping = [], False
        for line in text.splitlines():
            is_continuation = is_skipping and line.startswith(" ")
            is_skipping = is_continuation or bool(_ABOUT_A_FAILED_LOAD.search(line))
            if line.strip() and not is_skipping:
                lines.append(line)
        return lines

    def lazy_calls(self, gpu: GpuLibraries) -> tuple[LazyCall, ...]:
        def registers(library: str, symbol: str) -> bool:
            entry = gpu.entry(library)
            return entry is not None and entry.registration(symbol) is not None

        return tuple(
            LazyCall(name, symbol, during_import, registers(name, symbol), name in self._loaded)
            for (name, symbol), during_import in self._calls.items()
        )
