import pytest

from tests.lazy import fakes
from tests.support.cli import Repaired, repair
from tests.support.targets import HOST, WINDOWS_ARM

# Unicorn has no wheel for this host, which runs ARM64 modules itself.
collect_ignore = ["test_other_architectures.py"] if HOST == WINDOWS_ARM else []


@pytest.fixture(scope="module")
def folder(tmp_path_factory, target):
    """A scratch folder for the fixtures that a file's tests share."""
    return tmp_path_factory.mktemp(target.name)


@pytest.fixture(scope="session")
def _cublas_packages():
    return {}


@pytest.fixture
def cublas_package(_cublas_packages, tmp_path_factory, target) -> Repaired:
    """A package that calls cuBLAS, repaired with no options. It is shared: do not change it."""
    if target not in _cublas_packages:
        folder = tmp_path_factory.mktemp("cublas")
        stock = fakes.package(folder, target, fakes.cublas_caller(target))
        _cublas_packages[target] = repair(stock, folder)
    return _cublas_packages[target]
