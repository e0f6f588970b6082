"""What a build needs, where no link shows it."""

import pytest

import wheelkit
from tests.support import merging
from tests.support.compilers import library
from tests.support.gpu_code import cuda_library
from tests.support.interpreters import python_for
from tests.support.targets import LINUX
from tests.support.wheels import build_wheel, unpack
from wheelkit.formats.kernels import read_containers
from wheelkit.formats.kernels.cuda_code import toolkit_major
from wheelkit.requirements.cuda_major import CudaEvidence

pytestmark = pytest.mark.on_host(LINUX)


def plain_build(folder, label, files=None, name="pkg", requires=()):
    """A build that links no GPU library."""
    members = {
        "pkg/__init__.py": f"LABEL = {label!r}",
        "pkg/ext.abi3.so": merging.module(LINUX, "cpu"),
        **(files or {}),
    }
    metadata = [f"Requires-Dist: {each}" for each in requires]
    return build_wheel(folder / label, LINUX, members, name=name, metadata=metadata)


def chosen(site, driver_version):
    driver = merging.driver(LINUX, driver_version)
    return merging.run_on(python_for(LINUX), site, "import pkg; print(pkg.LABEL)", driver).lines[0]


@pytest.mark.parametrize(
    ("label", "options"),
    [
        ("cu13", {}),
        ("gpu", {"name": "pkg_cu13"}),
        ("gpu", {"requires": ["cuda-toolkit[cufile]==13.*"]}),
    ],
)
def test_a_label_a_name_or_a_requirement_shows_the_major(tmp_path, label, options):
    wheels = {label: plain_build(tmp_path, label, **options), "cpu": plain_build(tmp_path, "cpu")}

    site = merging.merge(tmp_path, wheels).site

    assert (chosen(site, 13000), chosen(site, 12040)) == (label, "cpu")


def test_what_every_build_states_makes_none_a_gpu_build(tmp_path):
    options = {"name": "pkg_cu13", "requires": ["nvidia-nccl-cu13"]}
    wheels = {label: plain_build(tmp_path, label, **options) for label in ("cu13", "cpu")}

    report = merging.attempt(tmp_path, wheels)

    needs = [action.subject for action in report.actions if action.kind == "build"]
    assert needs == ["cu13 needs CUDA 13", "cpu needs no GPU"]


def test_gpu_code_shows_the_major(tmp_path):
    kernels = {"pkg/libk.so": cuda_library("sm_75")}
    wheels = {"gpu": plain_build(tmp_path, "gpu", kernels), "cpu": plain_build(tmp_path, "cpu")}

    result = merging.merge(tmp_path, wheels)

    assert (chosen(result.site, 13000), chosen(result.site, 11080)) == ("gpu", "cpu")
    assert result.findings("doubtful-merge") == []


@pytest.mark.parametrize("code", ["sm_75", "compute_90"])
def test_the_toolkit_is_read_from_machine_code_and_from_ptx(code):
    file = cuda_library(code)

    assert toolkit_major(file, read_containers(file, "elf")) == 13


def test_a_gpu_build_of_unknown_major_gets_a_warning(tmp_path):
    driver = merging.driver(LINUX, 13000)
    source = "IMPORT int cuInit(unsigned); EXPORT int f(void) { return cuInit(0); }"
    user = {"pkg/libuser.so": library(LINUX, "libuser.so", source, links=[driver])}
    wheels = {"gpu": plain_build(tmp_path, "gpu", user), "cpu": plain_build(tmp_path, "cpu")}

    findings = merging.attempt(tmp_path, wheels).findings

    (doubt,) = [finding for finding in findings if finding.rule == "doubtful-merge"]
    assert "driver is too old" in doubt.message


def test_links_decide_and_gpu_code_sets_a_lower_limit():
    assert CudaEvidence(linked=12, named=13).major == 12
    assert CudaEvidence(compiled=12, named=13).major == 13
    assert CudaEvidence(compiled=13, required=12).major == 13
    assert CudaEvidence().major is None


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        (["helper_cu12"], "cu12"),
        (["helper"], "cpu"),
        (["helper", "helper_cu12"], "cpu"),
        ([], "cpu"),
    ],
)
def test_a_cpu_build_gives_way_if_only_a_gpu_builds_extra_is_installed(
    tmp_path, installed, expected
):
    wheels = {
        "cu12": plain_build(tmp_path, "cu12", requires=["helper-cu12"]),
        "cpu": plain_build(tmp_path, "cpu", requires=["helper", "other; os_name == 'nt'"]),
    }
    site = merging.merge(tmp_path, wheels).site
    for name in installed:
        unpack(build_wheel(tmp_path / name, LINUX, {f"{name}.py": ""}, name=name), site)

    without_driver = merging.run_on(python_for(LINUX), site, "import pkg; print(pkg.LABEL)")
    findings = wheelkit.doctor(site).wheels[0].findings

    assert without_driver.succeeded().lines == [expected]
    assert any(f"will use its build {expected}," in finding.message for finding in findings)


@pytest.mark.parametrize(("split", "warnings"), [(False, 1), (True, 0)])
def test_a_gpu_build_with_nothing_to_look_for_gets_a_warning(tmp_path, split, warnings):
    source = "EXPORT int clGetPlatformIDs(void) { return 0; }"
    opencl = library(LINUX, "libOpenCL.so.1", source)
    source = "IMPORT int clGetPlatformIDs(void); EXPORT int f(void) { return clGetPlatformIDs(); }"
    user = library(LINUX, "libuser.so", source, links=[opencl], ldflags=["-Wl,-rpath,$ORIGIN"])
    files = {"pkg/libuser.so": user, "pkg/libOpenCL.so.1": opencl}
    wheels = {"cl": plain_build(tmp_path, "cl", files), "cpu": plain_build(tmp_path, "cpu")}

    report = merging.attempt(tmp_path, wheels, split=split)

    assert report.exit_code == 0
    assert sum("even on a machine without" in each.message for each in report.findings) == warnings
