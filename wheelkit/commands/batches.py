"""Each command over a batch of inputs. One input's failure does not stop the others."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from wheelkit.config import Settings
from wheelkit.config.check_options import CheckOptions
from wheelkit.core.errors import UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.results import WheelReport, attempt

# Each command's code is imported when it runs, which keeps the others' start quick.


def repair_all(
    paths: list[Path], folder: Path, settings: Settings, progress: Progress, *, dry_run: bool
) -> Iterator[WheelReport]:
    from wheelkit.commands.repair import repair_wheel

    _require_distinct_names(paths)
    inputs = _inputs_in(folder, paths)
    outputs: set[str] = set()

    def repair(path: Path) -> WheelReport:
        others = {place for other, place in inputs.items() if other != path}
        return repair_wheel(
            path,
            folder,
            settings,
            dry_run=dry_run,
            progress=progress,
            inputs=others,
            outputs=outputs,
        )

    return _each(paths, repair)


def show_all(paths: list[Path], settings: Settings, progress: Progress) -> Iterator[WheelReport]:
    from wheelkit.commands.show import show_file

    return _each(paths, lambda path: show_file(path, settings, progress))


def check_all(
    paths: list[Path], settings: Settings, options: CheckOptions, progress: Progress
) -> Iterator[WheelReport]:
    from wheelkit.commands.check import check_wheels

    return check_wheels(paths, settings, options, progress)


def _each(paths: Iterable[Path], work: Callable[[Path], WheelReport]) -> Iterator[WheelReport]:
    return (attempt(str(path), partial(work, path)) for path in paths)


def _inputs_in(folder: Path, paths: list[Path]) -> dict[Path, str]:
    """The inputs that an output could replace, with their paths as an output's is spelled."""
    real = {path: Path(os.path.realpath(path)) for path in paths}
    home = Path(os.path.realpath(folder))
    return {path: str(folder / file.name) for path, file in real.items() if file.parent == home}


def _require_distinct_names(paths: list[Path]) -> None:
    first_with_name: dict[str, Path] = {}
    for path in paths:
        if (other := first_with_name.setdefault(path.name, path)) is not path:
            raise UsageError(
                f"{other} and {path} would be written to the same file.",
                "Repair them into different folders.",
            )
