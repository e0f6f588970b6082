"""Reads and makes code signatures, as XNU's cs_blobs.h lays them out. They are big-endian."""

import hashlib
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from wheelkit.core.errors import BadBinaryError
from wheelkit.core.fileview import open_view
from wheelkit.formats.macho import layout
from wheelkit.formats.macho.image import Image, images

# The bytes at an offset of one slice.
Reader = Callable[[int, int], bytes]

_EMBEDDED, _CODE_DIRECTORY = 0xFADE0CC0, 0xFADE0C02
# Up to the size of a page, which every version has; and all of version 0x20400.
_DIRECTORY_START, _DIRECTORY = struct.Struct(">9I4B"), struct.Struct(">9I4B4I4Q")
_DIRECTORIES = (0, *range(0x1000, 0x1005))
_INFO_PLIST, _REQUIREMENTS, _ENTITLEMENTS, _CERTIFICATE = 1, 2, (5, 7), 0x10000
# As `codesign --sign -` writes them.
_NO_REQUIREMENTS = struct.pack(">3I", 0xFADE0C01, 12, 0)
_NO_CERTIFICATE = struct.pack(">2I", 0xFADE0B01, 8)
# By hash type, worst first. The kernel goes by the best directory.
_HASHES = {1: hashlib.sha1, 3: hashlib.sha256, 2: hashlib.sha256, 4: hashlib.sha384}
_AD_HOC, _PAGE_BITS, _CHUNK = 2, 12, 1 << 20
_MOST_BLOBS = 64


def has_certificate(image: Image) -> bool:
    return len(_blobs_if_sound(image).get(_CERTIFICATE, b"")) > len(_NO_CERTIFICATE)


def signature_faults(path: Path, arches: Iterable[str]) -> dict[str, str]:
    """By architecture, for the slices whose signature does not hold."""
    wanted = set(arches)
    with open_view(path) as view:
        signed = ((i, i.signature) for i in images(view) if i.arch in wanted)
        found = {i.arch: fault(i.read, place) for i, place in signed if place is not None}
    return {arch: cause for arch, cause in found.items() if cause}


def fault(read: Reader, place: range) -> str:
    """Why the signature at that place does not hold, as a predicate; empty if it does."""
    try:
        blobs = _blobs(read(place.start, len(place)))
        directories = [blobs[slot] for slot in _DIRECTORIES if slot in blobs]
        best = max(directories, key=lambda each: list(_HASHES).index(each[37]))
        magic, _, _, _, start, _, special, count, limit, size, kind, _, bits = (
            _DIRECTORY_START.unpack_from(best)
        )
    except (struct.error, ValueError, IndexError):
        return "is damaged"
    if magic != _CODE_DIRECTORY or not 12 <= bits <= 16 or size < 20 or start < special * size:
        return "is damaged"
    if limit != place.start or count != -(-limit >> bits):
        return "does not cover the file"
    digest = _HASHES[kind]
    for number, page in enumerate(_pages(_chunks(read, 0, limit), 1 << bits)):
        if digest(page).digest()[:size] != best[start + number * size :][:size]:
            return f"does not match the bytes at offset {number << bits:#x}"
    for slot in (each for each in blobs if 0 < each <= special):
        if digest(blobs[slot]).digest()[:size] != best[start - slot * size :][:size]:
            return "does not match its entitlements or requirements"
    return ""


class Signer:
    """An ad hoc signature for a slice. It keeps the old one's identifier and entitlements."""

    def __init__(self, image: Image, limit: int, name: str) -> None:
        """It covers `limit` bytes. `name` is the identifier, unless there is one."""
        self._image, self._limit = image, limit
        old = _blobs_if_sound(image)
        self._identifier = (_identifier(old) or name.encode(errors="replace")) + b"\0"
        self._blobs = {_REQUIREMENTS: _NO_REQUIREMENTS}
        self._blobs |= {slot: old[slot] for slot in _ENTITLEMENTS if slot in old}
        self.size = len(self._with(bytes(32 * -(-limit >> _PAGE_BITS))))

    def sign(self, header: bytes, kept: int) -> bytes:
        """For the slice with this header, its own bytes up to `kept`, and then zeros."""
        body = _chunks(self._image.read, len(header), kept)
        content = (
            part for parts in ([header], body, [bytes(self._limit - kept)]) for part in parts
        )
        pages = _pages(content, 1 << _PAGE_BITS)
        return self._with(b"".join(hashlib.sha256(page).digest() for page in pages))

    def _with(self, hashes: bytes) -> bytes:
        blobs = {0: self._directory(hashes), **self._blobs, _CERTIFICATE: _NO_CERTIFICATE}
        index, offset = b"", 12 + 8 * len(blobs)
        for slot, blob in blobs.items():
            index += struct.pack(">2I", slot, offset)
            offset += len(blob)
        whole = b"".join(
            [struct.pack(">3I", _EMBEDDED, offset, len(blobs)), index, *blobs.values()]
        )
        return whole.ljust(layout.aligned(offset, 16), b"\0")

    def _directory(self, hashes: bytes) -> bytes:
        image, hashed, text = self._image, dict(self._blobs), self._image.segment("__TEXT")
        if plist := text and dict(text.sections).get("__info_plist"):
            hashed[_INFO_PLIST] = image.read(plist.start, len(plist))
        special = b"".join(
            hashlib.sha256(hashed[slot]).digest() if slot in hashed else bytes(32)
            for slot in range(max(hashed), 0, -1)
        )
        start, code = _DIRECTORY.size + len(self._identifier) + len(special), text and text.content
        head = _DIRECTORY.pack(
            *(_CODE_DIRECTORY, start + len(hashes), 0x20400, _AD_HOC, start, _DIRECTORY.size),
            *(max(hashed), len(hashes) // 32, self._limit, 32, 2, 0, _PAGE_BITS, 0, 0, 0, 0, 0),
            *((code.start, len(code)) if code else (0, 0)),
            image.file_type == layout.MH_EXECUTE,
        )
        return head + self._identifier + special + hashes


def _blobs(signature: bytes) -> dict[int, memoryview]:
    magic, length, count = struct.unpack_from(">3I", signature)
    if magic != _EMBEDDED or length > len(signature) or count > _MOST_BLOBS:
        raise ValueError
    blobs = {}
    for number in range(count):
        slot, offset = struct.unpack_from(">2I", signature, 12 + 8 * number)
        (size,) = struct.unpack_from(">I", signature, offset + 4)
        if offset + size > length:
            raise ValueError
        blobs[slot] = memoryview(signature)[offset : offset + size]
    return blobs


def _blobs_if_sound(image: Image) -> dict[int, bytes]:
    if place := image.signature:
        with suppress(struct.error, ValueError, BadBinaryError):
            blobs = _blobs(image.read(place.start, len(place)))
            return {
                slot: bytes(blobs[slot]) for slot in {0, *_ENTITLEMENTS, _CERTIFICATE} & {*blobs}
            }
    return {}


def _identifier(blobs: Mapping[int, bytes]) -> bytes:
    directory = blobs.get(0, b"")
    start = int.from_bytes(directory[20:24], "big")
    return directory[start : start + 1024].partition(b"\0")[0] if start else b""


def _chunks(read: Reader, start: int, stop: int) -> Iterator[bytes]:
    return (read(offset, min(_CHUNK, stop - offset)) for offset in range(start, stop, _CHUNK))


def _pages(chunks: Iterable[bytes], size: int) -> Iterator[memoryview]:
    """The last is not padded."""
    rest = b""
    for chunk in chunks:
        data = memoryview(rest + chunk)
        whole = len(data) - len(data) % size
        yield from (data[start : start + size] for start in range(0, whole, size))
        rest = bytes(data[whole:])
    if rest:
        yield memoryview(rest)
