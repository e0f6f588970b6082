"""A needed module is meant to fail where its library is absent, and only there."""

from pathlib import Path

import pytest

import wheelkit
from tests.execution.running import check_run, repaired
from tests.support import fakes
from tests.support.summing_libraries import ext, lib
from tests.support.targets import LINUX
from wheelkit.execution.child.gates import refused_proxy

SURVIVES = "try:\n    from . import ext\nexcept ImportError:\n    pass\n"
# The first release's gate asked the hook about each proxy, and then loaded the module itself.
FIRST_GATE = """
_PROXIES = ["../pkg.libs/proxy.so"]
def _import():
    for proxy in _PROXIES:
        if is_missing:
            raise ImportError("from the gate")
    finder = None
    raise ImportError("from the loader")
_import()
"""


def needing_cublas(wheels, target, init: str, **options) -> Path:
    stock = wheels.package(target, fakes.cublas_caller(target), init=init, **options)
    return repaired(stock, wheels.folder(), needed=fakes.file_name(target, "cublas"))


def test_a_gate_that_fails_the_package_names_the_library(wheels, target, python):
    checked = check_run(needing_cublas(wheels, target, "from . import ext"), python)

    finding = checked.only("import-failed")
    assert finding["chain"] == [fakes.module_path(target), fakes.file_name(target, "cublas")]
    assert "--lazy" in finding["fix"]


def test_a_gate_that_the_package_survives_is_no_fault(wheels, target, python):
    checked = check_run(needing_cublas(wheels, target, SURVIVES), python)

    assert checked.execution["modules"] == [{"name": "pkg.ext", "outcome": "raised"}]
    assert checked.findings == []


@pytest.mark.only_on(LINUX)
def test_a_library_that_lacks_a_function_is_a_fault(wheels, target, python, tmp_path):
    linked = lib(target, "dep", 1)
    stock = wheels.package(target, ext(target, linked), init=SURVIVES)
    options = {"exclude": linked.name, "needed": linked.name, "add_path": linked.parent}
    assert wheelkit.repair(stock, tmp_path / "out", **options).ok
    (wheel,) = (tmp_path / "out").iterdir()
    (tmp_path / linked.name).write_bytes(lib(target, "other", 1).read_bytes())

    checked = check_run(wheel, python, env={"LD_LIBRARY_PATH": tmp_path})

    assert "undefined symbol" in checked.only("import-failed")["message"]


@pytest.mark.parametrize(("is_missing", "proxy"), [(True, "../pkg.libs/proxy.so"), (False, None)])
def test_the_first_releases_gate_is_told_from_the_loader(is_missing, proxy):
    with pytest.raises(ImportError) as caught:
        exec(FIRST_GATE, {"is_missing": is_missing})

    assert refused_proxy(caught.value) == proxy
