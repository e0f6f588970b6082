"""CuPy links cuFFT, NVRTC and cuTENSOR from separate modules."""

import pytest

from tests.real.requirements import requirement_sites
from tests.support.published import published_site, published_wheel
from tests.support.repairing import repair
from tests.support.targets import LINUX, WINDOWS

pytestmark = [pytest.mark.large, pytest.mark.only_on(LINUX, WINDOWS)]

# The attribute cupy.cuda.cufft would preload the library from Python.
IMPORT = "import importlib, probe; cufft = importlib.import_module('cupy.cuda.cufft')\n"


@pytest.fixture(scope="module")
def repaired(target, tmp_path_factory):
    return repair(published_wheel("cupy-cuda12x", target), tmp_path_factory.mktemp("cupy"))


@pytest.fixture(scope="module")
def forced(target, tmp_path_factory):
    options = {"lazy": ["cufft", "cutensormg"], "optional": "cutensor"}
    return repair(
        published_wheel("cupy-cuda12x", target), tmp_path_factory.mktemp("cupy"), **options
    )


@pytest.fixture(scope="module")
def requirements(target):
    return requirement_sites("cupy-cuda12x", target)


@pytest.mark.only_on(LINUX)
def test_nccl_is_not_reported_where_there_is_none(python, repaired, requirements):
    code = "import cupy.cuda.nccl as nccl; print(nccl.available)"
    for site in (repaired.stock_site, repaired.site):
        assert python.run(code, site, *requirements).lines == ["False"]


def test_on_request_cufft_imports_and_raises_on_use(python, repaired, forced, requirements):
    for site in (repaired.stock_site, repaired.site):
        assert "ImportError" in python.run(IMPORT, site, *requirements).stderr

    code = IMPORT + "try: cufft.getVersion()\nexcept cufft.CuFFTError as error: print(error)"
    outcome = python.run(code, forced.site, *requirements)
    assert outcome.lines == ["CUFFT_SETUP_FAILED"]
    assert "pip install nvidia-cufft-cu12" in outcome.stderr


def test_real_cufft_is_mapped_by_the_first_call(python, target, forced, requirements):
    nvidia = [published_site(f"nvidia-{name}-cu12", target) for name in ("cufft", "nvjitlink")]
    name = target.pick(elf="libcufft.so.11", pe="cufft64_11.dll")
    code = (
        IMPORT + f"print(probe.mapped({name!r}), cufft.getVersion(), len(probe.mapped({name!r})))"
    )
    assert python.run(code, forced.site, *requirements, *nvidia).lines == ["[] 11401 1"]


def test_on_request_cutensor_imports_despite_its_variables(python, forced, requirements):
    code = "import cupy_backends.cuda.libs._cutensor; print('imported')"
    assert "ImportError" in python.run(code, forced.stock_site, *requirements).stderr
    assert python.run(code, forced.site, *requirements).lines == ["imported"]
