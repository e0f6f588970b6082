"""A wheel's `Requires-Dist`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from wheelkit.archive import Wheel

if TYPE_CHECKING:
    from packaging.requirements import Requirement


def parse_requirement(text: str) -> Requirement | None:
    """None for a malformed one, which is not wheelkit's to mend."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def parsed_requirements(wheel: Wheel) -> list[Requirement]:
    return list(filter(None, map(parse_requirement, wheel.requirements)))


def is_optional(requirement: Requirement) -> bool:
    """Whether only an extra brings it."""
    outside_strings = re.sub(r'"[^"]*"', "", str(requirement.marker or ""))
    return bool(re.search(r"\bextra\b", outside_strings))
