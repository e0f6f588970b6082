"""The folders that a Python file adds to the search for DLLs."""

import posixpath
from typing import NamedTuple

from wheelkit.pysource.events import FOLDER_ADDERS, Event
from wheelkit.pysource.texts import OUTSIDE, UNKNOWN, as_glob
from wheelkit.pysource.walk import PythonFile

CALLS = (b"add_dll_directory", b"AddDllDirectory", b"SetDllDirectory")


class Added(NamedTuple):
    # A location in lower case; it starts with "*" if only its end is known.
    folder: str
    # Of the file's own statement that adds it; 0 if that is up to other code.
    line: int
    # It is put on PATH, which only a plain LoadLibrary call searches.
    on_path: bool = False

    def may_be(self, folder: str) -> bool:
        end = self.folder.rpartition("/")[2]
        is_alike = UNKNOWN in end or end == posixpath.basename(folder).lower()
        return self.folder == folder.lower() or (UNKNOWN in self.folder and is_alike)


def added_folders(file: PythonFile) -> list[Added]:
    events = list(file.at_import)
    called = {event.name for event in events if "followed" in event.marks}
    for function in file.functions_with(FOLDER_ADDERS):
        if function.name not in called:
            events += file.events_of(function)
    added = [folder for event in events for folder in _added_by(event)]
    if not any(event.kind == "folder" for event in events):
        # The file names such a function, and uses it in a way that was not followed.
        added.append(Added(UNKNOWN, 0))
    return added


def _added_by(event: Event) -> list[Added]:
    if event.kind == "unread":
        return [] if FOLDER_ADDERS.isdisjoint(event.texts) else [Added(UNKNOWN, 0)]
    added = []
    for text in event.texts if event.kind in ("folder", "path") else ():
        if text.startswith(OUTSIDE):
            continue
        folder = posixpath.normpath(as_glob(text).replace("\\", "/")).lower()
        if UNKNOWN in as_glob(text):
            folder = f"{UNKNOWN}/{posixpath.basename(folder).strip('.') or UNKNOWN}"
        added.append(Added(folder, event.top_line, on_path=event.kind == "path"))
    return added
