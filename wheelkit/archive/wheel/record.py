"""RECORD: parse it, compare it with the archive, and write a new one."""

import csv
import hashlib
import io
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator, Mapping
from sys import intern
from typing import NamedTuple, Protocol

from wheelkit.archive.layout import is_folder
from wheelkit.archive.problems import Problem, ProblemKind, member_error
from wheelkit.archive.zip.members import Member

SIGNATURE_SUFFIXES = (".jws", ".p7s")

# The wheel specification asks for SHA-256 or better.
_WEAK_ALGORITHMS = frozenset({"md5", "sha1", "sha224", "sha3_224"})
# SHAKE has no fixed length.
_ALGORITHMS = hashlib.algorithms_guaranteed - {"shake_128", "shake_256"}


class Row(NamedTuple):
    """`hash` is ALGORITHM=DIGEST. It and `size` may be empty."""

    name: str
    hash: str
    size: str

    @property
    def algorithm(self) -> str:
        return self.hash.partition("=")[0]


class _Hash(Protocol):
    def update(self, data: bytes, /) -> None: ...

    def digest(self) -> bytes: ...


class Hasher:
    """Hashes content with SHA-256, and with the algorithm of its RECORD row if that is another."""

    def __init__(self, row: Row | None = None) -> None:
        self._hashes: dict[str, _Hash] = {"sha256": hashlib.sha256()}
        algorithm = row.algorithm if row else "sha256"
        if algorithm != "sha256" and algorithm in _ALGORITHMS:
            self._hashes[algorithm] = hashlib.new(algorithm, usedforsecurity=False)

    def update(self, chunk: bytes) -> None:
        for state in self._hashes.values():
            state.update(chunk)

    def record_hash(self, algorithm: str = "sha256") -> str:
        digest = urlsafe_b64encode(self._hashes[algorithm].digest())
        return f"{algorithm}={digest.decode().rstrip('=')}"

    def contradicts(self, row: Row) -> bool:
        """Whether the content has another hash than the row states. An unknown algorithm passes."""
        algorithm = row.algorithm
        return algorithm in self._hashes and self.record_hash(algorithm) != row.hash


class Record:
    def __init__(self, name: str, content: bytes) -> None:
        """Parses RECORD, whose path in the wheel is `name`."""
        self.name = name
        self.signatures = tuple(name + suffix for suffix in SIGNATURE_SUFFIXES)
        self.rows: dict[str, Row] = {}
        self._oddly_spelled = False
        self.has_blank_line = False
        # The path in a row that lacks a field, or whose size is no number.
        self.malformed_row: str | None = None
        for fields in parse_rows(name, content):
            self._add(fields)

    def _add(self, fields: list[str]) -> None:
        name, record_hash, size = [*fields, "", "", ""][:3]
        row = Row(intern(name.replace("\\", "/")), record_hash.rstrip("="), intern(size))
        if list(row) != fields:
            self._oddly_spelled = True
        if not fields:
            self.has_blank_line = True
            return
        if not _is_well_formed(fields):
            self.malformed_row = name
            self._oddly_spelled = True
        if self.rows.setdefault(row.name, row) != row and not self.is_exempt(row.name):
            raise member_error(
                ProblemKind.RECORD_UNREADABLE, row.name, "has two rows in RECORD that disagree"
            )

    def is_exempt(self, name: str) -> bool:
        """Whether this is RECORD or a signature over it, whose hashes RECORD cannot hold."""
        return name == self.name or name in self.signatures

    def has_hash(self, name: str, record_hash: str) -> bool:
        return name in self.rows and self.rows[name].hash == record_hash

    def row_to_verify(self, name: str) -> Row | None:
        return None if self.is_exempt(name) else self.rows.get(name)

    def is_flawless(self, members: Mapping[str, Member]) -> bool:
        """Whether RECORD has no problem, and no oddity such as a backslash or a blank line."""
        return not self._oddly_spelled and not any(self.problems(members))

    def problems(self, members: Mapping[str, Member]) -> Iterator[Problem]:
        """Every disagreement with the archive that shows without unpacking anything."""
        for name, member in members.items():
            row = self.rows.get(name)
            if row is None:
                if name not in self.signatures:
                    yield Problem.of(ProblemKind.RECORD_UNLISTED, name, "is not listed in RECORD")
            elif not self.is_exempt(name):
                yield from _row_problems(row, member)
        ordered = sorted(members)
        for name in self.rows:
            if name in self.signatures:
                yield Problem.of(ProblemKind.RECORD_ABSENT, name, "must not be listed in RECORD")
            elif name not in members:
                if name.endswith("/") or is_folder(name, ordered):
                    yield Problem.of(
                        ProblemKind.RECORD_DIRECTORY,
                        name,
                        "is a folder, and RECORD may list only files",
                    )
                else:
                    yield Problem.of(
                        ProblemKind.RECORD_ABSENT, name, "is in RECORD but not in the archive"
                    )

    def is_mendable(self, problem: Problem) -> bool:
        """Whether a new RECORD cures `problem` without vouching for unverified content."""
        if problem.member is None or self.is_exempt(problem.member):
            return True
        if problem.kind is ProblemKind.RECORD_ABSENT:
            return not self.rows[problem.member].hash
        return problem.kind in (ProblemKind.RECORD_DIRECTORY, ProblemKind.RECORD_WEAK_HASH)


class VerifiedHashes(NamedTuple):
    """The SHA-256 of each member. To save memory, only those that RECORD lacks are kept apart."""

    record: Record
    others: Mapping[str, str]

    def of(self, name: str) -> str:
        return self.others.get(name) or self.record.rows[name].hash


def _is_well_formed(fields: list[str]) -> bool:
    """Whether a line of RECORD has a path, a hash and a size, as installers require."""
    if len(fields) != len(Row._fields):
        return False
    size = fields[-1]
    return not size or (size.isascii() and size.isdigit())


def render_record(rows: Iterable[Row]) -> bytes:
    content = io.BytesIO()
    # A wrapper that could also read would reset its decoder after each row.
    text = io.TextIOWrapper(io.BufferedWriter(content), "utf-8", newline="")
    csv.writer(text, lineterminator="\n").writerows(rows)
    text.flush()
    return content.getvalue()


def parse_rows(name: str, content: bytes) -> Iterator[list[str]]:
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""))
    try:
        for fields in reader:
            if len(fields) > len(Row._fields):
                raise csv.Error(f"line {reader.line_num} has more than three fields")
            yield fields
    except (csv.Error, UnicodeDecodeError) as error:
        raise member_error(
            ProblemKind.RECORD_UNREADABLE, name, f"is not valid UTF-8 CSV: {error}"
        ) from error


def _row_problems(row: Row, member: Member) -> Iterator[Problem]:
    algorithm = row.algorithm
    if algorithm not in _ALGORITHMS:
        cause = f"the unknown hash algorithm {algorithm!r}" if row.hash else "no hash"
        yield Problem.of(ProblemKind.RECORD_HASH, row.name, f"has {cause} in RECORD")
    elif algorithm in _WEAK_ALGORITHMS:
        yield Problem.of(
            ProblemKind.RECORD_WEAK_HASH, row.name, f"has the weak hash {algorithm} in RECORD"
        )
    if row.size and row.size != str(member.size):
        yield Problem.of(
            ProblemKind.RECORD_SIZE,
            row.name,
            f"has {member.size} bytes, but RECORD says {row.size!r}",
        )
