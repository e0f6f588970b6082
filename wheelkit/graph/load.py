"""From an open wheel to its graph."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wheelkit.archive import Wheel
from wheelkit.config import Settings
from wheelkit.core.errors import OutputError
from wheelkit.core.progress import Progress
from wheelkit.graph.choices import Choices
from wheelkit.graph.contents import may_be_binary, read_nodes
from wheelkit.graph.manifest import read_manifest
from wheelkit.graph.model import Graph
from wheelkit.graph.platform import platform_of
from wheelkit.graph.resolve import resolve


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        folder = tempfile.TemporaryDirectory(prefix="wheelkit-", ignore_cleanup_errors=True)
    except OSError as error:
        raise OutputError(
            f"Cannot make a scratch folder: {error.strerror}.", "Set TMPDIR to a writable folder."
        ) from error
    try:
        with folder as path:
            yield Path(path)
    except KeyboardInterrupt:
        folder.cleanup()  # The interruption may have cut the first one short.
        raise


def load_graph(
    wheel: Wheel, settings: Settings, scratch: Path, progress: Progress, *, verify: bool
) -> tuple[Graph, Choices]:
    """The wheel must be for a platform that `platform_of` knows."""
    tagged = platform_of(wheel.filename)
    assert tagged is not None
    options = settings.options_for(tagged.name)
    with progress(f"Reading {wheel.path.name}", wheel.path.stat().st_size) as advance:
        files = wheel.unpack(
            scratch, may_be_binary, jobs=options.jobs, verify=verify, progress=advance
        )
    platform, nodes = read_nodes(wheel, files)
    graph = resolve(platform or tagged, nodes, settings.catalog)
    return graph, Choices(options, settings.catalog, read_manifest(wheel), tagged.format)
