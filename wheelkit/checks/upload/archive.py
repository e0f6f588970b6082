"""The ZIP file and its RECORD."""

from collections.abc import Iterable, Iterator

from wheelkit.archive import Problem
from wheelkit.archive import ProblemKind as Kind
from wheelkit.archive.problems import REPACK
from wheelkit.core.results import Finding
from wheelkit.rules import RECORD_MISMATCH, UNREADABLE_WHEEL, WHEEL_NAME, ZIP_FRAMING

_UNREADABLE = (Kind.UNREADABLE, Kind.OVER_LIMIT, Kind.LAYOUT, Kind.CORRUPT_DATA)
_ONLY_PYPI_MINDS = (
    Kind.COMPRESSION_RATIO,
    Kind.DATA_DESCRIPTOR,
    Kind.MEMBER_COMMENT,
    Kind.BAD_EXTRA,
)


def findings(problems: Iterable[Problem], *, private_index: bool) -> Iterator[Finding]:
    for problem in problems:
        kind = problem.kind
        member = problem.member
        message = problem.message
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
