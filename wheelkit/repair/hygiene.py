"""Removes what a binary keeps of the machine that built it."""

from __future__ import annotations

import re

from wheelkit.catalog.system import is_libpython
from wheelkit.core.binary import SEARCH_ADDED_FOLDERS, SEARCH_OWN_FOLDER
from wheelkit.core.results import Action
from wheelkit.core.wording import listed
from wheelkit.graph.model import Node, closure
from wheelkit.graph.resolve import origin_folder
from wheelkit.repair.draft import Draft

# Users have GPU toolkits in the same places as builders.
_TOOLKIT_FOLDER = re.compile(r"(/usr/local/cuda|/opt/(cuda|rocm|nvidia))(?!.*/stubs)")


def clean_elf_links(draft: Draft) -> None:
    for node in draft.graph.nodes:
        _drop_libpython(draft, node)
        file = draft.file(node)
        if node in draft.bundled:
            # Of the folders that it knew, only its own has come along.
            own = (e for e in file.run_path if origin_folder(e, node.folder) == node.folder)
            file.run_path = list(own)[:1]
        else:
            _drop_build_paths(draft, node)
        if node.binary.executable_stack and draft.options.clear_execstack:
            file.clear_executable_stack = True
            draft.actions.append(Action("clear-execstack", node.member, "stack not executable"))
        elif node.binary.executable_stack and not node.binary.executable:
            draft.report(
                "executable-stack",
                # Bundling must not give the wheel a fault that it did not have.
                "error" if node in draft.bundled else "warning",
                node,
                f"{node.member} asks for an executable stack, so glibc 2.41 and later will not"
                " load it.",
                "Link it with -z noexecstack or, if it runs no code on the stack, pass"
                " --clear-execstack.",
            )


def _drop_libpython(draft: Draft, node: Node) -> None:
    """The interpreter has these symbols already, and many Pythons have no such library."""
    for link in list(node.links):
        if not is_libpython(link.name) or link.where != "external":
            continue
        if link.needed.versions or draft.choices.placement(link):
            continue
        if program := _program_without_python(draft, node):
            draft.report(
                "missing-library",
                "error",
                node,
                f"{node.member} needs {link.name} when the program {program.member} loads it,"
                " as no interpreter is running there.",
                f"Pass --vendor {link.name} to bundle it, or --exclude {link.name} if users"
                " have it.",
                link.name,
            )
            continue
        node.links.remove(link)
        draft.file(node).remove_needed.append(link.needed.name)
        draft.actions.append(Action("unlink", node.member, link.name))


def _program_without_python(draft: Draft, library: Node) -> Node | None:
    """One that loads the library, and has nothing else to define Python's symbols for it."""
    imported = (symbol.id.name for symbol in library.binary.unattributed if not symbol.weak)
    used = {name for name in imported if name.startswith(("Py", "_Py"))}
    for program in draft.graph.nodes:
        loaded = closure([program]) if used and program.binary.executable else {}
        if library in loaded and used - {each.name for node in loaded for each in node.exports}:
            return program
    return None


def _drop_build_paths(draft: Draft, node: Node) -> None:
    needs_toolkit = any(link.is_gpu and not link.provider for link in node.links)
    file = draft.file(node)
    dropped = [
        entry
        for entry in file.run_path
        if origin_folder(entry, node.folder) is None
        and not (needs_toolkit and _TOOLKIT_FOLDER.match(entry))
    ]
    if dropped:
        file.run_path = [entry for entry in file.run_path if entry not in dropped]
        shown = listed(entry or "the current folder" for entry in dropped)
        draft.actions.append(Action("drop-run-path", node.member, shown))


def _hides_own_dlls(dependent_load_flags: int) -> bool:
    """The flags replace the search that Python sets up."""
    flags = dependent_load_flags
    return bool(flags) and not (flags & SEARCH_OWN_FOLDER and flags & SEARCH_ADDED_FOLDERS)


def clean_pe_links(draft: Draft) -> None:
    for node in draft.graph.nodes:
        file, flags = draft.file(node), node.binary.dependent_load_flags
        needs_own = any(link.provider and not link.is_lazy for link in node.links)
        if _hides_own_dlls(flags) and (needs_own or file.edits()):
            file.clear_dependent_load_flags = True
            draft.actions.append(Action("clear-load-flags", node.member, f"was {flags:#x}"))
