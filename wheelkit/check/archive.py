"""The ZIP file and its RECORD."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from wheelkit.archive import Problem
from wheelkit.archive import ProblemKind as Kind
from wheelkit.archive.problems import REPACK
from wheelkit.check.rule import Rule
from wheelkit.check.upload import WHEEL_NAME
from wheelkit.errors import BadBinaryError, BadWheelError
from wheelkit.results import Finding

UNREADABLE_WHEEL = Rule(
    BadWheelError.rule,
    "error",
    "The file cannot be read as a wheel",
    "It is cut short or corrupt, lacks `METADATA`, `WHEEL` or `RECORD`, or has a member that "
    "cannot be installed safely. Download or build it again.",
)
DAMAGED_BINARY = Rule(
    BadBinaryError.rule,
    "error",
    "A PE or ELF file is truncated or contradicts itself",
    "Rebuild it. `check` leaves the file out of the other rules, and gives a warning for one in a "
    "folder of tests.",
)
ZIP_FRAMING = Rule(
    "zip-framing",
    "error",
    "The ZIP file is framed in a way that PyPI refuses",
    "PyPI refuses archives that two installers could read differently: with bytes before, between "
    "or after the records, duplicate names, headers that disagree, data descriptors, comments on "
    "members, or compression other than deflate. Unzip the wheel and pack it again with `python "
    "-m wheel pack`. `--private-index` allows data descriptors, comments, odd extra fields and "
    "high compression ratios, which installers accept.",
)
RECORD_MISMATCH = Rule(
    "record-mismatch",
    "error",
    "RECORD does not match the files in the wheel",
    "A name, size or hash differs, so the wheel was changed after it was built, or damaged. PyPI "
    "compares the names, and some installers the hashes. After an edit on purpose, unzip the wheel "
    "and pack it again with `python -m wheel pack`. A hash weaker than SHA-256 is a warning.",
)
RULES = (UNREADABLE_WHEEL, DAMAGED_BINARY, ZIP_FRAMING, RECORD_MISMATCH)

_UNREADABLE = (Kind.UNREADABLE, Kind.OVER_LIMIT, Kind.LAYOUT, Kind.CORRUPT_DATA)
_ONLY_PYPI_MINDS = (
    Kind.COMPRESSION_RATIO,
    Kind.DATA_DESCRIPTOR,
    Kind.MEMBER_COMMENT,
    Kind.BAD_EXTRA,
)


def findings(problems: Iterable[Problem], *, private_index: bool) -> Iterator[Finding]:
    for problem in problems:
        kind, member, message = problem.kind, problem.member, problem.message
        if kind in _UNREADABLE:
            yield UNREADABLE_WHEEL.finding(member, message, problem.fix)
        elif kind is Kind.DIST_INFO_SPELLING:
            yield WHEEL_NAME.finding(member, message, "Build with a current build backend.")
        elif kind is Kind.RECORD_WEAK_HASH:
            yield RECORD_MISMATCH.finding(member, message, REPACK, severity="warning")
        elif kind is Kind.RECORD_DIRECTORY:
            yield RECORD_MISMATCH.finding(member, message, REPACK)
        elif kind.name.startswith("RECORD_"):
            yield RECORD_MISMATCH.finding(member, message, problem.fix)
        elif kind is Kind.COMPRESSION_RATIO and not private_index:
            yield ZIP_FRAMING.finding(
                member, message, "Leave out or store the file that shrinks most."
            )
        elif not (private_index and kind in _ONLY_PYPI_MINDS):
            yield ZIP_FRAMING.finding(member, message, REPACK)
