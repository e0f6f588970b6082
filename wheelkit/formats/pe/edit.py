"""Edits to a PE file, as splices.

New names and tables go into one new section. No address changes. In the file, data that
followed the last section still follows it, and the pointers to that data are corrected.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wheelkit.core.blob import Blob, align_up
from wheelkit.core.errors import BadBinaryError, RefusedError
from wheelkit.core.fileview import open_view
from wheelkit.core.splice import Splice, in_order
from wheelkit.formats.pe import layout as pe
from wheelkit.formats.pe.checksum import checksum_after
from wheelkit.formats.pe.delay_thunks import redirect_thunk
from wheelkit.formats.pe.image import Image, Import
from wheelkit.formats.pe.import_tables import lookup_table
from wheelkit.formats.pe.layout import Field
from wheelkit.formats.pe.read import DEPENDENT_LOAD_FLAGS
from wheelkit.formats.pe.records import PeEdits

_SECTION_NAME = b".wheelk"
_PAGE = 0x1000
# pefile drops any other.
_VERIFIABLE_NAME = re.compile(r"[\w.?@$()<>]*", re.ASCII)
_DEBUG_ENTRY_SIZE, _DEBUG_POINTER_FIELD = 28, 24
_SECTION_POINTER_FIELD = 20


def edit(path: Path, edits: PeEdits) -> tuple[Splice, ...]:
    with open_view(path) as view:
        image = Image(view)
        _require_editable(image)
        splices = [*_remove_signature(image), *_unbind(image)]
        flags = image.load_config_offset(DEPENDENT_LOAD_FLAGS, 2)
        if edits.clear_dependent_load_flags and flags is not None:
            splices.append(Splice.overwrite(flags, bytes(2)))
        if edits.rename_needed or edits.redirect_delayed:
            section = Blob(_free_address(image))
            splices += _edit_imports(image, edits, section)
            splices += _add_section(image, section, writable=bool(edits.redirect_delayed))
        splices += _correct_file_pointers(image, splices)
        if stored := image.field(Field.CHECKSUM):
            splices.append(_set_field(image, Field.CHECKSUM, checksum_after(view, stored, splices)))
        try:
            return in_order(splices, view.size)
        except ValueError:
            raise BadBinaryError("its headers and import tables overlap") from None


def _require_editable(image: Image) -> None:
    if image.field(Field.DLL_CHARACTERISTICS, pe.U16) & pe.DLL_FORCE_INTEGRITY:
        raise RefusedError("Windows loads it only with a valid signature, which an edit would void")
    file_alignment = image.field(Field.FILE_ALIGNMENT)
    alignment = image.field(Field.SECTION_ALIGNMENT)
    if file_alignment not in [1 << bits for bits in range(9, 17)] or alignment < _PAGE:
        raise RefusedError("its sections are not aligned as a linker aligns them by default")
    ends = [align_up(s.address + (s.virtual_size or s.raw_size), alignment) for s in image.sections]
    if ends[:-1] != [section.address for section in image.sections[1:]]:
        raise BadBinaryError("its sections do not follow each other")
    for name in (symbol.name for entry in image.imports for symbol in entry.slots.values()):
        if not _VERIFIABLE_NAME.fullmatch(name):
            raise RefusedError(f"it imports {name!a}, a name that cannot be verified after an edit")


def _u32(offset: int, value: int) -> Splice:
    if value >> 32:
        raise BadBinaryError("its sizes leave no room for another section")
    return Splice.overwrite(offset, pe.U32.pack(value))


def _set_field(image: Image, field: int, value: int) -> Splice:
    return _u32(image.optional_offset + field, value)


def _set_directory(image: Image, number: int, address: int, size: int) -> Splice:
    offset = image.directory_offset(number)
    assert offset is not None  # a later directory, or this one, was read
    return Splice.overwrite(offset, pe.DIRECTORY.pack(address, size))


def _sections_end(image: Image) -> int:
    ends = (s.raw_offset + s.raw_size for s in image.sections if s.raw_size)
    return max((image.section_table + len(image.sections) * pe.SECTION.size, *ends))


def _free_address(image: Image) -> int:
    end = max((s.address + (s.virtual_size or s.raw_size) for s in image.sections), default=0)
    address = align_up(end, image.field(Field.SECTION_ALIGNMENT))
    if not 0 < address < 1 << 31:
        raise BadBinaryError("its sections leave no room for another")
    return address


def _remove_signature(image: Image) -> Iterator[Splice]:
    offset, size = image.directory(pe.CERTIFICATES)  # this one holds a file offset
    if not (offset and size):
        return
    yield _set_directory(image, pe.CERTIFICATES, 0, 0)
    if _sections_end(image) <= offset < image.view.size:  # strip leaves a dangling entry
        size = min(size, image.view.size - offset)
        follows = offset + size < image.view.size
        yield Splice(offset, size, bytes(size % 2 if follows else 0))


def _unbind(image: Image) -> Iterator[Splice]:
    """Bound imports cache addresses from other DLLs, which a new name makes wrong."""
    if any(image.directory(pe.BOUND_IMPORTS)):
        yield _set_directory(image, pe.BOUND_IMPORTS, 0, 0)


def _lower_keys(names: Mapping[str, str]) -> dict[str, str]:
    return {old.lower(): new for old, new in names.items()}


def _edit_imports(image: Image, edits: PeEdits, section: Blob) -> Iterator[Splice]:
    renames, redirects = _lower_keys(edits.rename_needed), _lower_keys(edits.redirect_delayed)
    descriptors, redirected = [], []
    for entry in image.imports:
        new_name = renames.get(entry.library.lower())
        if entry.delayed and entry.library.lower() in redirects:
            redirected.append(entry)
        elif entry.delayed and new_name:
            yield _u32(entry.offset + 4, section.text(new_name))
        elif not entry.delayed:
            lookup, stamp, chain, name, slots = image.view.unpack(
                pe.IMPORT_DESCRIPTOR, entry.offset, "its import table"
            )
            if new_name:
                stamp, chain, name = 0, 0, section.text(new_name)
            descriptors.append(pe.IMPORT_DESCRIPTOR.pack(lookup, stamp, chain, name, slots))
            if new_name and not redirects:
                yield Splice.overwrite(entry.offset, descriptors[-1])
    if not redirects:
        return
    for entry in redirected:
        descriptor, thunks = _redirect(image, entry, redirects[entry.library.lower()], section)
        descriptors.append(descriptor)
        yield from thunks
    table = b"".join(descriptors) + bytes(pe.IMPORT_DESCRIPTOR.size)
    yield _set_directory(image, pe.IMPORTS, section.add(table, 4), len(table))


def _redirect(image: Image, entry: Import, proxy: str, section: Blob) -> tuple[bytes, list[Splice]]:
    lookup = lookup_table(section, image.arch, entry.slots.values())
    lookup_address, slots = section.add(lookup, 8), section.add(lookup, 8)
    thunks = [
        redirect_thunk(image, delay_slot, slots + number * image.pointer.size, str(symbol))
        for number, (delay_slot, symbol) in enumerate(entry.slots.items())
    ]
    return pe.IMPORT_DESCRIPTOR.pack(lookup_address, 0, 0, section.text(proxy), slots), thunks


def _add_section(image: Image, section: Blob, writable: bool) -> Iterator[Splice]:
    """New import slots need `writable`: the loader unprotects only the old ones."""
    file_alignment = image.field(Field.FILE_ALIGNMENT)
    header_offset = image.section_table + len(image.sections) * pe.SECTION.size
    growth = _header_growth(image, header_offset)
    end = _sections_end(image)
    raw = bytes(section.content).ljust(align_up(len(section.content), file_alignment), b"\0")
    padding = align_up(end, file_alignment) - end
    yield Splice.insert(end, bytes(padding) + raw + bytes(padding % 2))

    flags = pe.SECTION_DATA | pe.SECTION_READ | (pe.SECTION_WRITE if writable else 0)
    header = pe.SECTION.pack(
        _SECTION_NAME,
        len(section.content),
        section.address,
        len(raw),
        end + padding + growth,
        flags,
    )
    if growth:
        headers_size = image.field(Field.HEADERS_SIZE)
        room = headers_size - header_offset
        yield Splice(header_offset, room, header.ljust(room + growth, b"\0"))
        yield _set_field(image, Field.HEADERS_SIZE, headers_size + growth)
    else:
        yield Splice.overwrite(header_offset, header)
    yield Splice.overwrite(image.header_offset + 2, pe.U16.pack(len(image.sections) + 1))
    image_size = align_up(section.end, image.field(Field.SECTION_ALIGNMENT))
    yield _set_field(image, Field.IMAGE_SIZE, image_size)
    data_size = image.field(Field.INITIALIZED_DATA_SIZE) + len(raw)
    yield _set_field(image, Field.INITIALIZED_DATA_SIZE, data_size)


def _header_growth(image: Image, header_offset: int) -> int:
    """How much the headers must grow to take another section header."""
    headers_size = image.field(Field.HEADERS_SIZE)
    room = min(headers_size - header_offset, pe.SECTION.size)
    growth = image.field(Field.FILE_ALIGNMENT) if room < pe.SECTION.size else 0
    bound_imports, _ = image.directory(pe.BOUND_IMPORTS)  # they sit here, and are being dropped
    if (
        room < 0
        or (bound_imports != header_offset and any(image.view.read(header_offset, room, "headers")))
        or any(headers_size + growth > section.address for section in image.sections)
        or any(s.raw_size and s.raw_offset < header_offset + room for s in image.sections)
    ):
        raise RefusedError("its headers have no room for another section")
    return growth


def _correct_file_pointers(image: Image, splices: Sequence[Splice]) -> list[Splice]:
    """Most of a PE file points by address. These few fields hold file offsets."""
    fields = [image.header_offset + 8]  # MinGW's symbol table
    fields += (
        image.section_table + number * pe.SECTION.size + _SECTION_POINTER_FIELD
        for number in range(len(image.sections))
    )
    debug, size = image.directory(pe.DEBUG)
    if debug and size:
        start = image.offset_of(debug, "its debug directory")
        image.view.require(start, size, "its debug directory")
        if any(start <= entry.offset < start + size for entry in image.imports):
            raise BadBinaryError("its debug directory and import table overlap")
        fields += range(start + _DEBUG_POINTER_FIELD, start + size - 3, _DEBUG_ENTRY_SIZE)

    resizes = [splice for splice in splices if len(splice.data) != splice.length]
    corrections = []
    for field in fields:
        (pointer,) = image.view.unpack(pe.U32, field, "its headers")
        shift = sum(len(s.data) - s.length for s in resizes if s.offset + s.length <= pointer)
        if shift:
            corrections.append(_u32(field, pointer + shift))
    return corrections
