import struct

import pytest

from tests.formats.samples import TARGETS, format_of, importer, provider
from tests.support.targets import LINUX
from wheelkit.core.binary import SymbolId
from wheelkit.formats import elf, pe, toolkit

PE_TARGETS = [target for target in TARGETS if target.is_windows]


@pytest.mark.parametrize("platform", TARGETS, ids=str)
def test_exports_tell_functions_from_variables(platform):
    exports = toolkit(format_of(platform)).read_exports(provider(platform))
    assert (exports[SymbolId("twice")], exports[SymbolId("counter")]) == ("function", "data")


@pytest.mark.parametrize("platform", PE_TARGETS, ids=str)
def test_only_a_called_import_is_proven(platform):
    called = pe.called_imports(importer(platform), {"provider.dll"})
    assert called == {("provider.dll", SymbolId("twice"))}


def test_a_version_names_the_library_of_a_symbol():
    binary = elf.read(importer(LINUX))
    (needed,) = (need for need in binary.needed if need.name == "libprovider.so.1")
    assert [(symbol.id, symbol.kind) for symbol in needed.symbols] == [
        (SymbolId("twice", "V1"), "function")
    ]
    kinds = [symbol.kind for symbol in binary.unattributed if symbol.id.name == "counter"]
    assert kinds == ["data"]


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_elf_without_section_headers_reads_the_same(style, tmp_path):
    whole = importer(LINUX, ldflags=[f"-Wl,--hash-style={style}"])
    content = bytearray(whole.read_bytes())
    struct.pack_into("<Q", content, 0x28, 0)
    struct.pack_into("<HH", content, 0x3C, 0, 0)
    bare = tmp_path / "bare"
    bare.write_bytes(content)
    assert elf.read(bare) == elf.read(whole)
    assert elf.read_exports(bare) == elf.read_exports(whole) != {}
