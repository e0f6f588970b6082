"""Published wheels with libraries that are not CUDA's, for platforms that need not run here."""

import pytest

from tests.support.published import published_wheel
from tests.support.repairing import refusal, repair, shown_loads
from tests.support.targets import LINUX, MUSL, WINDOWS, WINDOWS_X86


@pytest.mark.large
@pytest.mark.parametrize(
    ("platform", "glob", "variable"),
    [(LINUX, "libmpi.so.*", "ompi_"), (WINDOWS, "*mpi.dll", "MPI_UNWEIGHTED")],
    ids=["linux", "windows"],
)
def test_mpi_is_refused_with_its_variables(tmp_path, platform, glob, variable):
    refused = refusal(published_wheel("mpi4py", platform), tmp_path, lazy=glob)
    assert any(variable in finding.message for finding in refused.findings("cannot-be-lazy"))


@pytest.mark.parametrize(
    ("platform", "loader"),
    [
        (MUSL, "libvulkan-cc262b29.so.1.3.269"),
        (WINDOWS_X86, "vulkan-1-4db6e8a0204db5db9a2c9e3e53e77840.dll"),
    ],
    ids=["musl", "windows-x86"],
)
def test_vulkan_loader_that_another_tool_bundled_becomes_lazy(tmp_path, platform, loader):
    stock = published_wheel("ncnn", platform)
    assert list(shown_loads(stock, loader).values()) == ["eager"]
    repaired = repair(stock, tmp_path, lazy=loader)
    assert list(shown_loads(repaired.wheel, loader).values()) == ["lazy"]
