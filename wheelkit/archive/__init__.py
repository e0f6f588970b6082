"""Read and write wheels: ZIP framing, RECORD, tags and the installed layout."""

from wheelkit.archive.changes import Change, Removed, Written
from wheelkit.archive.filename import WheelName
from wheelkit.archive.layout import PREFIX, InstalledPath
from wheelkit.archive.problems import Problem, ProblemKind
from wheelkit.archive.wheel.member_order import dropped_signatures
from wheelkit.archive.wheel.metadata import with_requirements, with_tags
from wheelkit.archive.wheel.reader import Wheel, open_wheel
from wheelkit.archive.wheel.write import check_changes, write_wheel
from wheelkit.archive.zip.framing import framing_problems
from wheelkit.archive.zip.members import Member

__all__ = [
    "PREFIX",
    "Change",
    "InstalledPath",
    "Member",
    "Problem",
    "ProblemKind",
    "Removed",
    "Wheel",
    "WheelName",
    "Written",
    "check_changes",
    "dropped_signatures",
    "framing_problems",
    "open_wheel",
    "with_requirements",
    "with_tags",
    "write_wheel",
]
