"""PyTorch's CUDA wheel, with and without its 3 GB of NVIDIA libraries."""

import os
import shutil
from pathlib import Path

import pytest
from packaging.metadata import Metadata

from tests.real.requirements import requirement_sites
from tests.support.published import published_site, published_wheel
from tests.support.repairing import repair
from tests.support.targets import LINUX

pytestmark = [pytest.mark.large, pytest.mark.only_on(LINUX)]

NVIDIA = (
    "cublas cuda-cupti cuda-nvrtc cuda-runtime cudnn-cu13 cufft cufile curand cusolver cusparse "
    "cusparselt-cu13 nccl-cu13 nvjitlink nvshmem-cu13 nvtx"
)
TRAIN = """
    import torch
    torch.manual_seed(0)
    x = torch.randn(256, 4)
    y = x @ torch.tensor([[1.0], [-2.0], [3.0], [0.5]])
    model = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for step in range(200):
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), y)
        loss.backward()
        optimiser.step()
    print(loss.item() < 0.05, torch.cuda.is_available())
"""


@pytest.fixture(scope="module")
def repaired(target, tmp_path_factory):
    options = {"lazy_plugins": True, "gpu_extra": "cuda"}
    return repair(published_wheel("torch", target), tmp_path_factory.mktemp("torch"), **options)


def test_trains_on_the_cpu_without_nvidias_wheels(python, target, repaired):
    requirements = requirement_sites("torch", target)
    stock = python.run("import torch", repaired.stock_site, *requirements)
    assert "libcu" in stock.stderr.splitlines()[-1]
    assert python.run(TRAIN, repaired.site, *requirements).lines == ["True False"]


def test_nvidias_wheels_are_required_only_by_the_extra(repaired):
    (path,) = repaired.site.glob("torch-*.dist-info/METADATA")
    requirements = Metadata.from_email(path.read_bytes(), validate=False).requires_dist

    def needed(extra):
        names = (
            r.name for r in requirements if not r.marker or r.marker.evaluate({"extra": extra})
        )
        return {name for name in names if name.startswith("nvidia-") or name == "cuda-toolkit"}

    assert needed("") == set()
    assert {"cuda-toolkit", "nvidia-cudnn-cu13", "nvidia-nccl-cu13"} <= needed("cuda")


def test_import_takes_at_most_60_percent_of_the_memory(python, target, tmp_path):
    # torch loads its libraries with RTLD_GLOBAL, so they wait only on request.
    repaired = repair(published_wheel("torch", target), tmp_path, lazy_plugins=True, lazy="gpu")
    nvidia = [published_site(f"nvidia-{name}", target) for name in NVIDIA.split()]
    requirements = requirement_sites("torch", target)

    def resident(name, site):
        # One site-packages, as pip would make it, since the stock wheel relies on its run path.
        merged = tmp_path / name
        for source in (site, *nvidia):
            shutil.copytree(source, merged, copy_function=_link_or_copy, dirs_exist_ok=True)
        code = (
            "import probe, torch; print(probe.resident_kilobytes(), len(probe.mapped('libcudart')))"
        )
        # The first run compiles bytecode, which takes memory of its own.
        python.run(code, merged, *requirements).succeeded()
        kilobytes, cudart_copies = map(
            int, python.run(code, merged, *requirements).lines[0].split()
        )
        assert cudart_copies == 1
        return kilobytes

    assert resident("lazy", repaired.site) <= 0.6 * resident("stock", repaired.stock_site)


def _link_or_copy(source, destination):
    Path(destination).unlink(missing_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)
