"""CuPy links cuFFT, NVRTC and cuTENSOR from separate modules."""

import pytest

from tests.real.requirements import requirement_sites
from tests.support.cli import repair
from tests.support.published import published_site, published_wheel
from tests.support.targets import LINUX, WINDOWS

pytestmark = [pytest.mark.large, pytest.mark.only_on(LINUX, WINDOWS)]

# The attribute cupy.cuda.cufft would preload the library from Python.
IMPORT = "import importlib, probe; cufft = importlib.import_module('cupy.cuda.cufft')\n"


@pytest.fixture(scope="module")
def repaired(target, tmp_path_factory):
    return repair(published_wheel("cupy-cuda12x", target), tmp_path_factory.mktemp("cupy"))


@pytest.fixture(scope="module")
def requirements(target):
    return requirement_sites("cupy-cuda12x", target)


def test_cufft_imports_and_raises_on_use_without_the_library(python, repaired, requirements):
    stock = python.run(IMPORT, repaired.stock_site, *requirements)
    assert "ImportError" in stock.stderr
    assert "cufft" in stock.stderr.splitlines()[-1]

    code = IMPORT + "try: cufft.getVersion()\nexcept cufft.CuFFTError as error: print(error)"
    outcome = python.run(code, repaired.site, *requirements)
    assert outcome.lines == ["CUFFT_SETUP_FAILED"]
    assert "pip install nvidia-cufft-cu12" in outcome.stderr


def test_real_cufft_is_mapped_by_the_first_call(python, target, repaired, requirements):
    nvidia = [published_site(f"nvidia-{name}-cu12", target) for name in ("cufft", "nvjitlink")]
    name = target.pick(elf="libcufft.so.11", pe="cufft64_11.dll")
    code = (
        IMPORT + f"print(probe.mapped({name!r}), cufft.getVersion(), len(probe.mapped({name!r})))"
    )
    assert python.run(code, repaired.site, *requirements, *nvidia).lines == ["[] 11401 1"]


def test_cutensor_is_optional_where_a_variable_can_be(python, target, repaired, requirements):
    findings = repaired.report.findings("stays-eager")
    if target == LINUX:
        code = "import cupy_backends.cuda.libs._cutensor; print('imported')"
        assert "libcutensor" in python.run(code, repaired.stock_site, *requirements).stderr
        assert python.run(code, repaired.site, *requirements).lines == ["imported"]
        assert findings == []
        return
    assert {finding["file"].rpartition("/")[2].split(".")[0] for finding in findings} == {
        "_cutensor"
    }
    assert {finding["severity"] for finding in findings} == {"warning"}
    assert any("CUTENSOR_COMPUTE_DESC_32F" in finding["message"] for finding in findings)
    assert list(repaired.report.loads("cuTENSOR.dll").values()) == ["eager"]
