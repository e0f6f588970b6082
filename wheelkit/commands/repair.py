"""Repairs a batch of wheels."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from wheelkit.commands.inputs import expand
from wheelkit.commands.pipeline import Input, Pipeline
from wheelkit.config import load_settings
from wheelkit.config.keywords import PathLike
from wheelkit.core.progress import Progress
from wheelkit.core.results import Report


def repair_wheels(
    wheels: PathLike | Iterable[PathLike],
    folder: Path,
    given: Mapping[str, object],
    config: PathLike | None,
    progress: Progress,
    *,
    dry_run: bool = False,
) -> Report:
    # The config's `strict` is about the verdict of a check, and no check follows here.
    is_strict = given.get("strict") or False
    settings = load_settings({**given, "strict": is_strict}, config)
    pipeline = Pipeline(settings, folder, progress, dry_run=dry_run)
    return pipeline.run([Input(path) for path in expand(wheels)])
