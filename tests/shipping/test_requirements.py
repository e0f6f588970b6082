"""The requirements hold on each host, including those where a package has no wheel."""

import importlib.metadata
import sys

import pytest
import tomli
from packaging.requirements import Requirement
from packaging.version import Version

from tests.shipping.checkout import ROOT
from tests.support.processes import run

PROJECT = tomli.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ACCELERATORS = {"deflate", "zlib-ng"}


def _required(requirements: list[str], system: str, machine: str, python: str) -> set[str]:
    host = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    parsed = map(Requirement, requirements)
    return {each.name for each in parsed if not each.marker or each.marker.evaluate(host)}


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_wheels"),
    [
        ("linux", "x86_64", "3.10", True),
        ("linux", "aarch64", "3.12", True),
        ("darwin", "arm64", "3.12", True),
        ("win32", "AMD64", "3.12", True),
        ("win32", "ARM64", "3.11", True),
        ("win32", "ARM64", "3.10", False),
        ("win32", "x86", "3.12", False),
        ("win32", "ARM", "3.12", False),
        ("linux", "i686", "3.12", False),
        # What Python answers when it cannot tell.
        ("linux", "", "3.12", False),
    ],
)
def test_accelerators_are_required_only_where_they_have_wheels(system, machine, python, has_wheels):
    required = _required(PROJECT["dependencies"], system, machine, python)
    assert required & ACCELERATORS == (ACCELERATORS if has_wheels else set())


@pytest.mark.parametrize("peer", ["auditwheel", "delvewheel"])
def test_no_later_release_of_a_peer_is_taken_than_the_tests_have_met(peer):
    (requirement,) = (r for r in map(Requirement, PROJECT["dependencies"]) if r.name == peer)
    major, minor, patch = Version(importlib.metadata.version(peer)).release
    later = [f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}", f"{major + 1}.0"]
    assert list(requirement.specifier.filter(later)) == []


def test_the_suite_is_collected_with_the_packages_of_windows_on_arm():
    dev = PROJECT["optional-dependencies"]["dev"]
    absent = {Requirement(each).name for each in dev} - _required(dev, "win32", "ARM64", "3.12")
    assert "unicorn" in absent
    code = f"""if True:
        import sys, pytest
        from tests.support import targets
        sys.modules.update(dict.fromkeys({sorted(absent)}))
        targets.HOST, targets.PYTHON_TARGETS = targets.WINDOWS_ARM, (targets.WINDOWS_ARM,)
        sys.exit(pytest.main(["--collect-only", "-qq", "-p", "no:cacheprovider"]))
    """
    run([sys.executable, "-c", code], cwd=ROOT).succeeded()
