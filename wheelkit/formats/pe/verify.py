"""Reads what was written with pefile, which shares no code with the writers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from wheelkit.core.binary import SymbolId
from wheelkit.core.blob import align_up
from wheelkit.core.errors import VerificationError, WheelkitError
from wheelkit.core.fileview import open_view
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.image import Image
from wheelkit.formats.pe.records import PeBinary, PeEdits
from wheelkit.proxy.spec import Proxy, ProxySpec

_Imports = list[tuple[str, list[SymbolId]]]
_expect = VerificationError.unless_equal


def verify_edits(original: Path, before: PeBinary, edits: PeEdits, edited: IO[bytes]) -> None:
    renames = {old.lower(): new for old, new in edits.rename_needed.items()}
    redirects = {old.lower(): new for old, new in edits.redirect_delayed.items()}
    eager: _Imports = []
    delayed: _Imports = []
    added: _Imports = []
    with open_view(original) as view:
        image = Image(view)
        old_sections = [(s.address, s.virtual_size, s.raw_size) for s in image.sections]
        for entry in image.imports:
            key, symbols = entry.library.lower(), list(entry.slots.values())
            if entry.delayed and key in redirects:
                delayed.append((entry.library, symbols))
                added.append((redirects[key], symbols))
            else:
                (delayed if entry.delayed else eager).append(
                    (renames.get(key, entry.library), symbols)
                )

    with _reading(_Slices(edited), pe.LOAD_CONFIG) as file:
        _expect("the old sections", _check_sections(file)[: len(old_sections)], old_sections)
        _expect_imports(file, "DIRECTORY_ENTRY_IMPORT", eager + added)
        _expect_imports(file, "DIRECTORY_ENTRY_DELAY_IMPORT", delayed)
        directories = file.OPTIONAL_HEADER.DATA_DIRECTORY
        if before.signed:
            _expect("the signature's size", directories[pe.CERTIFICATES].Size, 0)
        if before.dependent_load_flags:
            config = file.DIRECTORY_ENTRY_LOAD_CONFIG.struct
            # pefile's name for the field depends on its version.
            flags = getattr(config, "DependentLoadFlags", None)
            planned = 0 if edits.clear_dependent_load_flags else before.dependent_load_flags
            _expect("DependentLoadFlags", config.Reserved1 if flags is None else flags, planned)


def verify_proxy(spec: ProxySpec, proxy: Proxy) -> None:
    symbols = [function.id for function in spec.functions]
    with _reading(proxy.content, pe.EXPORTS) as file:
        _check_sections(file)
        _expect_imports(
            file, "DIRECTORY_ENTRY_IMPORT", [(spec.hook.name, [SymbolId(spec.hook.entry)])]
        )
        _expect_imports(file, "DIRECTORY_ENTRY_DELAY_IMPORT", [(spec.library, symbols)])
        # Whether each export is code, as all but the placeholders of variables must be.
        exports = {
            SymbolId(_text(export.name)) if export.name else SymbolId(ordinal=export.ordinal): bool(
                file.get_section_by_rva(export.address).IMAGE_SCN_MEM_EXECUTE
            )
            for export in (file.DIRECTORY_ENTRY_EXPORT.symbols if symbols else ())
        }
        # pefile cuts long names short.
        planned = {f.id: not f.placeholder for f in spec.functions if len(f.id.name) < 512}
        _expect("the exports missing from the proxy", planned.items() - exports.items(), set())


class _Slices:
    """As much of `bytes` as pefile needs, over a file that may be too large for memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._size = stream.seek(0, os.SEEK_END)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        self._stream.seek(start)
        # pefile asks for "the rest" where it needs a name or a table's next few entries.
        return self._stream.read(min(max(0, stop - start), 4 << 20))


@contextmanager
def _reading(content: bytes | _Slices, extra_directory: int) -> Iterator[Any]:
    import pefile

    # Its guard against endless tables is lower than what C++ libraries import.
    pefile.MAX_IMPORT_SYMBOLS = 1 << 22
    try:
        file = pefile.PE(data=content, fast_load=True, max_symbol_exports=1 << 16)
        file.parse_data_directories([pe.IMPORTS, pe.DELAY_IMPORTS, extra_directory])
        yield file
    except (WheelkitError, OSError):
        raise
    except Exception as error:  # pefile has no one error type for odd files
        raise VerificationError(f"pefile cannot read the result ({error})") from error


def _text(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def _check_sections(file: Any) -> list[tuple[int, int, int]]:
    """Windows, unlike Wine, wants sections on consecutive pages that fill the image."""
    header = file.OPTIONAL_HEADER
    sections = [(s.VirtualAddress, s.Misc_VirtualSize, s.SizeOfRawData) for s in file.sections]
    _expect("the number of sections", len(sections), file.FILE_HEADER.NumberOfSections)
    for (address, size, raw_size), following in pairwise([*sections, (header.SizeOfImage, 0, 0)]):
        end = align_up(address + (size or raw_size), header.SectionAlignment)
        _expect("the end of a section", end, align_up(following[0], header.SectionAlignment))
    return sections


def _expect_imports(file: Any, directory: str, planned: _Imports) -> None:
    """pefile leaves out empty descriptors, and hides library names with unusual characters."""
    import pefile

    found = [
        (
            _text(file.get_string_at_rva(getattr(entry.struct, "Name", 0) or entry.struct.szName)),
            [s.ordinal if s.import_by_ordinal else _text(s.name) for s in entry.imports],
        )
        for entry in getattr(file, directory, [])
    ]
    longest = pefile.MAX_IMPORT_NAME_LENGTH
    wanted = [(name, [s.name[:longest] or s.ordinal for s in ids]) for name, ids in planned if ids]
    _expect("the imported libraries", [name for name, _ in found], [name for name, _ in wanted])
    for (name, symbols), (_, wanted_symbols) in zip(found, wanted, strict=True):
        _expect(f"the imports from {name}", symbols, wanted_symbols)
