"""The non-NVIDIA requirements that each published wheel needs in order to import."""

from pathlib import Path

from tests.support.published import published_site
from tests.support.targets import Target

_REQUIREMENTS = {
    "astra-toolbox": "numpy scipy",
    "cumm-cu126": "numpy pccm ccimport pybind11 lark portalocker ninja requests urllib3 idna "
    "certifi charset-normalizer",
    "cupy-cuda12x": "numpy cuda-pathfinder cuda-bindings cuda-core nvmath-python",
    "faiss-gpu-cu12": "numpy packaging",
    "onnxruntime-directml": "numpy",
    "onnxruntime-gpu": "numpy",
    "onnxruntime-webgpu": "numpy",
    "qiskit-aer-gpu": "numpy scipy qiskit rustworkx dill stevedore typing-extensions psutil "
    "python-dateutil",
    "tensorrt-cu12-bindings": "",
    "torch": "numpy filelock typing-extensions setuptools sympy mpmath networkx jinja2 markupsafe "
    "fsspec",
}


def requirement_sites(name: str, target: Target) -> list[Path]:
    return [published_site(each, target) for each in _REQUIREMENTS[name].split()]
