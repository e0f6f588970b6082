"""Fuzz the wheel reader and writer with atheris.

    pip install atheris
    python scripts/fuzz_archive.py CORPUS_FOLDER -max_total_time=600

Any input must either give a WheelkitError or be written as a wheel that zipfile reads and that
is written again unchanged. Arguments after the folder go to libFuzzer.
"""

from __future__ import annotations

import base64
import hashlib
import io
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wheelkit"]):
    from wheelkit import archive
    from wheelkit.core.errors import BadWheelError
    from wheelkit.core.splice import Splice

FILENAME = "pkg-1.0-py3-none-any.whl"
INFO = "pkg-1.0.dist-info"
FILES = {
    "pkg/é.py": b"print('hello')\n" * 9,
    "pkg-1.0.data/scripts/run": b"",
    f"{INFO}/METADATA": b"Metadata-Version: 1.2\nName: pkg\nRequires-Dist: a\n ; extra=='b'\n\nHi",
    f"{INFO}/WHEEL": b"Wheel-Version: 1.0\r\nTag: py3-none-any\r\n",
}
# The first byte of an input says what the rest is. Random changes to a member of a whole archive
# would rarely get past its CRC and hash, so the parsed members are also fuzzed on their own.
MEMBER_BY_FIRST_BYTE = {b"R": f"{INFO}/RECORD", b"M": f"{INFO}/METADATA", b"W": f"{INFO}/WHEEL"}


def record(files: dict[str, bytes]) -> bytes:
    lines = [f"{INFO}/RECORD,,\n"]
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        lines.append(f"{name},sha256={digest},{len(content)}\n")
    return "".join(lines).encode()


def zipped(files: dict[str, bytes], method: int, *, zip64: bool = False) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as output:
        for name, content in {f"{INFO}/RECORD": record(files), **files}.items():
            with output.open(name, "w", force_zip64=zip64) as member:
                member.write(content)
    return buffer.getvalue()


def seeds() -> Iterator[bytes]:
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        yield b"Z" + zipped(FILES, method)
        yield b"Z" + zipped(FILES, method, zip64=True)
    for first_byte, name in MEMBER_BY_FIRST_BYTE.items():
        yield first_byte + FILES.get(name, record(FILES))


def rewrite(path: Path, folder: Path) -> Path:
    with archive.open_wheel(path) as wheel:
        wheel.unpack(folder, lambda name, head: False, jobs=1, verify=False)
        wheel.unpack(folder, lambda name, head: False, jobs=1, problems=[])
        files = wheel.unpack(folder, lambda name, head: name.endswith(".py"), jobs=1)
        filename = wheel.filename.with_platforms(["win32"])
        changes: dict[str, archive.Change] = {
            name: archive.Written(file, (Splice.insert(0, b"#"),)) for name, file in files.items()
        }
        for name, text in {
            "WHEEL": archive.with_tags(wheel.wheel_file, filename),
            "METADATA": archive.with_requirements(wheel.metadata, str.upper, "gpu"),
        }.items():
            changes[f"{wheel.dist_info}/{name}"] = archive.Written(text.encode())
        return archive.write_wheel(wheel, changes, folder, filename, jobs=1)


def try_input(parent: str, data: bytes) -> None:
    member, content = MEMBER_BY_FIRST_BYTE.get(data[:1]), data[1:]
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        path = folder / FILENAME
        path.write_bytes(zipped({**FILES, member: content}, 0) if member else content)
        archive.framing_problems(path)
        output = None
        with suppress(BadWheelError):
            output = rewrite(path, folder)
        if output:
            with zipfile.ZipFile(output) as written:
                assert written.testzip() is None
            # Writing over the input succeeds only if the bytes are the same.
            with archive.open_wheel(output) as wheel:
                archive.write_wheel(wheel, {}, folder, wheel.filename, jobs=1)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    with tempfile.TemporaryDirectory() as parent:
        atheris.Setup(sys.argv, partial(try_input, parent))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
