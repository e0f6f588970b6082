"""An open wheel."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import count
from pathlib import Path

from wheelkit.archive import limits
from wheelkit.archive.deflate.decompress import Checkpoints, content_chunks
from wheelkit.archive.filename import WheelName
from wheelkit.archive.layout import InstalledPath, find_dist_info, installed_path
from wheelkit.archive.problems import (
    ArchiveError,
    Problem,
    ProblemKind,
    member_error,
    reading,
    writing,
)
from wheelkit.archive.spool import Spool
from wheelkit.archive.wheel.metadata import field_values, limit_fault
from wheelkit.archive.wheel.record import Record, VerifiedHashes
from wheelkit.archive.wheel.unpack import UnpackPass, unpacking_workers
from wheelkit.archive.workers import Tally, Workers
from wheelkit.archive.zip.members import Member, read_members
from wheelkit.archive.zip.source import Source


def open_wheel(path: Path) -> Wheel:
    """Read a wheel's list of members and its metadata. Use the result in a `with` block."""
    source = Source(path)
    try:
        with reading(path):
            return Wheel(path, source)
    except BaseException:
        source.close()
        raise


class Wheel:
    # Whether it is a split wheel that is read together with its companions.
    is_joined = False

    def __init__(self, path: Path, source: Source) -> None:
        self.path = path
        self.source = source
        self._python_files = Spool()
        # What has been compressed for a copy of this wheel, if `keep_deflated` was called.
        self.deflated: Spool | None = None
        # Threads that several wheels share while they are unpacked together.
        self.shared_workers: Workers | None = None
        self.filename = WheelName.parse(path.name)
        self.members: Mapping[str, Member]
        # Only a folder that has an entry of its own in the archive is in `folders`.
        self.members, self.folders = read_members(source)
        self.dist_info = find_dist_info(self.members, self.filename)
        self.metadata = self._text(f"{self.dist_info}/METADATA")
        self.wheel_file = self._text(f"{self.dist_info}/WHEEL")
        self.requirements = field_values(self.metadata, "Requires-Dist")
        self.extras = field_values(self.metadata, "Provides-Extra")
        self._check_format_version()
        self._hashes: VerifiedHashes | None = None
        self._checkpoints: dict[tuple[str, Path], Checkpoints] = {}

    def __enter__(self) -> Wheel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.source.close()
        self._checkpoints.clear()
        self._python_files.close()
        if self.deflated:
            self.deflated.close()

    @property
    def size(self) -> int:
        """The bytes that a user downloads."""
        return self.source.size

    @property
    def files(self) -> list[Path]:
        """The files to install. Only a split wheel has several."""
        return [self.path]

    def read(self, name: str) -> bytes:
        """The whole of a small member, checked against its CRC."""
        kept = self._python_files.get(name)
        if kept is not None:
            return kept
        with reading(self.path):
            return self._content(name)

    def installed(self, name: str) -> InstalledPath:
        with reading(self.path):
            return installed_path(name)

    def unpack(
        self,
        scratch: Path,
        wanted: Callable[[str, bytes], bool],
        *,
        jobs: int | None = None,
        verify: bool = True,
        progress: Callable[[int], None] | None = None,
        problems: list[Problem] | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> dict[str, Path]:
        """Verifies every member, writes the wanted ones under `scratch`, and returns their files.

        `wanted` is called with each member's name and first 64 bytes. Without `verify`, RECORD is
        ignored and the rest of an unwanted member is not read. If a `problems` list is given,
        problems are added to it instead of raised, and corrupt members get no file. `progress` gets
        the running total of compressed bytes. Both callbacks may run on any thread.

        `meanwhile` runs on this thread, once the Python files have been unpacked and while other
        threads unpack the large members.
        """
        with writing(f"scratch files for {self.path.name}", scratch, "TMPDIR"):
            scratch.mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix="members-", dir=scratch))
            numbers = count()

            def destination(name: str, head: bytes) -> Path | None:
                return folder / str(next(numbers)) if wanted(name, head) else None

            try:
                return self._run_pass(destination, jobs, verify, progress, problems, meanwhile)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise

    def record_problems(self) -> list[Problem]:
        """How RECORD's names and sizes differ from the archive. `unpack` compares the hashes."""
        problems = []
        expected = f"{self.filename.distribution}-{self.filename.version}.dist-info"
        if self.dist_info != expected:
            predicate = f"must be spelled {expected!r}, as in the file name"
            problems.append(Problem.of(ProblemKind.DIST_INFO_SPELLING, self.dist_info, predicate))
        try:
            problems += self.record.problems(self.members)
        except ArchiveError as error:
            problems.append(error.problem)
        return problems

    # The public methods below are for the code that writes a changed copy.

    @cached_property
    def record(self) -> Record:
        name = f"{self.dist_info}/RECORD"
        return Record(name, self._lines(name))

    def forget_record(self) -> None:
        """Frees the parsed RECORD and the hashes. They are worked out again if asked for."""
        self._hashes = None
        self.__dict__.pop("record", None)

    def forget_python_files(self) -> None:
        """Frees what `unpack` has kept of them. They are inflated again if they are read."""
        self._python_files.close()
        self._python_files = Spool()

    def forget_checkpoints(self) -> None:
        """Frees the saved inflater states, if no changed copy of the wheel will be written."""
        self._checkpoints.clear()

    def verified_hashes(self, jobs: int | None) -> VerifiedHashes:
        """Each member's SHA-256 as RECORD spells it. Verifies the wheel unless `unpack` has."""
        if self._hashes is None:
            with writing(
                f"scratch files for {self.path.name}", Path(tempfile.gettempdir()), "TMPDIR"
            ):
                self._run_pass(lambda name, head: None, jobs, True, None, None, None)
        assert self._hashes is not None
        return self._hashes

    def keep_deflated(self) -> None:
        """Keeps what the writer compresses, for a wheel that may have to be written again."""
        self.deflated = self.deflated or Spool()

    def checkpoints(self, name: str, file: Path) -> Checkpoints | None:
        """Returns the inflater states that `unpack` saved as it wrote the member to this file.

        They let the writer reuse the member's compressed blocks. For any other file it gives None.
        """
        return self._checkpoints.get((name, file))

    def _run_pass(
        self,
        destination: Callable[[str, bytes], Path | None],
        jobs: int | None,
        verify: bool,
        progress: Callable[[int], None] | None,
        gathered: list[Problem] | None,
        meanwhile: Callable[[], object] | None,
    ) -> dict[str, Path]:
        """Reads every member, and returns the files that were written.

        Problems are added to `gathered`. If that is None, the first one is raised.
        """
        found: dict[Problem, None] = {}

        def report(problem: Problem) -> None:
            if gathered is None:
                raise ArchiveError(problem)
            found[problem] = None

        files = {}
        other_hashes = {}
        with reading(self.path), self._workers(jobs) as workers:
            record = self._checked_record(report) if verify else None
            unpack = UnpackPass(
                self.source, record, destination, workers, Tally(progress), self._python_files
            )
            for name, result in unpack.run(self.members.values(), meanwhile):
                if result.problem:
                    report(result.problem)
                if record and result.hash and not record.has_hash(name, result.hash):
                    other_hashes[name] = result.hash
                if result.file and result.checkpoints:
                    files[name] = result.file
                    self._checkpoints[name, result.file] = result.checkpoints
        if record and not found:
            self._hashes = VerifiedHashes(record, other_hashes)
        if gathered is not None:
            of_record = self.record_problems() if verify else []
            gathered += dict.fromkeys([*of_record, *found])
        return {name: files[name] for name in self.members if name in files}

    def _workers(self, jobs: int | None) -> AbstractContextManager[Workers]:
        if self.shared_workers:
            return nullcontext(self.shared_workers)
        return unpacking_workers(jobs)

    def _checked_record(self, report: Callable[[Problem], None]) -> Record:
        """Returns RECORD, after reporting those of its problems that a new one would not cure."""
        try:
            record = self.record
        except ArchiveError as error:
            report(error.problem)
            return Record(f"{self.dist_info}/RECORD", b"")
        for problem in record.problems(self.members):
            if not record.is_mendable(problem):
                report(problem)
        return record

    def _content(self, name: str, limit: int = limits.READ_BYTES) -> bytes:
        member = self.members.get(name)
        if member is None:
            raise member_error(ProblemKind.LAYOUT, name, "is missing")
        if member.size > limit:
            raise member_error(
                ProblemKind.OVER_LIMIT,
                name,
                f"is over the limit of {limit >> 20} MiB for a file that is read whole",
            )
        return b"".join(content_chunks(self.source, member))

    def _lines(self, name: str) -> bytes:
        """Reads a member that is parsed line by line, and so may not have too many lines."""
        content = self._content(name)
        if max(content.count(b"\n"), content.count(b"\r")) > limits.LINES:
            raise member_error(
                ProblemKind.OVER_LIMIT, name, f"is over the limit of {limits.LINES:,} lines"
            )
        return content

    def _text(self, name: str) -> str:
        try:
            text = self._content(name, limits.METADATA_BYTES).decode()
        except UnicodeDecodeError as error:
            raise member_error(
                ProblemKind.LAYOUT, name, f"is not UTF-8 at byte {error.start}"
            ) from error
        if fault := limit_fault(text):
            raise member_error(ProblemKind.OVER_LIMIT, name, fault)
        return text

    def _check_format_version(self) -> None:
        for version in field_values(self.wheel_file, "Wheel-Version"):
            if version.partition(".")[0] != "1":
                raise member_error(
                    ProblemKind.LAYOUT,
                    f"{self.dist_info}/WHEEL",
                    f"states format version {version!r}, and wheelkit reads only 1.x",
                )
