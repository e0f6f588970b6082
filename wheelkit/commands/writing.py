"""From the model of a planned wheel to its file."""

from pathlib import Path

from wheelkit.analysis import LoadModel
from wheelkit.archive import check_changes, write_wheel
from wheelkit.core.progress import Progress
from wheelkit.planning.output import changes_for, verify


def write_planned(model: LoadModel, folder: Path, progress: Progress, dry_run: bool) -> None:
    view, changes = model.view, changes_for(model.view)
    if dry_run:
        # So that it refuses what a real run would.
        check_changes(view.wheel, changes, folder / str(view.filename))
        verify(view, changes)
        return
    with progress(f"Writing {view.filename}", view.wheel.source.size) as advance:
        write_wheel(
            *(view.wheel, changes, folder, view.filename),
            jobs=model.options.jobs,
            level=model.options.zip_compression_level,
            progress=advance,
            meanwhile=lambda: verify(view, changes),
        )
