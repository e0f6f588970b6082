"""Microsoft's own builds: signed, with Control Flow Guard and MSVC's delay imports."""

import pefile
import pytest

from tests.real.onnx_model import INFER, ON_THE_CPU
from tests.real.requirements import requirement_sites
from tests.support import delay_loading
from tests.support.published import published_wheel
from tests.support.repairing import repair
from tests.support.targets import LINUX, WINDOWS
from tests.support.wheels import build_wheel, read_members

pytestmark = pytest.mark.only_on(WINDOWS)

MODULE = "onnxruntime/capi/onnxruntime_pybind11_state.pyd"
MOVED = "onnxruntime/gpu/DirectML.dll"


def _directml_slot(module):
    """The offset of the pointer through which the module calls DMLCreateDevice1."""
    image = pefile.PE(module, fast_load=True)
    image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT"]])
    (directml,) = (e for e in image.DIRECTORY_ENTRY_DELAY_IMPORT if e.dll == b"DirectML.dll")
    (function,) = (each for each in directml.imports if each.ordinal == 2)
    return function.address - image.OPTIONAL_HEADER.ImageBase


# On Windows, the DirectML.dll in System32 would answer before the decoy.
@pytest.mark.on_host(LINUX)
def test_delay_import_reaches_microsofts_directml_past_a_decoy(python, target, tmp_path):
    members = read_members(published_wheel("onnxruntime-directml", target))
    members[MOVED] = members.pop("onnxruntime/capi/DirectML.dll")
    files = {name: data for name, data in members.items() if ".dist-info/" not in name}
    repaired = repair(build_wheel(tmp_path, "cp312-cp312-win_amd64", files), tmp_path)
    assert MODULE in {each.file for each in repaired.findings("signature-removed")}

    # onnxruntime makes this call only once it has a Direct3D 12 device, so make it in its place.
    code = f"""{INFER}
import ctypes, probe
from ctypes import c_int, c_void_p
print(probe.mapped("DirectML.dll"), "DmlExecutionProvider" in ort.get_available_providers())
base = ctypes.CDLL(ort.capi.onnxruntime_pybind11_state.__file__)._handle
address = c_void_p.from_address(base + {_directml_slot(repaired.stock_site / MODULE)}).value
create_device = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_int, c_void_p, c_void_p)(address)
print(hex(create_device(None, 0, 0x1000, None, None) & 0xFFFFFFFF), *probe.mapped("DirectML.dll"))
infer(["CPUExecutionProvider"])
"""
    decoy = delay_loading.directml(target, 0xDEC0)
    requirements = requirement_sites("onnxruntime-directml", target)

    def lines(site):
        return python.run(code, site, *requirements, env={"PATH": decoy.parent}).lines

    assert lines(repaired.stock_site) == ["[] True", f"0xdec0 {python.path(decoy)}", ON_THE_CPU]
    invalid_argument, real = "0x80070057", python.path(repaired.site / MOVED)
    assert lines(repaired.site) == ["[] True", f"{invalid_argument} {real}", ON_THE_CPU]


@pytest.mark.large
@pytest.mark.parametrize("options", [{}, {"lazy": "dxgi"}], ids=["default", "lazy-dxgi"])
def test_webgpu_build_still_runs_a_model(python, target, tmp_path, options):
    repaired = repair(published_wheel("onnxruntime-webgpu", target), tmp_path, **options)
    assert repaired.loads("dxgi.dll")[MODULE] == ("lazy" if options else "eager")

    requirements = requirement_sites("onnxruntime-webgpu", target)
    outcome = python.run(INFER + "infer(['CPUExecutionProvider'])", repaired.site, *requirements)
    assert outcome.lines == [ON_THE_CPU]
