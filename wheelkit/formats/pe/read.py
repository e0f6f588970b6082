"""PE to the shared model."""

from pathlib import Path

from wheelkit.core.binary import ImportedSymbol, NeededLibrary, SymbolId, SymbolKind
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import open_view
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.image import Image
from wheelkit.formats.pe.records import PeBinary

# Offsets in the load configuration of PE32 and of PE32+.
DEPENDENT_LOAD_FLAGS = (54, 78)
_HYBRID_METADATA = (124, 200)


def read(path: Path) -> PeBinary:
    """An import table does not say what is a function; `called_imports` finds proof."""
    with open_view(path) as view:
        image = Image(view)
        # Descriptors may repeat a library, in another case too.
        libraries: dict[tuple[str, bool], tuple[str, dict[SymbolId, None]]] = {}
        for entry in image.imports:
            key = (entry.library.lower(), entry.delayed)
            libraries.setdefault(key, (entry.library, {}))[1].update(
                dict.fromkeys(entry.slots.values())
            )
        return PeBinary(
            arch=image.arch,
            executable=not image.header.characteristics & pe.FILE_DLL,
            needed=tuple(
                NeededLibrary(
                    name,
                    # Linkers refuse to delay a variable.
                    tuple(
                        ImportedSymbol(s, "function" if delayed else "unproven") for s in symbols
                    ),
                    delayed=delayed,
                )
                for (_, delayed), (name, symbols) in libraries.items()
            ),
            signed=all(image.directory(pe.CERTIFICATES)),
            dependent_load_flags=_load_config_value(image, DEPENDENT_LOAD_FLAGS, 2),
            linker_version=(image.optional[2], image.optional[3]),
            hybrid=bool(_load_config_value(image, _HYBRID_METADATA, image.pointer.size)),
        )


def _load_config_value(image: Image, field: tuple[int, int], size: int) -> int:
    offset = image.load_config_offset(field, size)
    if offset is None:
        return 0
    return int.from_bytes(image.view.read(offset, size, "its load configuration"), "little")


def read_exports(path: Path) -> dict[SymbolId, SymbolKind]:
    """What the file exports, by name and by ordinal. Its section tells code from data."""
    with open_view(path) as view:
        image, what = Image(view), "its export table"
        start, size = image.directory(pe.EXPORTS)
        if not start:
            return {}
        directory = image.read_at(start, pe.EXPORT_DIRECTORY.size, what)
        _, base, count, name_count, addresses, names, indices = pe.EXPORT_DIRECTORY.unpack(
            directory
        )
        if max(count, name_count) > 1 << 16:
            raise BadBinaryError(f"{what} has more entries than ordinals can number")

        exports: dict[SymbolId, SymbolKind] = {}
        table = pe.U32.iter_unpack(image.read_at(addresses, 4 * count, what))
        for ordinal, (address,) in enumerate(table, base):
            section = image.section_at(address)
            if start <= address < start + size:
                exports[SymbolId(ordinal=ordinal)] = "unproven"  # forwarded to another DLL
            elif section:
                is_code = section.characteristics & pe.SECTION_EXECUTE
                exports[SymbolId(ordinal=ordinal)] = "function" if is_code else "data"
        for (name,), (index,) in zip(
            pe.U32.iter_unpack(image.read_at(names, 4 * name_count, what)),
            pe.U16.iter_unpack(image.read_at(indices, 2 * name_count, what)),
            strict=True,
        ):
            if kind := exports.get(SymbolId(ordinal=base + index)):
                exports[SymbolId(image.text_at(name, "an export's name"))] = kind
        return exports
