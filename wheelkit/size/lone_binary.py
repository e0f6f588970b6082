"""`show --sizes` of one binary: what it would take in a wheel."""

import hashlib
import zipfile
from base64 import urlsafe_b64encode
from dataclasses import replace
from pathlib import Path

from wheelkit.archive import Written, open_wheel, write_wheel
from wheelkit.archive.problems import writing
from wheelkit.archive.wheel.record import Row, render_record
from wheelkit.core.size_results import Sizes

_NAME = "binary-0"
_METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: binary\nVersion: 0\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
}


def wheel_holding(binary: Path, scratch: Path, jobs: int | None) -> Path:
    """Writes a wheel with just this binary, so that it is measured as any other wheel is."""
    empty = scratch / f"{_NAME}-py3-none-any.whl"
    record = f"{_NAME}.dist-info/RECORD"
    rows = [Row(record, "", "")]
    with writing(empty.name, scratch, "TMPDIR"), zipfile.ZipFile(empty, "w") as archive:
        for name, text in _METADATA.items():
            path = f"{_NAME}.dist-info/{name}"
            archive.writestr(path, text)
            digest = urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode()
            rows.append(Row(path, f"sha256={digest.rstrip('=')}", str(len(text))))
        archive.writestr(record, render_record(rows))
    with open_wheel(empty) as wheel:
        changes = {binary.name: Written(binary)}
        return write_wheel(wheel, changes, scratch / "whole", wheel.filename, jobs=jobs)


def without_wheel(sizes: Sizes, member: str) -> Sizes:
    """Takes the bytes of the wheel's own metadata out of its sizes."""
    (binary,) = (share for share in sizes.members if share.name == member)
    overhead = sizes.total - binary.size
    remedies = [replace(remedy, size=remedy.size - overhead) for remedy in sizes.remedies]
    return replace(sizes, total=binary.size, members=(binary,), remedies=tuple(remedies))
