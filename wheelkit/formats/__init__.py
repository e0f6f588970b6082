"""Readers and editors of binary files. Nothing else knows a file offset."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from wheelkit.core.binary import (
    Binary,
    Edits,
    Format,
    Removable,
    StartupCalls,
    SymbolId,
    SymbolKind,
)
from wheelkit.core.errors import BadBinaryError, RefusedError, VerificationError
from wheelkit.core.splice import Splice, SplicedFile
from wheelkit.proxy.spec import Proxy, ProxySpec


class Files(NamedTuple):
    """How to tell a format's files. Its toolkit is the subpackage of the same name."""

    # Names its table in the config, and its key in the catalog.
    system: str
    magic: tuple[bytes, ...]
    # Regular expressions for the end of a library's name, and of one that only a module has.
    library_suffix: str
    module_suffix: str
    # The form in which its loader compares names.
    key: Callable[[str], str] = str
    # Whether a link is a path, where other formats have a file's name.
    links_by_path: bool = False

    @property
    def title(self) -> str:
        return self.system.title().replace("Macos", "macOS")


FORMATS: dict[Format, Files] = {
    "elf": Files(
        "linux",
        (b"\x7fELF",),
        r"\.so(\.\d+)*",
        r"\.(cpython-[^.]+|abi3t?|pypy[^.]+|graalpy[^.]+)\.so",
    ),
    "pe": Files("windows", (b"MZ",), r"\.(dll|pyd)", r"\.pyd", str.lower),
    "macho": Files(
        "macos",
        tuple(map(bytes.fromhex, ("cffaedfe", "cefaedfe", "cafebabe", "cafebabf"))),
        r"\.dylib",
        r"\.cpython-[^.]+-darwin\.so",
        links_by_path=True,
    ),
}
_LIBRARY = re.compile(f"({'|'.join(each.library_suffix for each in FORMATS.values())})$", re.I)
_MODULE = re.compile(f"({'|'.join(each.module_suffix for each in FORMATS.values())})$", re.I)
# What auditwheel, delvewheel and wheelkit put after the stem of a bundled library. torchvision
# puts its own after a dot, where only its place before the suffix tells it from a version.
_NAME_HASH = re.compile(
    r"(?:-[0-9a-f]{8,32})+(?=\.|$)|\.[0-9a-f]{8,64}(?=(?:[-.][^-./]+)*?\.(?:so|dll)\b)", re.I
)


class Toolkit(Protocol):
    """Binaries and edits are the format's own subclasses."""

    def read(self, path: Path) -> Binary | None: ...
    def read_exports(self, path: Path) -> dict[SymbolId, SymbolKind]: ...
    def read_sections(self, path: Path) -> list[tuple[str, range]]: ...
    def edit(self, path: Path, edits: Any) -> tuple[Splice, ...]: ...
    def verify_edits(self, original: Path, before: Any, edits: Any, edited: IO[bytes]) -> None: ...
    def write_proxy(self, spec: ProxySpec) -> Proxy: ...
    def verify_proxy(self, spec: ProxySpec, proxy: Proxy) -> None: ...
    def startup_calls(self, path: Path, called: StartupCalls) -> StartupCalls: ...
    def removable(self, path: Path) -> list[Removable]: ...
    def strip(self, original: Path, copy: Path) -> None: ...
    def reseal(self, path: Path) -> None: ...


def toolkit(format: Format) -> Toolkit:
    return import_module(f"{__name__}.{format}")


def readable_systems(joiner: str = "and") -> str:
    *others, last = (files.title for files in FORMATS.values())
    return f"{', '.join(others)} {joiner} {last}"


def sniff(head: bytes) -> Format | None:
    """The format that a file's first bytes announce."""
    return next((name for name, files in FORMATS.items() if head.startswith(files.magic)), None)


def has_library_suffix(name: str) -> bool:
    return bool(_LIBRARY.search(name))


def has_module_suffix(name: str) -> bool:
    return bool(_MODULE.search(name))


def unhashed(name: str) -> str:
    return _NAME_HASH.sub("", name)


def library_stem(name: str) -> str:
    """How people and Python code name it: "foo" for libfoo-1a2b3c4d.so.1 or foo.dll."""
    return unhashed(name.rpartition("/")[2]).partition(".")[0].removeprefix("lib")


def for_format(globs: Iterable[str], format: Format) -> tuple[str, ...]:
    """The file name globs whose endings do not rule the format out."""

    def fits(glob: str) -> bool:
        spelled = [f for f in FORMATS if re.search(rf"(?i){FORMATS[f].library_suffix}\b", glob)]
        return not spelled or format in spelled

    return tuple(filter(fits, globs))


def read_binary(name: str, file: Path) -> Binary | None:
    """None for what only looks like a binary. Damage counts when the name says it is loaded."""
    with file.open("rb") as stream:
        head = stream.read(4)
    try:
        with naming(name):
            if format := sniff(head):
                return toolkit(format).read(file)
            # A module for another system is not damaged; a few bytes of a header are.
            if has_module_suffix(name) and len(head) < 4:
                raise BadBinaryError("it is empty or truncated")
    except BadBinaryError:
        if has_library_suffix(name):
            raise
    return None


def verify_splices(file: Path, before: Binary, edits: Edits, splices: Iterable[Splice]) -> None:
    """Has an independent reader confirm an edit. If it fails the input too, that is at fault."""
    verify = toolkit(before.format).verify_edits
    with file.open("rb") as original:
        try:
            verify(file, before, edits, io.BufferedReader(SplicedFile(original, splices)))
        except VerificationError:
            try:
                verify(file, replace(before, signed=False), before.no_edits, original)
            except VerificationError as error:
                cause = error.message.removeprefix("after writing, ")
                raise BadBinaryError(f"readers disagree on it, unedited ({cause})") from None
            raise


def sections_named(file: Path, format: Format, prefixes: tuple[str, ...]) -> list[range]:
    """File offsets. No loader reads section names, so damaged ones are no fault."""
    try:
        sections = toolkit(format).read_sections(file)
    except BadBinaryError:
        return []
    # Only a damaged file's sections overlap, and each byte should be read once.
    extents: list[range] = []
    for name, extent in sorted(sections, key=lambda each: each[1].start):
        if name.startswith(prefixes) and (not extents or extent.start >= extents[-1].stop):
            extents.append(extent)
    return extents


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
