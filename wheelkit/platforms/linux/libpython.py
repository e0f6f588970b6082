"""Links to libpython. The interpreter has those symbols already, and many Pythons lack the file."""

import re
from collections.abc import Iterator

from wheelkit.analysis import Edit, Link, LoadModel, Node, Objection, Step, cannot_load
from wheelkit.core.results import Action
from wheelkit.formats import unhashed
from wheelkit.formats.elf.records import ElfEdits
from wheelkit.rules import LINKS_LIBPYTHON, MISSING_LIBRARY, WRONG_PYTHON_DLL

_LIBPYTHON = re.compile(r"libpython\d(\.\d+)?[a-z]*\.so(\.\d+)*")


def is_libpython(name: str) -> bool:
    return bool(_LIBPYTHON.fullmatch(name))


def python_api(model: LoadModel, node: Node) -> Iterator[str]:
    # Other libraries have names like Python's; the linker gave their symbols a type.
    return (s.id.name for s in node.binary.unattributed if s.untyped and not s.weak)


def objections(model: LoadModel) -> Iterator[Objection]:
    is_narrow = any(
        re.fullmatch(r"cp(2\d|3[0-2])d?m?", tag) for tag in model.view.filename.abi_tags
    )
    for node in () if is_narrow else model.graph.nodes:
        if any(s.id.name.startswith("PyUnicodeUCS2_") for s in node.binary.unattributed):
            message = (
                f"{node.member} is for a Python with narrow Unicode, and the wheel's tag is not."
            )
            yield Objection(
                WRONG_PYTHON_DLL, node, message, "Build with the Python that the tag names."
            )
    for link in model.graph.links:
        node = link.importer
        if not is_libpython(unhashed(link.name)) or node.binary.executable:
            continue
        if link.provider and not any(start.is_module for start in model.starts(node)):
            continue  # part of a program that embeds Python
        harm = "a second copy of Python" if link.provider else "which many Pythons do not have"
        is_curable = _is_droppable(model, link) and not _program_without_python(model, node)
        fix = "Link without libpython" + (", or run `wheelkit repair`." if is_curable else ".")
        cause = f"{node.member} links {link.name}, {harm}"
        objection = cannot_load(LINKS_LIBPYTHON, node, cause, fix, link.name)
        yield objection.cured_by() if is_curable else objection


def unlink(model: LoadModel) -> Step:
    for link in (each for each in model.graph.links if _is_droppable(model, each)):
        node = link.importer
        if program := _program_without_python(model, node):
            yield Objection(
                MISSING_LIBRARY,
                node,
                f"{node.member} needs {link.name} when the program {program.member} loads it,"
                " as no interpreter is running there.",
                f"Pass --vendor {link.name} to bundle it, or --exclude {link.name} to count on it.",
                link.name,
            )
        else:
            yield Edit(node, ElfEdits(remove_needed=(link.needed.name,)))
            yield Action("unlink", node.member, link.name)


def _is_droppable(model: LoadModel, link: Link) -> bool:
    is_plain = link.kind == "python" and link.where == "external" and not link.needed.versions
    return is_plain and not model.choices.placement(link)


def _program_without_python(model: LoadModel, library: Node) -> Node | None:
    """One that loads the library, and has nothing else to define Python's symbols for it."""
    graph, imports = model.graph, library.binary.unattributed
    used = [s for s in imports if not s.weak and s.id.name.startswith(("Py", "_Py"))]
    for program in graph.nodes:
        loaded = graph.closure([program]) if used and program.binary.executable else {}
        if library in loaded and not all(graph.defines(loaded, symbol) for symbol in used):
            return program
    return None
