"""Progress bars on stderr, for large wheels on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wheelkit.core.progress import Advance
from wheelkit.report.terminal import printable

_SMALLEST_WITH_BAR = 16 << 20


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Advance | None]:
    """Shows a bar, and yields the function that moves it. Yields None where no bar is shown."""
    if total < _SMALLEST_WITH_BAR or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        # A wheel's whole name would leave no room for the bar.
        label = printable(description.partition("-")[0])
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
