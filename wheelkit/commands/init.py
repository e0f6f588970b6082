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
from wheelkit.config.document import is_utf16, parse_document
from wheelkit.core.errors import OutputError, UsageError
from wheelkit.core.progress import Progress
from wheelkit.core.scratch import scratch_folder
from wheelkit.scaffold.project import Project, Wheels
from wheelkit.scaffold.table import config_table
from wheelkit.scaffold.workflow import workflow


class Addition(NamedTuple):
    path: Path
    # What was added to the file, or None if the project had that already.
    text: str | None


class Setup(NamedTuple):
    project: Project
    wheels: list[Path]
    config: Addition
    workflow: Addition


def initialise(folder: Path, progress: Progress) -> Setup:
    """Writes whichever of the config and the workflow the project lacks."""
    pyproject = project_folder(folder, folder) / "pyproject.toml"
    content = pyproject.read_bytes() if pyproject.exists() else b""
    document = _parse(content, pyproject)
    paths = _wheels_in(folder, document)
    wheels = reduce(Wheels.joined, _read(paths, folder, progress), Wheels())
    project = Project.read(folder, document, wheels)

    new_workflow = _workflow_for(project, folder)
    has_table = "wheelkit" in document.get("tool", {})
    table = None if has_table else config_table(project)
    appendix = _appendix(content, table, pyproject) if table else b""
    _write(new_workflow, pyproject, appendix)
    return Setup(project, paths, Addition(pyproject, table), new_workflow)


def _parse(content: bytes, pyproject: Path) -> dict[str, Any]:
    if is_utf16(content):
        cause = f"{pyproject} is saved as UTF-16, and a TOML file must be UTF-8."
        raise UsageError(cause, "Save it as UTF-8, and run this again.")
    document = parse_document(content, pyproject)
    if not isinstance(document.get("tool", {}), dict):
        raise UsageError(f"{pyproject}: 'tool' is not a table.", "Correct that line.")
    return document


def _wheels_in(folder: Path, document: Mapping[str, Any]) -> list[Path]:
    """Returns the project's wheels: the repaired ones if there are any, or else the built ones."""
    about = document.get("project")
    name = canonicalize_name(str(about.get("name", ""))) if isinstance(about, dict) else ""
    for place in ("wheelhouse", "dist"):
        found = sorted((folder / place).glob("*.whl"))
        if name:
            found = [path for path in found if _distribution_of(path) == name]
        if found:
            return found
    return []


def _distribution_of(wheel: Path) -> str:
    return canonicalize_name(wheel.name.partition("-")[0])


def _read(paths: list[Path], folder: Path, progress: Progress) -> Iterator[Wheels]:
    settings = load_settings({}, project=folder)
    for path in paths:
        with open_wheel(path) as wheel, scratch_folder() as scratch:
            yield Wheels.of(read_model(wheel, settings, scratch, progress, verify=False))


def _workflow_for(project: Project, folder: Path) -> Addition:
    real_folder = folder.resolve()
    root = _repository_root(real_folder)
    place = PurePosixPath(real_folder.relative_to(root).as_posix())
    # Each project of a repository has its own workflow, such as wheels-gpu.yml for gpu/.
    stem = "-".join(["wheels", *re.findall(r"[A-Za-z0-9_]+", str(place))])
    # The path is printed, so it is spelled as the user did where that is possible.
    shown_root = folder if root == real_folder else root
    file = shown_root / f".github/workflows/{stem}.yml"
    return Addition(file, None if file.exists() else workflow(project, place))


def _repository_root(folder: Path) -> Path:
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    return folder


def _appendix(content: bytes, table: str, pyproject: Path) -> bytes:
    """Returns the bytes that add the table after an empty line, with the file's own line ends."""
    if not content:
        gap = b""
    elif content.endswith(b"\n"):
        gap = b"\n"
    else:
        gap = b"\n\n"
    appendix = gap + table.encode()
    if b"\r\n" in content:
        appendix = appendix.replace(b"\n", b"\r\n")
    try:
        parse_document(content + appendix, pyproject)
    except UsageError:
        cause = f"{pyproject} has `tool` as an inline table, to which nothing can be appended."
        raise UsageError(cause, "Write each tool's table under a [tool.NAME] heading.") from None
    return appendix


def _write(new_workflow: Addition, pyproject: Path, appendix: bytes) -> None:
    """Writes both files. If that fails, it removes the workflow again."""
    is_created = False
    try:
        if new_workflow.text:
            new_workflow.path.parent.mkdir(parents=True, exist_ok=True)
            with new_workflow.path.open("xb") as file:
                is_created = True
                file.write(new_workflow.text.encode())
        if appendix:
            with pyproject.open("ab") as existing:
                existing.write(appendix)
    except OSError as error:
        if is_created:
            new_workflow.path.unlink()
        cause = f"Cannot write {error.filename or pyproject}: {error.strerror}."
        raise OutputError(cause, "Make it writable, and run this again.") from None
