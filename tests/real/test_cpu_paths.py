"""Published wheels that cannot be imported without CUDA, once they are repaired."""

import pytest

from tests.real.requirements import requirement_sites
from tests.support.published import published_wheel
from tests.support.repairing import repair
from tests.support.targets import LINUX, WINDOWS

ASTRA = """
    import astra, numpy as np
    v = astra.create_vol_geom(32, 32)
    p = astra.create_proj_geom("parallel", 1.0, 48, np.linspace(0, np.pi, 10, False))
    s = astra.create_sino(np.ones((32, 32)), astra.create_projector("strip", p, v))[1]
    print(abs(s[0].sum() - 1024) < 1, astra.use_cuda())
"""
QISKIT = """
    from qiskit_aer import AerSimulator
    from qiskit import QuantumCircuit
    bell = QuantumCircuit(2)
    bell.h(0)
    bell.cx(0, 1)
    bell.measure_all()
    print(*sorted(AerSimulator(device="CPU").run(bell, seed_simulator=1).result().get_counts()))
"""
TENSORRT = """
    import tensorrt_bindings as trt
    print(trt.volume(trt.Dims([2, 3, 4])))
"""
FAISS = """
    import os
    os.environ["_FAISS_WHEEL_DISABLE_CUDA_PRELOAD"] = "1"
    import faiss, numpy as np
    vectors = np.random.default_rng(0).random((50, 16), dtype="f4")
    index = faiss.IndexFlatL2(16)
    index.add(vectors)
    print((index.search(vectors, 1)[1][:, 0] == np.arange(50)).all(), faiss.get_num_gpus())
"""
CUMM = """
    import numpy as np
    from cumm import tensorview
    print(tensorview.from_numpy(np.arange(4, dtype="f4")).clone().numpy().sum())
"""


def _case(name, platform, code, stock_error, result, *marks):
    return pytest.param(
        name, code, stock_error, result, id=name, marks=[pytest.mark.only_on(platform), *marks]
    )


@pytest.mark.parametrize(
    ("name", "code", "stock_error", "result"),
    [
        _case("astra-toolbox", LINUX, ASTRA, "ImportError: libcu", "True False"),
        _case("qiskit-aer-gpu", LINUX, QISKIT, "ImportError: libcu", "00 11", pytest.mark.large),
        _case("tensorrt-cu12-bindings", LINUX, TENSORRT, "ImportError: libnv", "24"),
        _case("faiss-gpu-cu12", LINUX, FAISS, "ImportError: libcu", "True 0", pytest.mark.large),
        _case("cumm-cu126", WINDOWS, CUMM, "DLL load failed while importing core_cc", "6.0"),
    ],
)
def test_cpu_path_works_once_repaired(python, target, tmp_path, name, code, stock_error, result):
    requirements = requirement_sites(name, target)
    # cumm handles a failed import, so by default the import goes on failing.
    options = {"lazy": "gpu"} if name.startswith("cumm") else {}
    repaired = repair(published_wheel(name, target), tmp_path, **options)

    stock = python.run(code, repaired.stock_site, *requirements)
    assert stock.status != 0
    assert stock_error in stock.stderr, stock
    assert python.run(code, repaired.site, *requirements).lines[-1] == result

    again = repair(repaired.wheel, tmp_path / "again")
    assert again.wheel.read_bytes() == repaired.wheel.read_bytes()
