"""Reads what dyld reads of a file: links, run paths, imports and the system that it is for."""

from collections import defaultdict
from pathlib import Path

from wheelkit.core.binary import ImportedSymbol, NeededLibrary, SymbolId
from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import open_view
from wheelkit.formats.macho import layout
from wheelkit.formats.macho.exports import exported
from wheelkit.formats.macho.image import Command, Image, images
from wheelkit.formats.macho.records import (
    NOT_MACOS,
    MachOBinary,
    PathCommand,
    Slice,
    Version,
    joined_arch,
)
from wheelkit.formats.macho.signature import has_certificate
from wheelkit.formats.macho.symbols import undefined

_INITS = ("PyInit_", "PyModExport_")
# N_WEAK_REF, and N_REF_TO_WEAK for a definition that any loaded file may supply.
_WEAK = 0x40 | 0x80
# The ordinals that stand for every loaded file, and for the program.
_ANY_LIBRARY = (0, 0xFE, 0xFF)


def read(path: Path) -> MachOBinary | None:
    with open_view(path) as view:
        if not (found := images(view)):
            return None
        slices = list(map(_slice, found))
        inits = (name for image in found for name in exported(image, _INITS))
        return MachOBinary(
            arch=joined_arch(each.arch for each in slices),
            executable=found[0].file_type == layout.MH_EXECUTE,
            needed=(),
            module_names=frozenset(n.partition("_")[2] for n in inits if n.startswith(_INITS)),
            signed=any(map(has_certificate, found)),
        ).with_slices(slices)


def read_sections(path: Path) -> list[tuple[str, range]]:
    with open_view(path) as view:
        return [
            (name, range(image.extent.offset + part.start, image.extent.offset + part.stop))
            for image in images(view)
            for segment in image.segments
            for name, part in segment.sections
        ]


def slice_arch(image: Image) -> str:
    systems = _systems(image)
    return image.arch + NOT_MACOS * bool(systems and layout.PLATFORM_MACOS not in systems)


def path_command(command: Command) -> PathCommand:
    return PathCommand(command.text, command.text_offset, len(command.data))


def _slice(image: Image) -> Slice:
    links, identity = image.every(*layout.LC_LINKS), image.single(layout.LC_ID_DYLIB)
    by_ordinal: dict[int, list[ImportedSymbol]] = defaultdict(list)
    for name, description in undefined(image):
        ordinal = description >> 8 if image.flags & layout.MH_TWOLEVEL else 0
        if ordinal > len(links) and ordinal not in _ANY_LIBRARY:
            raise BadBinaryError(f"it imports {name} from a library that it does not link")
        symbol = ImportedSymbol(SymbolId(name), "unproven", bool(description & _WEAK))
        by_ordinal[0 if ordinal in _ANY_LIBRARY else ordinal].append(symbol)
    needed = (
        NeededLibrary(
            link.text,
            tuple(by_ordinal[number]),
            indirect="weak" if _flags(link) & 3 == layout.DYLIB_USE_WEAK else "",
        )
        for number, link in enumerate(links, 1)
    )
    minimum, sdk = _systems(image).get(layout.PLATFORM_MACOS, (0, 0))
    return Slice(
        arch=slice_arch(image),
        pointer_size=image.pointer_size,
        is_library=image.file_type == layout.MH_DYLIB,
        needed=tuple(needed),
        unattributed=tuple(by_ordinal[0]),
        reexports=frozenset(k.text for k in links if _flags(k) & layout.DYLIB_USE_REEXPORT),
        links=tuple(map(path_command, links)),
        identity=path_command(identity) if identity else None,
        rpaths=tuple(map(path_command, image.every(layout.LC_RPATH))),
        minimum=_version(minimum),
        sdk=_version(sdk),
        has_signature=image.signature is not None,
        padding=image.content_start - image.commands_end,
    )


def _flags(link: Command) -> int:
    if link.words(2) == (layout.DYLIB_HEAD + 4, layout.DYLIB_USE_MARKER):
        return link.words(1, layout.DYLIB_HEAD)[0]
    return {
        layout.LC_LOAD_WEAK_DYLIB: layout.DYLIB_USE_WEAK,
        layout.LC_REEXPORT_DYLIB: layout.DYLIB_USE_REEXPORT,
    }.get(link.kind, 0)


def _systems(image: Image) -> dict[int, tuple[int, ...]]:
    """For each platform that it is built for, the oldest release and the SDK."""
    systems = {}
    for command in image.every(layout.LC_BUILD_VERSION, *layout.LC_VERSION_MIN):
        if command.kind == layout.LC_BUILD_VERSION:
            systems[command.words(1)[0]] = command.words(2, 12)
        else:
            systems[layout.LC_VERSION_MIN[command.kind]] = command.words(2)
    return systems


def _version(packed: int) -> Version:
    version = packed >> 16, packed >> 8 & 0xFF
    return (11, 0) if version == (10, 16) else version  # two names of one release
