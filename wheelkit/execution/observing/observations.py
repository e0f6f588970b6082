"""Reads what the child wrote down: its journal, and the stacks of a crash or a hang."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from wheelkit.execution.observing.transcript import plain
from wheelkit.lazy.gates import GATE_MODULE
from wheelkit.pysource.expressions import PRELOADS_MODULE

CHILD_PACKAGE = "_wheelkit_run"
CODE_FILE = "run_code.py"
_OWN_CODE = re.compile(f"{CHILD_PACKAGE}|{GATE_MODULE}|{PRELOADS_MODULE}")
_DUMPED_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_DUMPED_THREAD = re.compile(r"^(Current thread|Thread|Stack)\b.*\n((?:  .*\n)*)", re.MULTILINE)


class Frame(NamedTuple):
    # Relative to site-packages if `installed`.
    file: str
    line: int
    function: str
    installed: bool

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Raised(NamedTuple):
    type: str
    message: str
    # The extension module that failed to load.
    module_file: str | None
    # Outermost first, as in every stack here.
    stack: tuple[Frame, ...]

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


class Demand(NamedTuple):
    kind: Literal["load", "lookup"]
    subject: str
    stack: tuple[Frame, ...]
    during_import: bool
    # A repair has edited the call, so the import does not depend on it.
    is_forgiven: bool


@dataclass
class Observations:
    started: bool = False
    # The status with which the child meant to exit, once it had run everything.
    finished_with: int | None = None
    # The package whose import raised or never ended.
    importing: str | None = None
    import_seconds: float | None = None
    resident_bytes: int | None = None
    # Whether each loaded file belongs to the scratch environment.
    loaded: dict[str, bool] = field(default_factory=dict)
    # The installed modules that were imported in the end, other than wheelkit's own.
    modules: list[str] = field(default_factory=list)
    demands: list[Demand] = field(default_factory=list)
    # The exception that ended the run, then its causes.
    errors: list[Raised] = field(default_factory=list)
    # The last library that ctypes opened, or tried to.
    last_opened: str | None = None
    # The files in the folders that Windows searched when the run raised.
    findable: list[str] = field(default_factory=list)
    _site: str = ""
    _prefix: str = ""

    @classmethod
    def read(cls, lines: Iterable[bytes]) -> Observations:
        observations = cls()
        for line in lines:
            try:
                event = json.loads(line)
            except ValueError:
                continue  # cut short by the process's death
            observations._add(event)
        return observations

    def _add(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "started":
                self.started, self._site, self._prefix = True, event["site"], event["prefix"]
            case "importing":
                self.importing = event["module"]
            case "imported":
                self.importing, self.resident_bytes = None, event["resident"]
                self.import_seconds = (self.import_seconds or 0) + event["seconds"]
            case "loaded":
                for file in event["files"]:
                    self.loaded[self._short(file)] = _below(self._prefix, file) is not None
            case "modules":
                self.modules = [name for name in event["names"] if not _OWN_CODE.search(name)]
            case "demand":
                stack, subject = self._stack(event["stack"]), plain(event["subject"])
                is_forgiven = any(PRELOADS_MODULE in file for file, _, _ in event["stack"])
                self.demands.append(
                    Demand(event["kind"], subject, stack, event["during_import"], is_forgiven)
                )
            case "raised":
                self.importing = event["importing"]
                self.last_opened = event["last_opened"] and self._short(event["last_opened"])
                self.findable = event["findable"]
                self.errors = list(map(self._raised, event["errors"]))
            case "finished":
                self.finished_with = event["status"]

    def dumped_stack(self, dump: str) -> tuple[Frame, ...]:
        """From faulthandler's last dump: the thread at fault, or else the main one."""
        last_dump = re.split(r"^(?:Windows fatal|Fatal Python|Timeout)", dump, flags=re.M)[-1]
        threads = _DUMPED_THREAD.findall(last_dump)
        current = [frames for title, frames in threads if title == "Current thread"]
        text = current[0] if current else threads[-1][1] if threads else ""
        frames = [(_unescaped(f), int(line), name) for f, line, name in _DUMPED_FRAME.findall(text)]
        stack = self._stack(frames[::-1])
        return tuple(frame for frame in stack if not frame.file.startswith("<frozen "))

    def _raised(self, error: dict[str, Any]) -> Raised:
        module_file = error["module_file"] and self._short(error["module_file"])
        message = error["message"].strip()
        # The scratch folder is gone by the time anyone reads this.
        for site in (self._site, self._site.replace("\\", "\\\\")):
            message = message.replace(site, "site-packages")
        return Raised(error["type"], plain(message), module_file, self._stack(error["stack"]))

    def _stack(self, frames: Iterable[tuple[str, int, str]]) -> tuple[Frame, ...]:
        """Without the code that wheelkit added, for which the project is not to blame."""
        return tuple(
            Frame(self._short(file), line, plain(name), _below(self._site, file) is not None)
            for file, line, name in frames
            if not _OWN_CODE.search(self._short(file))
        )

    def _short(self, path: str) -> str:
        if path.endswith(CODE_FILE) and _below(self._prefix, path) == CODE_FILE:
            return "<code>"
        return plain(_below(self._site, path) or _below(self._prefix, path) or path)


def _below(folder: str, path: str) -> str | None:
    """Case is ignored for Windows; two scratch paths never differ by it alone."""
    folder, path = (each.replace("\\", "/").removeprefix("//?/") for each in (folder, path))
    return path[len(folder) + 1 :] if path.lower().startswith(folder.lower() + "/") else None


def _unescaped(path: str) -> str:
    """faulthandler writes ASCII."""
    escape = r"\\(?:x([89a-f][0-9a-f])|u([0-9a-f]{4})|U(000[0-9a-f]{5}))"
    return re.sub(escape, lambda found: chr(int(found[found.lastindex or 0], 16)), path)
