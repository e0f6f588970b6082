"""The jobs that `pe` and `elf` both do, chosen by a file's format."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol

from wheelkit.core.binary import Binary, Edits, Format, SymbolId, SymbolKind
from wheelkit.core.errors import BadBinaryError, RefusedError
from wheelkit.core.splice import Splice
from wheelkit.formats import elf, pe
from wheelkit.proxy.spec import Proxy, ProxySpec


class Toolkit(Protocol):
    def read(self, path: Path) -> Binary | None: ...
    def read_exports(self, path: Path) -> dict[SymbolId, SymbolKind]: ...
    def edit(self, path: Path, edits: Edits) -> tuple[Splice, ...]: ...
    def write_proxy(self, spec: ProxySpec) -> Proxy: ...
    def verify_proxy(self, spec: ProxySpec, proxy: Proxy) -> None: ...
    def verify_edits(
        self, original: Path, before: Binary, edits: Edits, edited: IO[bytes]
    ) -> None: ...


TOOLKITS: dict[Format, Toolkit] = {"elf": elf, "pe": pe}


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Readers and editors see only scratch files, so their errors lack a name and a fix."""
    try:
        yield
    except (BadBinaryError, RefusedError) as error:
        if error.file is not None:
            raise
        verb = "read" if isinstance(error, BadBinaryError) else "edit"
        fix = error.fix or (
            "Rebuild it, or download the wheel again."
            if verb == "read"
            else "Relink it, or choose options that leave it unchanged."
        )
        named = type(error)(f"Cannot {verb} {file}: {error.message}.", fix)
        named.file = file
        raise named from error
