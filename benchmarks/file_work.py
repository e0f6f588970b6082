"""All that a repair does with a wheel's bytes, without looking at what they mean.

    python benchmarks/file_work.py WHEEL OUTPUT_FOLDER [EDITED_MEMBER...]

Beyond the floor, it keeps each binary in a scratch file, hashes the edited ones a second time, and
writes as many bytes as the wheel has. No repair that reads its binaries first can be much quicker.
"""

import hashlib
import os
import shutil
import struct
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isal import isal_zlib

_STEP = 1 << 18
_BINARY_STARTS = (b"\x7fELF", b"MZ")


def unpack(descriptor: int, member: zipfile.ZipInfo, scratch: Path) -> None:
    start = member.header_offset + 30
    start += sum(struct.unpack("<HH", os.pread(descriptor, 4, start - 4)))
    end = start + member.compress_size
    inflater = isal_zlib.decompressobj(-15)
    digest = hashlib.sha256()
    kept = None
    for offset in range(start, end, _STEP):
        data = os.pread(descriptor, min(_STEP, end - offset), offset)
        content = inflater.decompress(data) if member.compress_type else data
        digest.update(content)
        if offset == start and content.startswith(_BINARY_STARTS):
            kept = (scratch / str(member.header_offset)).open("wb")
        if kept:
            kept.write(content)
    if kept:
        kept.close()


def hash_again(file: Path) -> None:
    digest = hashlib.sha256()
    with file.open("rb") as opened:
        while content := opened.read(_STEP):
            digest.update(content)


def main(wheel: Path, output: Path, edited: list[str]) -> None:
    cores = len(os.sched_getaffinity(0))
    with wheel.open("rb") as file, tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        members = sorted(zipfile.ZipFile(file).infolist(), key=lambda each: -each.file_size)
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(lambda member: unpack(file.fileno(), member, scratch), members))
            files = [
                scratch / str(each.header_offset) for each in members if each.filename in edited
            ]
            hashes = pool.map(hash_again, filter(Path.exists, files))
            output.mkdir()
            shutil.copyfile(wheel, output / wheel.name)
            list(hashes)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
