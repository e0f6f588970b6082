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
    with open_view(original) as view:
        image = Image(view)
        old_sections = [
            (section.address, section.virtual_size, section.raw_size) for section in image.sections
        ]
        eager, delayed = _planned_imports(image, edits)

    with _reading(_Slices(edited), pe.LOAD_CONFIG) as file:
        _expect("the old sections", _check_sections(file)[: len(old_sections)], old_sections)
        _expect_imports(file, "DIRECTORY_ENTRY_IMPORT", eager)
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


def _planned_imports(image: Image, edits: PeEdits) -> tuple[_Imports, _Imports]:
    """The eager and the delayed imports that the file should have after the edits."""
    renames = {old.lower(): new for old, new in edits.rename_needed.items()}
    redirects = {old.lower(): new for old, new in edits.redirect_delayed.items()}
    eager: _Imports = []
    delayed: _Imports = []
    proxies: _Imports = []
    for entry in image.imports:
        key = entry.library.lower()
        name = renames.get(key, entry.library)
        symbols = list(entry.slots.values())
        if not entry.delayed:
            eager.append((name, symbols))
        elif key in redirects:
            delayed.append((entry.library, symbols))
            proxies.append((redirects[key], symbols))
        else:
            delayed.append((name, symbols))
    return eager + proxies, delayed


def verify_proxy(spec: ProxySpec, proxy: Proxy) -> None:
    symbols = [function.id for function in spec.functions]
    with _reading(proxy.content, pe.EXPORTS) as file:
        _check_sections(file)
        _expect_imports(
            file, "DIRECTORY_ENTRY_IMPORT", [(spec.hook.name, [SymbolId(spec.hook.entry)])]
        )
        _expect_imports(file, "DIRECTORY_ENTRY_DELAY_IMPORT", [(spec.library, symbols)])
        if not symbols:
            return
        exports = _whether_exports_are_code(file)
        # Every export but the placeholder of a variable must be code.
        planned = {
            function.id: not function.placeholder
            for function in spec.functions
            if len(function.id.name) < 512  # pefile cuts longer names short.
        }
        _expect("the exports missing from the proxy", planned.items() - exports.items(), set())


def _whether_exports_are_code(file: Any) -> dict[SymbolId, bool]:
    is_code = {}
    for export in file.DIRECTORY_ENTRY_EXPORT.symbols:
        symbol = SymbolId(_text(export.name)) if export.name else SymbolId(ordinal=export.ordinal)
        is_code[symbol] = bool(file.get_section_by_rva(export.address).IMAGE_SCN_MEM_EXECUTE)
    return is_code


class _Slices:
    """A stand-in for `bytes` that pefile can slice, over a file too large to hold in memory."""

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
    """Checks that the sections fill the image without gaps, as Windows demands and Wine does not.

    Returns the address, virtual size and raw size of each.
    """
    header = file.OPTIONAL_HEADER
    sections = [
        (section.VirtualAddress, section.Misc_VirtualSize, section.SizeOfRawData)
        for section in file.sections
    ]
    _expect("the number of sections", len(sections), file.FILE_HEADER.NumberOfSections)
    for (address, size, raw_size), following in pairwise([*sections, (header.SizeOfImage, 0, 0)]):
        end = align_up(address + (size or raw_size), header.SectionAlignment)
        _expect("the end of a section", end, align_up(following[0], header.SectionAlignment))
    return sections


def _expect_imports(file: Any, directory: str, planned: _Imports) -> None:
    """Checks that pefile finds the planned libraries and symbols in that import directory."""
    import pefile

    found = [_read_import(file, entry) for entry in getattr(file, directory, [])]
    # pefile leaves out empty descriptors, and cuts long names short.
    wanted = [(name, symbols) for name, symbols in planned if symbols]
    longest = pefile.MAX_IMPORT_NAME_LENGTH
    _expect("the imported libraries", [name for name, _ in found], [name for name, _ in wanted])
    for (name, found_symbols), (_, symbols) in zip(found, wanted, strict=True):
        wanted_symbols = [symbol.name[:longest] or symbol.ordinal for symbol in symbols]
        _expect(f"the imports from {name}", found_symbols, wanted_symbols)


def _read_import(file: Any, entry: Any) -> tuple[str, list[str | int]]:
    """The library of one of pefile's import entries, and the name or ordinal of each symbol."""
    # `entry.dll` would hide a name with unusual characters. A delay import calls its field szName.
    name_address = getattr(entry.struct, "Name", 0) or entry.struct.szName
    library = _text(file.get_string_at_rva(name_address))
    symbols = [
        symbol.ordinal if symbol.import_by_ordinal else _text(symbol.name)
        for symbol in entry.imports
    ]
    return library, symbols
