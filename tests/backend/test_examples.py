"""The example projects, built as their READMEs say."""

import shutil

import pytest

from tests.planning.bundle import peers
from tests.support.cache import FIXTURES
from tests.support.cli import wheelkit
from tests.support.nvcc import cuda_toolkit
from tests.support.targets import LINUX

pytestmark = pytest.mark.on_host(LINUX)


def built(name, tmp_path):
    tree = shutil.copytree(FIXTURES / "examples" / name, tmp_path / name)
    (report,) = wheelkit("build", "--run", "--format=json", cwd=tree).succeeded().json["wheels"]
    wheel = tree / report["output"]
    assert report["execution"]["outcome"] == "passed"
    assert peers.auditwheel_tag(wheel) in wheel.name
    return wheel, report


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("setuptools-libyaml", "libyaml-0"),
        pytest.param("meson-openmp", "libgomp", marks=pytest.mark.large),
    ],
)
def test_c_library_is_bundled(tmp_path, name, library):
    wheel, _ = built(name, tmp_path)
    assert peers.libraries_in(wheel) == {library}


@pytest.mark.large
def test_cuda_example_computes_without_cuda(tmp_path, monkeypatch):
    """NVIDIA's wheels lack the folder and the link by which CMake knows a toolkit."""
    toolkit = shutil.copytree(cuda_toolkit(), tmp_path / "cuda")
    (toolkit / "lib64").symlink_to("lib")
    (toolkit / "lib/libcudart.so").symlink_to("libcudart.so.13")
    monkeypatch.setenv("CUDACXX", str(toolkit / "bin/nvcc"))
    _, report = built("scikit-build-cuda", tmp_path)
    calls = {(call["symbol"], call["loaded"]) for call in report["execution"]["lazy_calls"]}
    assert ("cudaGetDeviceCount", False) in calls
