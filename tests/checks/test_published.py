"""Published wheels, as they are and once repaired."""

import pytest

import wheelkit
from tests.support.checking import findings
from tests.support.published import published_wheel

NUMPY = ("linux", "linux-arm", "musl", "musl-arm", "windows", "windows-arm", "windows-x86")
large = pytest.mark.large


def errors(wheel):
    return [finding for finding in findings(wheel) if finding.severity == "error"]


@pytest.mark.parametrize("platform", NUMPY)
def test_numpy_has_no_error(wheels, platform):
    (report,) = wheelkit.check(published_wheel("numpy", platform)).wheels

    assert len(report.binaries) > 15
    assert report.exit_code == 0, report.findings


def test_ncnn_for_arm64_has_an_x64_suffix(wheels):
    (found,) = errors(published_wheel("ncnn", "windows-arm"))

    assert (found.rule, found.file) == ("module-suffix", "ncnn/ncnn.cp312-win_amd64.pyd")


@pytest.mark.parametrize(
    ("name", "platform", "library", "severity"),
    [
        ("astra-toolbox", "linux", "libcufft.so.11", "warning"),
        ("qiskit-aer-gpu", "linux", "libcustatevec.so.1", "warning"),
        ("tensorrt-cu12-bindings", "linux", "libnvinfer.so.11", "error"),
        ("cumm-cu126", "windows", "cudart64_12.dll", "error"),
        pytest.param("faiss-gpu-cu12", "linux", "libcublas.so.12", "warning", marks=large),
        pytest.param("cupy-cuda12x", "linux", "libcufft.so.11", "error", marks=large),
        pytest.param("cupy-cuda12x", "windows", "cufft64_11.dll", "error", marks=large),
        pytest.param("torch", "linux", "libcublas.so.13", "warning", marks=large),
    ],
)
def test_repair_mends_a_gpu_wheel_and_adds_no_error(wheels, name, platform, library, severity):
    def eager(found):
        imports = (f for f in found if f.rule == "eager-gpu-import" and f.chain[-1] == library)
        return {finding.severity for finding in imports} - {"note"}

    stock = published_wheel(name, platform)
    assert eager(findings(stock)) == {severity}

    found = findings(wheels.repaired(stock))

    assert eager(found) == set()
    assert [finding for finding in found if finding.severity == "error"] == []


@pytest.mark.parametrize(
    ("name", "platform", "options"),
    [
        ("ncnn", "musl", {}),
        ("ncnn", "windows-x86", {}),
        ("onnxruntime-directml", "windows", {}),
        pytest.param("onnxruntime-gpu", "linux", {"lazy_plugins": True}, marks=large),
        pytest.param("onnxruntime-gpu", "windows", {"lazy_plugins": True}, marks=large),
    ],
)
def test_a_sound_wheel_stays_sound(wheels, name, platform, options):
    stock = published_wheel(name, platform)

    assert errors(stock) == errors(wheels.repaired(stock, **options)) == []
