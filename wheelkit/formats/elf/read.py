"""ELF to the shared model."""

import re
from collections import defaultdict
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wheelkit.core.binary import ImportedSymbol, NeededLibrary, SymbolId, SymbolKind
from wheelkit.core.fileview import MOST_IMPORTS, open_view, require_at_most
from wheelkit.formats.elf import layout as elf
from wheelkit.formats.elf.image import Image, Symbol
from wheelkit.formats.elf.isa import arm_version, isa_level
from wheelkit.formats.elf.records import ElfBinary

# By machine, word size and byte order.
_ARCHITECTURES = {
    (3, 32, "<"): "i686",
    (21, 64, ">"): "ppc64",
    (21, 64, "<"): "ppc64le",
    (22, 64, ">"): "s390x",
    (elf.EM_ARM, 32, "<"): "armv7l",
    (elf.EM_X86_64, 64, "<"): "x86_64",
    (elf.EM_AARCH64, 64, "<"): "aarch64",
    (243, 64, "<"): "riscv64",
    (258, 64, "<"): "loongarch64",
}
_GPU_MACHINES = {190, 205, 224}  # CUDA, Intel graphics, AMDGPU
_EF_ARM_ABI_FLOAT_SOFT = 0x200
_MODULE_INIT = re.compile(rb"Py(?:Init|ModExport)_(\w{1,255})\0")
_COPY_RELOCATIONS = {elf.EM_X86_64: 5, elf.EM_AARCH64: 1024}


def read(path: Path) -> ElfBinary | None:
    """None for ELF files that no system loader maps, such as objects and GPU kernels."""
    with open_view(path) as view:
        image = Image(view)
        header, layout = image.header, image.layout
        if header.type not in (elf.ET_EXEC, elf.ET_DYN) or header.machine in _GPU_MACHINES:
            return None
        image.sections  # noqa: B018 - they come last in the file, so this notices truncation
        # Some libraries can also be run, so an interpreter alone does not make a program.
        executable = header.type == elf.ET_EXEC or bool(
            image.tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_PIE
            or (image.segment(elf.PT_INTERP) and elf.DT_SONAME not in image.tags)
        )
        imports = _imports_by_library(image, executable)
        versions: dict[str, list[str]] = defaultdict(list)
        for need in image.version_needs:
            versions[need.library] += need.versions.values()
        run_paths = image.strings_tagged(elf.DT_RUNPATH) or image.strings_tagged(elf.DT_RPATH)
        stack = image.segment(elf.PT_GNU_STACK)
        needed = _libraries(image)
        soft_float = header.machine == elf.EM_ARM and bool(header.flags & _EF_ARM_ABI_FLOAT_SOFT)
        return ElfBinary(
            arch=_ARCHITECTURES.get(
                (header.machine, layout.bits, layout.order), f"machine-{header.machine}"
            ),
            executable=executable,
            needed=tuple(
                NeededLibrary(name, tuple(imports[name]), tuple(versions[name]), indirect=how)
                for name, how in needed.items()
            ),
            soname="".join(image.strings_tagged(elf.DT_SONAME)[-1:]),
            unattributed=tuple(imports[None]),
            run_path=tuple(run_paths[-1].split(":")) if run_paths and run_paths[-1] else (),
            module_names=frozenset(name.decode() for name in _MODULE_INIT.findall(image.strings)),
            isa_level=isa_level(image),
            arm_version=arm_version(image),
            has_packed_relocations=elf.DT_RELR in image.tags,
            # A static program meets no other code, so its convention does not count.
            soft_float=soft_float and (bool(needed) or not executable),
            run_path_inherited=elf.DT_RUNPATH not in image.tags,
            # Only x86's loaders take a missing header as a request for an executable stack.
            executable_stack=bool(stack.flags & elf.PF_X)
            if stack
            else header.machine in (3, elf.EM_X86_64),
        )


def read_exports(path: Path) -> dict[SymbolId, SymbolKind]:
    """What the file defines, by name alone."""
    with open_view(path) as view:
        return {SymbolId(s.name): _kind(s) for s in Image(view).symbols(defined=True)}


def version_names(image: Image) -> dict[int, tuple[str, str]]:
    """The library and the version that each version index asks for."""
    return {
        index: (need.library, version)
        for need in image.version_needs
        for index, version in need.versions.items()
    }


def _libraries(image: Image) -> dict[str, Any]:
    """Each with its `NeededLibrary.indirect`. One that is linked too is never optional."""
    found: dict[str, str] = {}
    for tag, how in elf.LIBRARY_TAGS.items():
        for name in image.strings_tagged(tag):
            found[name] = "filter" if how and name in found else how
    return found


def _kind(symbol: Symbol) -> SymbolKind:
    if symbol.type in (elf.STT_FUNC, elf.STT_GNU_IFUNC):
        return "function"
    if symbol.type == elf.STT_NOTYPE:
        return "unproven"
    return "tls" if symbol.type == elf.STT_TLS else "data"


def _imports_by_library(image: Image, executable: bool) -> dict[str | None, list[ImportedSymbol]]:
    found = image.symbols(defined=False)
    if executable:
        # A program defines the variables that it imports, and has the loader copy them in.
        copy = _COPY_RELOCATIONS.get(image.header.machine)
        copied = {position for position, kind in image.relocations(calls=False) if kind == copy}
        found = chain(found, (s for s in image.symbols(defined=True) if s.position in copied))
    symbols = list(islice(found, MOST_IMPORTS + 1))
    require_at_most(MOST_IMPORTS, len(symbols), "imported symbols")
    called = {position for position, _ in image.relocations(calls=True)}
    versions = version_names(image)
    on_arm = image.header.machine == elf.EM_AARCH64

    imports: dict[str | None, list[ImportedSymbol]] = defaultdict(list)
    for symbol in symbols:
        kind = _kind(symbol)
        if kind == "unproven" and symbol.position in called:
            kind = "function"
        if on_arm and symbol.other & elf.STO_AARCH64_VARIANT_PCS:
            kind = "vector-call"
        library, version = versions.get(symbol.version_index, (None, ""))
        image.view.names.count(len(library or "") + len(version))
        imports[library].append(
            ImportedSymbol(
                SymbolId(symbol.name, version),
                kind,
                weak=symbol.binding == elf.STB_WEAK,
                untyped=symbol.type == elf.STT_NOTYPE,
            )
        )
    return imports
