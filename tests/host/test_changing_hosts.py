"""A library that changes while it is being bundled."""

import hashlib
import importlib
import json
import os

import pytest

import wheelkit
from tests.support.summing_libraries import ext, lib, package
from tests.support.wheels import build_wheel, read_members


def overwrite(file):
    """As `cp -p` of a build with a clamped time would."""
    before = file.stat()
    replacement = file.with_name("replacement")
    replacement.write_bytes(file.read_bytes()[:-4] + b"new!")
    os.utime(replacement, ns=(before.st_atime_ns, before.st_mtime_ns))
    replacement.replace(file)


CHANGES = pytest.mark.parametrize(
    "change",
    [overwrite, os.remove, lambda file: os.truncate(file, 100)],
    ids=["overwritten", "removed", "truncated"],
)


@pytest.fixture
def repair_with(target, build_machine, tmp_path, monkeypatch):
    """Repairs two wheels, calling `change` on the first one's library before the named step."""
    library = lib(target, "a", 7)
    file = build_machine.host(library) / library.name
    wheels = [package(tmp_path, target, ext(target, library))]
    wheels.append(build_wheel(tmp_path, "py3-none-any", {"z/__init__.py": ""}, name="z"))

    def repair(change, owner, step):
        original = getattr(owner, step)

        def changed_first(*arguments, **keywords):
            monkeypatch.setattr(owner, step, original)
            change(file)
            return original(*arguments, **keywords)

        monkeypatch.setattr(owner, step, changed_first)
        first, second = wheelkit.repair(wheels, tmp_path / "out", add_path=file.parent).wheels
        assert second.output
        return library, first

    return repair


@CHANGES
def test_a_change_between_finding_and_copying_is_refused(repair_with, change):
    copies = importlib.import_module("wheelkit.planning.bundle.copies").Copies

    library, report = repair_with(change, copies, "add")

    assert (report.exit_code, report.output) == (1, None)
    assert report.error.message.startswith("Cannot bundle ")
    assert library.name in report.error.message


@CHANGES
def test_a_later_change_reaches_neither_the_wheel_nor_its_sbom(repair_with, change):
    plan = importlib.import_module("wheelkit.planning.plan")

    library, report = repair_with(change, plan, "name_bundled")

    members = read_members(report.output)
    assert not any(b"new!" in content for content in members.values())
    (component,) = json.loads(members["pkg-1.0.dist-info/sboms/wheelkit.cdx.json"])["components"]
    assert component["hashes"][0]["content"] == hashlib.sha256(library.read_bytes()).hexdigest()
