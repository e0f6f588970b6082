"""onnxruntime's CUDA provider is a plugin, whose host must still fall back to the CPU."""

import pytest

from tests.real.onnx_model import INFER, ON_THE_CPU
from tests.real.requirements import requirement_sites
from tests.support.published import published_wheel
from tests.support.repairing import repair
from tests.support.targets import LINUX, WINDOWS

pytestmark = [pytest.mark.large, pytest.mark.only_on(LINUX, WINDOWS)]


@pytest.fixture(scope="module")
def repaired(target, tmp_path_factory):
    stock = published_wheel("onnxruntime-gpu", target)
    return repair(stock, tmp_path_factory.mktemp("onnxruntime"), lazy_plugins=True)


@pytest.mark.parametrize("outside_the_arena", ["0", "1"])
def test_cuda_provider_falls_back_to_the_cpu(python, target, repaired, outside_the_arena):
    code = f"""{INFER}
import probe
options = ort.SessionOptions()
options.add_session_config_entry(
    "session.use_device_allocator_for_initializers", "{outside_the_arena}"
)
infer(["CUDAExecutionProvider", "CPUExecutionProvider"], options)
print(len(probe.mapped("providers_cuda")))
"""
    requirements = requirement_sites("onnxruntime-gpu", target)
    # Only the repaired provider loads, so it is its own error handling that falls back.
    assert python.run(code, repaired.stock_site, *requirements).lines[-2:] == [ON_THE_CPU, "0"]
    assert python.run(code, repaired.site, *requirements).lines[-2:] == [ON_THE_CPU, "1"]
