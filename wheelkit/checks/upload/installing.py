"""Whether any Python can install the wheel."""

from collections.abc import Iterator

from wheelkit.archive import Wheel
from wheelkit.archive.wheel.metadata import field_values
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.inspection.wheel_tags import named_pythons, serves
from wheelkit.requirements.python_versions import allows
from wheelkit.rules import PYTHON_EXCLUDED

_LATEST_MINOR = 40


def findings(wheel: Wheel) -> Iterator[Finding]:
    required, named = (
        field_values(wheel.metadata, "Requires-Python"),
        named_pythons([wheel.filename]),
    )
    later = (each._replace(minor=n) for each in named for n in range(each.minor, _LATEST_MINOR))
    if (
        named
        and required
        and not any(serves(wheel.filename, p) and allows(required, p.minor) for p in later)
    ):
        message = f"The wheel is for {listed(sorted(named))}, but requires Python {required[0]}."
        fix = "Build for a Python that the project allows, or change requires-python."
        yield PYTHON_EXCLUDED.finding(None, message, fix)
