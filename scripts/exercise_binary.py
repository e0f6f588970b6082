"""Runs every reader and editor on a file that may be damaged. The fuzzer and the tests share it."""

from __future__ import annotations

import io
from contextlib import suppress
from pathlib import Path

from wheelkit.core.binary import Binary, Edits, Format
from wheelkit.core.errors import WheelkitError
from wheelkit.core.splice import SplicedFile
from wheelkit.formats import pe
from wheelkit.formats.toolkits import TOOLKITS


def every_edit(binary: Binary) -> Edits:
    names = [need.name for need in binary.needed if not need.delayed]
    renames = {name: f"renamed{number}.dll" for number, name in enumerate(names[:2])}
    if binary.format == "pe":
        delayed = {need.name: "proxy.dll" for need in binary.needed if need.delayed}
        return Edits(renames, redirect_delayed=delayed, clear_dependent_load_flags=True)
    symbols = [s for need in binary.needed for s in need.symbols if s.kind == "function"]
    return Edits(
        renames,
        add_needed=("libadded.so",),
        rename_symbols={symbol.id: f"renamed{n}" for n, symbol in enumerate(symbols[:3])},
        soname="librenamed.so",
        run_path=("$ORIGIN",),
        clear_executable_stack=True,
    )


def exercise(path: Path, format: Format) -> bool:
    """Whether the file could be edited. Any exception but a WheelkitError is a fault."""
    toolkit = TOOLKITS[format]
    with suppress(WheelkitError):
        toolkit.read_exports(path)
    with suppress(WheelkitError), path.open("rb") as original:
        binary = toolkit.read(path)
        if binary is None:
            return False
        if format == "pe":
            pe.called_imports(path, {need.name.lower() for need in binary.needed})
        edits = every_edit(binary)
        edited = io.BufferedReader(SplicedFile(original, toolkit.edit(path, edits)))
        toolkit.verify_edits(path, binary, edits, edited)
        return True
    return False
