"""Fills in release.yml for a project."""

import json
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path, PurePosixPath

from wheelkit.core.errors import UsageError
from wheelkit.scaffold.project import Project

_RUNNERS = {"linux": "ubuntu-22.04", "windows": "windows-2025", "macos": "macos-15"}
_WITH_GPU_TOOLKITS = ("linux", "windows")


def own_source() -> str | None:
    """The public repository and commit that this wheelkit was installed from, if there is one.

    wheelkit is not on PyPI, so a release must never ask PyPI for that name.
    """
    with suppress(metadata.PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(metadata.distribution("wheelkit").read_text("direct_url.json") or "")
        source = f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
        if re.fullmatch(r"git\+https://[\w./-]+@[0-9a-f]{40}", source):
            return source
    return None


def workflow(project: Project, folder: PurePosixPath) -> str:
    """`folder` is the project's, from the repository's root."""
    if "${{" in str(folder):
        raise UsageError(f"GitHub would read {folder} as an expression.", "Rename that folder.")
    systems, pythons = list(_RUNNERS), project.pythons
    needs = "Install here what the build needs beyond pyproject.toml's requirements."
    if project.uses_gpu:
        systems = [s for s in systems if s in {*_WITH_GPU_TOOLKITS, *project.wheels.systems}]
        needs = "Install the GPU toolkit here: the runners have none. The checks need no GPU."
    if not project.is_native:
        systems, pythons = systems[:1], pythons[-1:]
    # A leading dash would make an option of the folder.
    place = f"./{folder}" if folder.parts else "."
    values = {
        "source": own_source() or "${{ vars.WHEELKIT }}",
        "runners": f"[{', '.join(_RUNNERS[system] for system in systems)}]",
        "folder": json.dumps(place, ensure_ascii=False),
        "config": json.dumps(f"{place}/pyproject.toml", ensure_ascii=False),
        # The last one runs wheelkit.
        "pythons": ("\n" + " " * 12).join([*pythons, *["3.13"] * (pythons[-1] == "3.9")]),
        "build_pythons": ("\n" + " " * 10).join(f"--build-python {each}" for each in pythons),
        "needs": needs,
    }
    template = Path(__file__).with_name("release.yml").read_text("utf-8")
    return re.sub(r"(?<= )@(\w+)", lambda found: values[found[1]], template)
