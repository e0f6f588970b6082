"""Published wheels fail the run as they are, and pass once repaired."""

import shutil
import textwrap

import pytest

from tests.execution.running import check_run, repaired
from tests.real import test_cpu_paths as snippets
from tests.support.published import published_wheel
from tests.support.targets import LINUX, WINDOWS

# Everything that each requires, directly or not, but NVIDIA's wheels.
REQUIREMENTS = {
    "astra-toolbox": "numpy scipy",
    "cumm-cu126": "numpy pccm ccimport pybind11 lark portalocker ninja requests urllib3 idna "
    "certifi charset-normalizer fire termcolor sympy mpmath",
    "faiss-gpu-cu12": "numpy packaging",
    "qiskit-aer-gpu": "numpy scipy qiskit rustworkx dill stevedore typing-extensions psutil "
    "python-dateutil tzdata",
    "tensorrt-cu12-bindings": "",
}
CHAINS = {
    "astra-toolbox": "astra/astra_c.cpython-312-x86_64-linux-gnu.so astra/libastra.so.0 "
    "libcudart.so.12",
    "cumm-cu126": "cumm/core_cc.cp312-win_amd64.pyd cudart64_12.dll",
    "faiss-gpu-cu12": "faiss/loader.py:40 nvidia-cuda-runtime-cu12",
    "qiskit-aer-gpu": "qiskit_aer/backends/controller_wrappers.cpython-312-x86_64-linux-gnu.so "
    "libcusolver.so.11",
    "tensorrt-cu12-bindings": "tensorrt_bindings/tensorrt.so libnvonnxparser.so.11",
}


def _index(folder, name, target):
    folder.mkdir()
    for requirement in REQUIREMENTS[name].split():
        wheel = published_wheel(requirement, target)
        shutil.copy(wheel, folder)
    return folder


def _case(name, platform, code, result, *marks):
    marks = [pytest.mark.only_on(platform), *marks]
    return pytest.param(name, textwrap.dedent(code), result, id=name, marks=marks)


@pytest.mark.parametrize(
    ("name", "code", "result"),
    [
        _case("tensorrt-cu12-bindings", LINUX, snippets.TENSORRT, "24"),
        _case("astra-toolbox", LINUX, snippets.ASTRA, "True False", pytest.mark.large),
        _case("qiskit-aer-gpu", LINUX, snippets.QISKIT, "00 11", pytest.mark.large),
        _case("faiss-gpu-cu12", LINUX, snippets.FAISS, "True 0", pytest.mark.large),
        _case("cumm-cu126", WINDOWS, snippets.CUMM, "6.0", pytest.mark.large),
    ],
)
def test_fails_as_published_and_passes_repaired(python, target, tmp_path, name, code, result):
    stock, index = published_wheel(name, target), _index(tmp_path / "index", name, target)

    failed = check_run(stock, python, index=index)
    # cumm handles a failed import, so by default the import goes on failing.
    wheel = repaired(stock, folder=tmp_path, lazy="gpu" if name.startswith("cumm") else ())
    passed = check_run(wheel, python, code, index=index)

    assert passed.lines[-1] == result
    assert (passed.status, passed.execution["gpu_libraries_mapped"]) == (0, [])
    assert failed.only("import-failed")["chain"] == CHAINS[name].split()


@pytest.mark.large
@pytest.mark.only_on(LINUX)
def test_faiss_is_forgiven_its_preload(python, target, tmp_path):
    name = "faiss-gpu-cu12"
    stock, index = published_wheel(name, target), _index(tmp_path / "index", name, target)
    unedited = repaired(stock, folder=tmp_path / "unedited", no_forgive_preloads=True)

    finding = check_run(unedited, python, index=index).only("import-failed")
    assert finding["file"] == "faiss/loader.py"
    assert check_run(repaired(stock, folder=tmp_path), python, index=index).status == 0


@pytest.mark.large
@pytest.mark.only_on(WINDOWS)
def test_astra_for_windows_is_forgiven_nvidias_folders(python, target, tmp_path):
    name = "astra-toolbox"
    stock, index = published_wheel(name, target), _index(tmp_path / "index", name, target)

    finding = check_run(stock, python, index=index).only("import-failed")
    assert finding["chain"] == ["astra/__init__.py:31", "nvidia/cuda_runtime/bin"]
    assert check_run(repaired(stock, folder=tmp_path), python, index=index).status == 0
