"""The one installation from source that a run of the tests makes, as it compiles the hook.

It is the Action's own, from the unpacked sdist, with the oldest Python that wheelkit supports.
"""

import os
import tarfile
from pathlib import Path

import pytest

from tests.action.runner import Job
from tests.shipping.checkout import ROOT, built_by_hatchling
from tests.support.cache import fingerprint, locked
from tests.support.interpreters import python_for
from tests.support.targets import HOST
from tests.support.wheels import build_wheel, write_files


def job_with_wheelkit(tmp_path_factory: pytest.TempPathFactory) -> Job:
    """A job in which the Action has been used once. All the workers of a run share it."""
    run_folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run_folder = run_folder.parent
    folder = run_folder / "runner"
    job = Job(folder / "the action's ref", folder / "its temp", python_for(HOST, "3.10").executable)
    with locked(f"runner-{fingerprint(str(folder))}"):
        if not folder.exists():
            job.temp.mkdir(parents=True)
            _unpack_sdist(job.action_path)
            _use_once(job, folder / "first workspace")
    return job


def environment_of(job: Job) -> Path:
    """The virtual environment in which the Action has installed wheelkit."""
    (environment,) = job.temp.glob("wheelkit-*/pyvenv.cfg")
    return environment.parent


def workspace_with_decoys(folder: Path) -> Path:
    """The project's own files must not be imported in place of wheelkit or the standard library."""
    decoy = "raise SystemExit('imported from the workspace')"
    return write_files(folder, {"wheelkit.py": decoy, "venv.py": decoy})


def job_variables(job: Job, workspace: Path) -> dict[str, str]:
    """The job's environment, with settings that are meant for its own packages alone."""
    return {
        **os.environ,
        "PATH": os.pathsep.join([str(job.fetchable_python.parent), os.environ["PATH"]]),
        "PYTHONPATH": str(workspace),
        "PIP_TARGET": str(workspace / "vendored"),
    }


def _unpack_sdist(destination: Path) -> None:
    sdist = built_by_hatchling(ROOT, "sdist", destination.with_name("sdist"))
    with tarfile.open(sdist) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            write_files(destination, {name: archive.extractfile(member).read()})


def _use_once(job: Job, workspace: Path) -> None:
    build_wheel(workspace_with_decoys(workspace) / "dist", "py3-none-any", {"pkg.py": ""})
    result = job.use_action(workspace, {"command": "check"}, job_variables(job, workspace))
    assert (result.status, result.job_changes) == (0, ""), result
    assert not (workspace / "vendored").exists()
