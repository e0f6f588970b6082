"""Run parts of NumPy's and Pillow's test suites with their bundled libraries made lazy.

    python -m scripts.scale.run_suites

Each test must end as it does with the stock wheel.
"""

import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import wheelkit
from tests.support.cache import cached_folder
from tests.support.interpreters import python_for
from tests.support.processes import run
from tests.support.published import published_wheel
from tests.support.targets import LINUX
from tests.support.wheels import pip, unpack

NUMPY_TESTS = ["--pyargs", "numpy.linalg", "numpy.polynomial", "numpy._core.tests.test_einsum"]
PILLOW_FORMATS = ["jpeg", "jpeg2k", "libtiff", "webp*", "avif", "png"]


def pytest_site():
    def install(folder):
        options = ["--python-version=3.12", "--only-binary=:all:", "--target", folder]
        run(pip("install", *options, "pytest", "pytest-timeout", "hypothesis")).succeeded()

    return cached_folder("sites/test-tools", install)


def pillow_source():
    def download(folder):
        version = published_wheel("pillow", LINUX).name.split("-")[1]
        options = ["--no-deps", "--no-binary=pillow", "--dest", folder]
        run(pip("download", *options, f"pillow=={version}")).succeeded()
        with tarfile.open(next(folder.iterdir())) as archive:
            archive.extractall(folder, filter="data")

    return next(cached_folder("sources/pillow", download).glob("*/Tests")).parent


def made_lazy(stock, folder):
    """The wheel with every bundled library lazy that may be, and those libraries."""
    (shown,) = wheelkit.show(stock).wheels
    bundled = {i.library for binary in shown.binaries for i in binary.imports if i.path}
    (trial,) = wheelkit.repair(stock, lazy=sorted(bundled), dry_run=True).wheels
    allowed = bundled - {f.chain[-1] for f in trial.findings if f.rule == "cannot-be-lazy"}
    (repaired,) = wheelkit.repair(stock, folder, lazy=sorted(allowed)).wheels
    print(f"{stock.name}: {len(allowed)} of {len(bundled)} bundled libraries lazy", flush=True)
    assert allowed
    return Path(repaired.output)


def outcomes(wheel, folder, arguments, cwd):
    site, results = unpack(wheel, folder / "site"), folder / "results.xml"
    arguments = [*arguments, "-q", "-m", "not slow", "-pno:cacheprovider", f"--junitxml={results}"]
    code = f"import pytest; pytest.main({arguments!r})"
    environment = {"PYTHONPATH": [site, pytest_site()]}
    python_for(LINUX).run(code, site, pytest_site(), cwd=cwd or site, env=environment).succeeded()
    return {
        (case.get("classname"), case.get("name")): next((each.tag for each in case), "passed")
        for case in ElementTree.parse(results).iter("testcase")
    }


def main():
    source = pillow_source()
    patterns = [
        *(f"test_file_{name}.py" for name in PILLOW_FORMATS),
        "test_imagecms.py",
        "test_imagefont*.py",
    ]
    pillow_tests = [
        str(path) for pattern in patterns for path in sorted(source.glob(f"Tests/{pattern}"))
    ]
    differences = 0
    for name, arguments, cwd in [("numpy", NUMPY_TESTS, None), ("pillow", pillow_tests, source)]:
        with tempfile.TemporaryDirectory() as scratch:
            stock, folder = published_wheel(name, LINUX), Path(scratch)
            before = outcomes(stock, folder / "stock", arguments, cwd)
            after = outcomes(made_lazy(stock, folder), folder / "lazy", arguments, cwd)
        assert "passed" in before.values()
        differing = sorted(before.items() ^ after.items())
        print(
            dict(Counter(before.values())), f"{len(differing)} differ", *differing[:20], flush=True
        )
        differences += len(differing)
    return bool(differences)


if __name__ == "__main__":
    sys.exit(main())
