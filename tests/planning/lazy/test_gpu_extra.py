"""--gpu-extra moves the requirements that only supply lazy libraries into an extra."""

import pytest
from packaging.metadata import Metadata

from tests.support import fakes
from tests.support.compilers import extension
from tests.support.processes import run
from tests.support.repairing import repair
from tests.support.targets import HOST
from tests.support.wheels import build_wheel, pip, read_members

pytestmark = pytest.mark.only_on(HOST)

REQUIREMENTS = [
    "Requires-Dist: plain>=1",
    'Requires-Dist: nvidia-cublas-cu12>=1; python_version >= "3.10" or os_name == "java"',
    'Requires-Dist: nvidia-cuda-runtime-cu12; python_version < "3"',
    "Requires-Dist: nvidia-cufft-cu12",
    'Requires-Dist: tooling; extra == "dev"',
    "Provides-Extra: dev",
]


@pytest.fixture(scope="module")
def stock(target, folder):
    """cuBLAS and cudart become lazy. cuFFT cannot, so its wheel is still needed."""
    cudart = fakes.fake(target, "cudart", "EXPORT int cudaDeviceReset(void) { return 0; }")
    cufft = fakes.fake(target, "cufft", "EXPORT int plan_count;")
    source = """
        IMPORT int plan_count, cudaDeviceReset(void);
        EXPORT int f(void) { return plan_count + cudaDeviceReset(); }
    """
    other = extension(target, source, name="other", links=[cudart, cufft])
    return fakes.package(folder, target, fakes.cublas_caller(target), other, metadata=REQUIREMENTS)


@pytest.fixture(scope="module")
def moved(stock, folder):
    return repair(stock, folder, gpu_extra="cuda")


def _metadata(wheel):
    return read_members(wheel)["pkg-1.0.dist-info/METADATA"]


def test_pip_brings_nvidias_wheels_only_with_the_extra(moved, tmp_path):
    names = (
        "plain",
        "tooling",
        "nvidia_cublas_cu12",
        "nvidia_cufft_cu12",
        "nvidia_cuda_runtime_cu12",
    )
    for name in names:
        build_wheel(tmp_path, "py3-none-any", {}, name=name)

    def installed(requirement):
        options = ["--isolated", "--no-index", "--find-links", tmp_path, "--ignore-installed"]
        outcome = run(pip("install", *options, "--dry-run", "--quiet", "--report=-", requirement))
        return {each["metadata"]["name"] for each in outcome.succeeded().json["install"]}

    small = {"pkg", "plain", "nvidia_cufft_cu12"}
    assert installed(moved.stock) == {*small, "nvidia_cublas_cu12"}
    assert installed(moved.wheel) == small
    assert installed(f"{moved.wheel}[cuda]") == {*small, "nvidia_cublas_cu12"}


def test_versions_markers_and_other_extras_survive(moved):
    metadata = Metadata.from_email(_metadata(moved.wheel))
    assert sorted(metadata.provides_extra) == ["cuda", "dev"]
    requirements = {each.name: each for each in metadata.requires_dist}
    assert str(requirements["tooling"]) == 'tooling; extra == "dev"'
    cublas = requirements["nvidia-cublas-cu12"]
    assert str(cublas.specifier) == ">=1"
    assert not cublas.marker.evaluate({"extra": "cuda", "python_version": "3.9"})
    assert cublas.marker.evaluate({"extra": "cuda", "python_version": "3.9", "os_name": "java"})
    assert not cublas.marker.evaluate({"extra": "", "os_name": "java"})


def test_repairing_the_output_changes_nothing(moved, tmp_path):
    again = repair(moved.wheel, tmp_path, gpu_extra="cuda")
    assert again.wheel.read_bytes() == moved.wheel.read_bytes()


def test_without_the_option_a_note_lists_what_could_move(stock, tmp_path):
    repaired = repair(stock, tmp_path)
    (note,) = repaired.findings("gpu-requirements")
    assert note.severity == "note"
    assert "nvidia-cublas-cu12" in note.message
    assert "nvidia-cufft-cu12" not in note.message
    assert _metadata(repaired.wheel) == _metadata(stock)


def test_the_message_for_a_missing_library_names_the_extra(python, target, tmp_path):
    metadata = ["Requires-Dist: nvidia-cublas-cu12==12.4.5.8"]
    stock = fakes.package(tmp_path, target, fakes.cublas_caller(target), metadata=metadata)
    site = repair(stock, tmp_path, gpu_extra="cuda").site
    assert 'pip install "pkg[cuda]"' in python.run(fakes.RUN, site).stderr
