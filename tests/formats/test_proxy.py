"""Proxies by the rules that Wine and QEMU do not enforce."""

from io import BytesIO

import pefile
import pytest
from elftools.elf.elffile import ELFFile

from wheelkit.core.binary import SymbolId
from wheelkit.core.errors import BadBinaryError
from wheelkit.formats import elf, pe
from wheelkit.proxy.failure import Failure
from wheelkit.proxy.hook import load_hook
from wheelkit.proxy.spec import LazyFunction, ProxySpec, Search
from wheelkit.proxy.table import MAGIC, read_table

PE_ARCHES, ELF_ARCHES = ["x86_64", "aarch64", "i686"], ["x86_64", "aarch64"]
# More than one page of code and of slots.
NAMES = [SymbolId(f"acme_{number}") for number in range(1500)]


def spec(system, arch, symbols=NAMES, **fields):
    functions = tuple(LazyFunction(symbol, Failure(1)) for symbol in symbols)
    library = "acme.dll" if system == "windows" else "libacme.so.1"
    return ProxySpec(library, arch, load_hook(system, arch), functions, Search(), "pkg", **fields)


@pytest.mark.parametrize("arch", PE_ARCHES)
def test_pe_proxy_and_hook_follow_windows_rules(arch):
    wanted = spec("windows", arch, [SymbolId(ordinal=2), SymbolId(ordinal=101), *NAMES])
    proxy = pe.write_proxy(wanted)
    pe.verify_proxy(wanted, proxy)
    assert pefile.PE(data=proxy.content).verify_checksum()
    for content in (proxy.content, wanted.hook.path.read_bytes()):
        file = pefile.PE(data=content)
        header = file.OPTIONAL_HEADER
        assert file.get_warnings() == []
        assert header.IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE
        assert header.IMAGE_DLLCHARACTERISTICS_NX_COMPAT
        assert file.get_section_by_rva(header.AddressOfEntryPoint).IMAGE_SCN_MEM_EXECUTE
        for section in file.sections:
            assert not (section.IMAGE_SCN_MEM_WRITE and section.IMAGE_SCN_MEM_EXECUTE)
        names = [export.name for export in file.DIRECTORY_ENTRY_EXPORT.symbols if export.name]
        assert names == sorted(names)


@pytest.mark.parametrize("arch", PE_ARCHES)
def test_pe_hook_needs_only_kernel32_and_can_be_unwound(arch):
    file = pefile.PE(load_hook("windows", arch).path)
    assert [entry.dll for entry in file.DIRECTORY_ENTRY_IMPORT] == [b"kernel32.dll"]
    table = file.OPTIONAL_HEADER.DATA_DIRECTORY[3]
    for export in file.DIRECTORY_ENTRY_EXPORT.symbols if arch != "i686" else ():
        assert export.address.to_bytes(4, "little") in file.get_data(
            table.VirtualAddress, table.Size
        )


@pytest.mark.parametrize("system", ["glibc", "musl"])
@pytest.mark.parametrize("arch", ELF_ARCHES)
def test_elf_proxy_and_hook_are_hardened_and_ask_for_no_glibc_version(system, arch):
    versioned = [SymbolId("acme_0", "V1"), SymbolId("acme_0", "V2")]
    wanted = spec(system, arch, [*NAMES, *versioned], versions=("V1", "V2"))
    proxy = elf.write_proxy(wanted)
    elf.verify_proxy(wanted, proxy)
    assert len(set(proxy.symbols.values())) == len(wanted.functions)
    for content in (proxy.content, wanted.hook.path.read_bytes()):
        file = ELFFile(BytesIO(content))
        loads = list(file.iter_segments("PT_LOAD"))
        assert all(load["p_flags"] & 3 != 3 for load in loads)
        assert {load["p_align"] for load in loads} == {65536 if arch == "aarch64" else 4096}
        assert [stack["p_flags"] for stack in file.iter_segments("PT_GNU_STACK")] == [6]
        assert list(file.iter_segments("PT_GNU_PROPERTY"))
        assert file.get_section_by_name(".gnu.version_r") is None
        assert len(file.get_dwarf_info().EH_CFI_entries()) >= 2


@pytest.mark.parametrize(("toolkit", "system"), [(elf, "glibc"), (pe, "windows")])
def test_a_proxys_name_covers_its_content(toolkit, system):
    first = spec(system, "x86_64", NAMES[:2])
    other_value = (LazyFunction(NAMES[0], Failure(7)), first.functions[1])
    variants = [first, first._replace(importer="other"), first._replace(functions=other_value)]
    assert len({toolkit.write_proxy(variant).name for variant in variants}) == 3
    assert toolkit.write_proxy(first) == toolkit.write_proxy(first)


def test_a_table_of_format_1_stays_readable():
    header = MAGIC + bytes.fromhex("01000000 01000000 20000000 48000000")
    record = bytes.fromhex("e0ffffff 53000000 55000000 0000 0000") + bytes(24)
    contents = read_table(b"junk" + header + record + b"libacme.so\0f\0V1\0")
    assert (contents.library, contents.functions) == ("libacme.so", (SymbolId("f", "V1"),))
    with pytest.raises(BadBinaryError, match="format 2"):
        read_table(MAGIC + b"\2" + header[17:] + record)
