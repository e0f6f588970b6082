"""The configs, reports and wheels that users stored with a release still open."""

import json
from pathlib import Path

import jsonschema
import pytest

from tests.released.scenario import RELEASES, TARGETS, reports, schema
from tests.support import cli, fakes
from tests.support.repairing import repair
from tests.support.wheels import unpack


@pytest.fixture(scope="module", params=sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def release(request) -> Path:
    return request.param


@pytest.fixture(scope="module")
def today(release, tmp_path_factory):
    return reports(release, tmp_path_factory.mktemp("today"))


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text("utf-8"))


def wheel_in(folder, target):
    (wheel,) = folder.glob(f"*{target.wheel_platform}.whl")
    return wheel


def assert_holds(new, old, where="report"):
    """Fields may be added, and text for people reworded."""
    if isinstance(old, dict):
        for key in old.keys() - {"message", "fix"}:
            assert_holds(new[key], old[key], f"{where}.{key}")
    elif where.endswith(".actions"):
        done = {(each["kind"], each["subject"]) for each in new}
        assert [each for each in old if (each["kind"], each["subject"]) not in done] == [], where
    elif isinstance(old, list):
        assert len(new) == len(old), where
        if where.endswith(".findings"):
            new, old = (sorted(each, key=lambda f: (f["rule"], f["chain"])) for each in (new, old))
        for number, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}[{number}]")
    else:
        assert new == old, where


def test_the_config_gives_the_same_reports(release, today):
    for name, report in today.items():
        assert_holds(report, stored(release, name), name)
        jsonschema.validate(report, stored(release, "schema"))
        jsonschema.validate(stored(release, name), schema())


@pytest.mark.parametrize("platform", TARGETS, ids=str)
def test_its_repaired_wheel_is_read_whole(release, tmp_path, platform):
    wheel = wheel_in(release / "repaired", platform)
    (shown,) = (w for w in stored(release, "show")["wheels"] if w["path"].endswith(wheel.name))
    (now,) = cli.wheelkit("show", wheel, "--format", "json").succeeded().json["wheels"]
    assert_holds(now["binaries"], shown["binaries"])
    # Without the config, only the manifest and the proxies say what is meant.
    assert cli.wheelkit("check", wheel, "--strict", "--private-index").status == 0
    assert repair(wheel, tmp_path).wheel.read_bytes() == wheel.read_bytes()


@pytest.mark.only_on(*TARGETS)
@pytest.mark.parametrize("order", ["pkg, new", "new, pkg"])
def test_its_repaired_wheel_runs_beside_a_new_one(release, python, target, tmp_path, order):
    old = unpack(wheel_in(release / "repaired", target), tmp_path / "old")
    stock = fakes.package(tmp_path, target, fakes.cublas_caller(target), name="new")
    new = repair(stock, tmp_path).site
    code = f"import {order}; print(pkg.c.run(), new.c.run(), pkg.c.bundled(), pkg.c.optional())"
    assert python.run(code, old, new).lines == ["-1 -1 5 7"]
    cublas = fakes.cublas(target, announce=True)
    outcome = python.run(code, old, new, env=fakes.found_in(cublas))
    assert outcome.lines == ["cublas loaded", "100 100 5 7"]
