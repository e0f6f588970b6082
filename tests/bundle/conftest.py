import os

import pytest

pytest.register_assert_rewrite("tests.bundle.bench")

from tests.bundle.bench import Bench  # noqa: E402

_SEARCH_VARIABLES = ("LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CUDNN_PATH", "CONDA_PREFIX")


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("AUDITWHEEL_") or name in _SEARCH_VARIABLES:
            monkeypatch.delenv(name)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
