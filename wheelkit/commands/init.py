"""`wheelkit init`: appends to pyproject.toml and adds a workflow. No existing line changes."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from wheelkit.archive import open_wheel
from wheelkit.backend.source import project_folder
from wheelkit.commands.reading import read_model
from wheelkit.config import load_settings
from wheelkit.config.settings import encoding_of, parse_document
from wheelkit.core.errors import OutputError, UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.scratch import scratch_folder
from wheelkit.scaffold.project import Project, Wheels
from wheelkit.scaffold.table import config_table
from wheelkit.scaffold.workflow import workflow


class Addition(NamedTuple):
    path: Path
    # None if the file has its own already.
    text: str | None


class Setup(NamedTuple):
    project: Project
    wheels: list[Path]
    config: Addition
    workflow: Addition


def initialise(folder: Path, progress: Progress) -> Setup:
    pyproject = project_folder(folder, folder) / "pyproject.toml"
    content = pyproject.read_bytes() if pyproject.exists() else b""
    document = parse_document(content, pyproject)
    if not isinstance(tools := document.get("tool", {}), dict):
        raise UsageError(f"{pyproject}: 'tool' is not a table.", "Correct that line.")
    paths = _wheels_in(folder, document)
    wheels = reduce(Wheels.joined, _read(paths, folder, progress), Wheels())
    project = Project.read(folder, document, wheels)

    real = folder.resolve()
    root = next((each for each in (real, *real.parents) if (each / ".git").exists()), real)
    place = PurePosixPath(real.relative_to(root).as_posix())
    # Each project of a repository has its own.
    words = ["wheels", *re.findall(r"[A-Za-z0-9_]+", str(place))]
    file = (folder if root == real else root) / f".github/workflows/{'-'.join(words)}.yml"
    steps = None if file.exists() else workflow(project, place)
    table = None if "wheelkit" in tools else config_table(project)
    appended = _appendix(content, table, pyproject) if table else b""
    is_written = False
    try:
        if steps:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as new:
                is_written = True
                new.write(steps.encode())
        if appended:
            with pyproject.open("ab") as existing:
                existing.write(appended)
    except OSError as error:
        if is_written:
            file.unlink()
        cause = f"Cannot write {error.filename or pyproject}: {error.strerror}."
        raise OutputError(cause, "Make it writable, and run this again.") from None
    return Setup(project, paths, Addition(pyproject, table), Addition(file, steps))


def _wheels_in(folder: Path, document: Mapping[str, Any]) -> list[Path]:
    """The project's own, and the repaired ones if there are any."""
    about = document.get("project")
    name = canonicalize_name(str(about.get("name", ""))) if isinstance(about, dict) else ""
    for place in ("wheelhouse", "dist"):
        found = sorted((folder / place).glob("*.whl"))
        if own := [
            path for path in found if name in ("", canonicalize_name(path.name.partition("-")[0]))
        ]:
            return own
    return []


def _read(paths: list[Path], folder: Path, progress: Progress) -> Iterator[Wheels]:
    settings = load_settings({}, project=folder)
    for path in paths:
        with open_wheel(path) as wheel, scratch_folder() as scratch:
            yield Wheels.of(read_model(wheel, settings, scratch, progress, verify=False))


def _appendix(content: bytes, table: str, pyproject: Path) -> bytes:
    """In the file's own encoding and line ends."""
    text = content.decode(encoding_of(content))
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    appended = (gap + table).replace("\n", "\r\n" if "\r\n" in text else "\n")
    try:
        parse_document(content + appended.encode(encoding_of(content)), pyproject)
    except UsageError:
        cause = f"{pyproject} has `tool` as an inline table, to which nothing can be appended."
        raise UsageError(cause, "Write each tool's table under a [tool.NAME] heading.") from None
    return appended.encode(encoding_of(content))
