"""Whether any Python can install the wheel."""

from collections.abc import Iterator, Sequence

from wheelkit.archive import Wheel
from wheelkit.archive.wheel.metadata import field_values
from wheelkit.core.results import Finding
from wheelkit.core.wording import listed
from wheelkit.inspection.wheel_tags import Python, named_pythons, serves
from wheelkit.requirements.python_versions import allows
from wheelkit.rules import PYTHON_EXCLUDED

_LATEST_MINOR = 40


def findings(wheel: Wheel) -> Iterator[Finding]:
    required = field_values(wheel.metadata, "Requires-Python")
    named = named_pythons([wheel.filename])
    if not named or not required:
        return
    if not any(_installs_on_or_after(wheel, python, required) for python in named):
        message = f"The wheel is for {listed(sorted(named))}, but requires Python {required[0]}."
        fix = "Build for a Python that the project allows, or change requires-python."
        yield PYTHON_EXCLUDED.finding(None, message, fix)


def _installs_on_or_after(wheel: Wheel, python: Python, required: Sequence[str]) -> bool:
    """Whether this Python or a later one fits both the wheel's tag and its Requires-Python."""
    for minor in range(python.minor, _LATEST_MINOR):
        if serves(wheel.filename, python._replace(minor=minor)) and allows(required, minor):
            return True
    return False
