"""DLLs that have data after their last section."""

import struct

import pefile
import pytest

from tests.support import fakes
from tests.support.acceptance import llvm_tool
from tests.support.compilers import extension, library
from tests.support.processes import run
from tests.support.repairing import repair
from tests.support.targets import WINDOWS
from tests.support.wheels import read_members

pytestmark = pytest.mark.only_on(WINDOWS)

PAYLOAD = b"an installer's payload, not padded to any boundary"
SIGNATURE = b"not a real signature...."
_CERTIFICATES = pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_SECURITY"]


def _signed(dll: bytes) -> bytes:
    certificate = struct.pack("<IHH", 8 + len(SIGNATURE), 0x200, 2) + SIGNATURE
    image = pefile.PE(data=dll + certificate)
    entry = image.OPTIONAL_HEADER.DATA_DIRECTORY[_CERTIFICATES]
    entry.VirtualAddress, entry.Size = len(dll), len(certificate)
    image.OPTIONAL_HEADER.CheckSum = image.generate_checksum()
    return bytes(image.write())


@pytest.fixture(scope="module")
def repaired(target, folder):
    def caller(name, **options):
        return fakes.cublas_caller(target, name=name, **options).read_bytes()

    bystander = library(target, "bystander.dll", "EXPORT int unused(void) { return 1; }")
    files = {
        "pkg/mingw.pyd": caller("mingw", compiler="x86_64-w64-mingw32-gcc"),
        "pkg/signed.pyd": _signed(caller("signed")),
        "pkg/payload.pyd": caller("payload") + PAYLOAD,
        "pkg/bystander.dll": _signed(bystander.read_bytes() + PAYLOAD[:48]),
    }
    return repair(fakes.package(folder, target, extension(target), files=files), folder)


@pytest.mark.parametrize("module", ["mingw", "signed", "payload"])
def test_module_loads_lazily(python, target, repaired, module):
    code = f"""
        import ctypes, pkg.{module} as module
        print("imported")
        print(ctypes.PyDLL(module.__file__).run())
    """
    assert "ImportError" in python.run(code, repaired.stock_site).stderr

    env = fakes.found_in(fakes.cublas(target, announce=True))
    assert python.run(code, repaired.site, env=env).lines == ["imported", "cublas loaded", "100"]


def test_coff_symbols_are_still_found(repaired):
    def symbols(site):
        return run([llvm_tool("llvm-readobj"), "--symbols", "mingw.pyd"], cwd=site / "pkg").lines

    assert "    Name: PyInit_mingw" in symbols(repaired.stock_site)
    assert symbols(repaired.site) == symbols(repaired.stock_site)


def test_void_signature_is_removed_and_reported(repaired):
    (finding,) = repaired.findings("signature-removed")
    assert (finding.severity, finding.file) == ("warning", "pkg/signed.pyd")

    data = read_members(repaired.wheel)["pkg/signed.pyd"]
    image = pefile.PE(data=data)
    entry = image.OPTIONAL_HEADER.DATA_DIRECTORY[_CERTIFICATES]
    assert (entry.VirtualAddress, entry.Size) == (0, 0)
    assert SIGNATURE not in data
    assert image.verify_checksum()


def test_unknown_payload_stays_at_the_end(repaired):
    assert read_members(repaired.wheel)["pkg/payload.pyd"].endswith(PAYLOAD)


def test_dll_that_needs_no_edit_is_untouched(repaired):
    name = "pkg/bystander.dll"
    assert read_members(repaired.wheel)[name] == read_members(repaired.stock)[name]
