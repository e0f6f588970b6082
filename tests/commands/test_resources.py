"""Resources that the system refuses."""

import os
import sys

import pytest

import wheelkit
from tests.support import fakes
from tests.support.processes import run
from tests.support.targets import LINUX, LINUX_ARM

pytestmark = pytest.mark.on_host(LINUX, LINUX_ARM)


@pytest.mark.parametrize("command", ["repair", "check", "show"])
@pytest.mark.parametrize("limits", ["-v 900000 -s 1000000", "-n 7", "-v 64000"])
def test_a_limit_gives_a_result_or_one_message(tmp_path, command, limits):
    wheel = fakes.package(tmp_path, LINUX, fakes.cublas_caller(LINUX))
    limited = ["bash", "-c", f'ulimit {limits}; exec "$@"', "-", sys.executable, "-m", "wheelkit"]
    outcome = run([*limited, command, wheel], cwd=tmp_path)
    assert "Traceback" not in outcome.stderr
    assert outcome.status in (0, 1) if "-s" in limits else outcome.status in (0, 1, 2), outcome
    assert outcome.status != 2 or list(tmp_path.glob("wheelhouse/*")) == []


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_folder_that_is_a_file(wheels, tmp_path, dry_run):
    (tmp_path / "file").touch()
    with pytest.raises(wheelkit.WheelkitError, match="Cannot write"):
        wheelkit.repair(wheels.pure(), tmp_path / "file/out", dry_run=dry_run)


def test_a_dry_run_sees_that_a_folder_is_read_only(wheels, tmp_path, monkeypatch):
    # No mode stops root, who runs the tests in a container.
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path)
    with pytest.raises(wheelkit.WheelkitError, match="Permission denied"):
        wheelkit.repair(wheels.pure(), tmp_path / "out", dry_run=True)
