"""The least that any repair must do: inflate and hash every member, with isal, on all cores."""

import hashlib
import os
import struct
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

from isal import isal_zlib

_STEP = 1 << 18


def digest(descriptor: int, member: zipfile.ZipInfo) -> bytes:
    start = member.header_offset + 30
    start += sum(struct.unpack("<HH", os.pread(descriptor, 4, start - 4)))
    end, inflater, hash = (
        start + member.compress_size,
        isal_zlib.decompressobj(-15),
        hashlib.sha256(),
    )
    for offset in range(start, end, _STEP):
        data = os.pread(descriptor, min(_STEP, end - offset), offset)
        hash.update(inflater.decompress(data) if member.compress_type else data)
    return hash.digest()


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:  # noqa: PTH123
        members = sorted(zipfile.ZipFile(file).infolist(), key=lambda each: -each.file_size)
        print(len(list(pool.map(lambda each: digest(file.fileno(), each), members))))
