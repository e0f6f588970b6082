"""`--strip`. It runs before any edit, since strip can break a file that has been edited."""

import shutil
import subprocess
from pathlib import Path

from wheelkit.analysis import LoadModel, Node, Step, Swap
from wheelkit.core.errors import BadBinaryError, RefusedError
from wheelkit.core.results import Action
from wheelkit.formats import read_binary
from wheelkit.formats.elf.facts import read_trailer

# GNU strip reads only the architectures that it was built for.
_PROGRAMS = ("strip", "llvm-strip")


def strip_binaries(model: LoadModel, scratch: Path) -> Step:
    for number, node in enumerate(model.graph.nodes):
        if _has_symbols(node.file):
            copy = _stripped_copy(node, scratch / f"stripped-{number}")
            saved = node.file.stat().st_size - copy.stat().st_size
            yield from (Swap(node, copy), Action("strip", node.member, f"{saved:,} bytes smaller"))


def _has_symbols(file: Path) -> bool:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with file.open("rb") as stream:
        try:
            return any(map(ELFFile(stream).has_section, (".symtab", ".debug_info")))
        except ELFError:
            return False


def _stripped_copy(node: Node, copy: Path) -> Path:
    causes = []
    for program in filter(None, map(shutil.which, _PROGRAMS)):
        command = [program, "--strip-all", "-o", str(copy), str(node.file)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            causes.append(f"{program} said: {done.stderr.strip()}")
        elif _loads_the_same(node, copy):
            with copy.open("ab") as file:
                file.write(read_trailer(node.file))
            return copy
        else:
            causes.append(f"{program} would damage it")
    raise RefusedError(
        f"Cannot strip {node.member}: {'; '.join(causes) or 'there is no strip on PATH'}.",
        "Put a strip or llvm-strip for its architecture on PATH, or drop --strip.",
    )


def _loads_the_same(node: Node, copy: Path) -> bool:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with copy.open("rb") as stream:
            return read_binary(node.member, copy) == node.original and not any(
                (load["p_vaddr"] - load["p_offset"]) % max(load["p_align"], 1)
                for load in ELFFile(stream).iter_segments("PT_LOAD")
            )
    except (BadBinaryError, ELFError, OSError):
        return False
