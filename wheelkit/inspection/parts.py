"""What a library's own bytes show about its parts: the files that it opens while it runs.

MKL, for example, links none of its code for particular processors. It asks the loader where it
lies, and opens libmkl_avx2.so or another file from that folder.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from wheelkit.analysis import LoadModel, Node
from wheelkit.formats import has_library_suffix, library_stem, unhashed
from wheelkit.inspection.constants import paths_in
from wheelkit.inspection.strings import has_links_among_constants

# The loaders' own functions, and their wrappers in GLib, libtool and NSPR.
_OPENS = re.compile(r"_?(dlm?open|LoadLibrary|g_module_open|lt_dlopen|PR_LoadLibrary)")
_FINDS_OWN_PATH = re.compile(r"_?(dladdr|dlinfo|GetModuleFileName)")
# A field of a format string, such as %s or {}.
_FIELD = re.compile(r"%[\d.*]*[a-zA-Z]?|\{\w*\}")
# What a path starts with if a folder is put before it at run time.
_SOME_FOLDER = re.compile(r"^((\$\{?ORIGIN\}?|@\w+|%[\d.*]*[a-zA-Z]|\{\w*\}|\.)?/)+")
_LISTS_FOLDERS = re.compile(r"^_?(opendir|scandir|glob(64)?$|FindFirstFile)|directory_iterator")
# A pattern with less of a name than this, such as lib%s.so, would match unrelated files.
_SHORTEST_NAME = 3
_NAME_PREFIX = re.compile(r"[\w+]+[-_][\w+-]*")
# An installation's root is at most this far above a library, as /usr is above /usr/lib/TRIPLET.
_LEVELS_TO_ROOT = 2
_FOLDERS_FOR_PEOPLE = {
    "doc",
    "man",
    "info",
    "locale",
    "licenses",
    "include",
    "src",
    "cmake",
    "pkgconfig",
}
_IN_ANY_PACKAGE = re.compile(r"(?i)(readme|licen[cs]e|copying|notice|version|__init__)\b.*")
# A folder of data with more files is not bundled. docs/reference/limits.md states this limit.
MOST_FILES = 20_000


def may_have_parts(model: LoadModel, node: Node) -> bool:
    """Whether the library can open others. The catalog has the parts of GPU libraries already."""
    known = model.catalog.match(node.name, node.binary.format)
    if known and known.builtin:
        return False
    return any(_OPENS.match(symbol.id.name) for symbol in node.binary.imports)


def finds_own_folder(node: Node) -> bool:
    """Whether the library asks the loader where it lies."""
    return any(_FINDS_OWN_PATH.match(symbol.id.name) for symbol in node.binary.imports)


def names_itself(node: Node) -> bool:
    """Whether the library's code has its own file name, with which it can find its folder too."""
    return not has_links_among_constants(node) and unhashed(node.name) in paths_in(node)


def as_glob(text: str) -> str:
    """The relative paths that a string may stand for: "kernels/*.so" for "%s/kernels/%s.so"."""
    relative = _SOME_FOLDER.sub("", text).rstrip("/")
    return re.sub(r"\*+", "*", _FIELD.sub("*", relative))


def is_specific(glob: str) -> bool:
    return len(library_stem(glob).strip("*-_")) >= _SHORTEST_NAME


def family_of(name: str) -> str:
    """The first word of a library's name: "mkl" for libmkl_core.so.2."""
    return re.split("[-_]", library_stem(name).lower())[0]


def named_relatives(node: Node) -> Iterator[str]:
    """The file names in the library's strings that start with the same word as its own."""
    family = family_of(node.name)
    for text in sorted(paths_in(node)):
        name = as_glob(text)
        is_file_name = has_library_suffix(name) and "/" not in name and "*" not in name
        if is_file_name and family_of(name) == family:
            yield name


def name_prefixes(node: Node) -> list[str]:
    """Strings such as "libggml-cpu-", by which the library may pick files from its own folder."""
    lists_folders = any(_LISTS_FOLDERS.search(symbol.id.name) for symbol in node.binary.imports)
    if not lists_folders or not finds_own_folder(node):
        return []
    prefixes = filter(_NAME_PREFIX.fullmatch, paths_in(node))
    family = family_of(node.name)
    return [text for text in prefixes if text.startswith("lib") or family_of(text) == family]


def is_absolute(text: str) -> bool:
    """Whether the string is a whole path, and not one like "/plugins" that is appended."""
    return text.startswith("/") and os.path.exists(text)  # noqa: PTH110 - it never raises


def folders_above(folder: Path) -> Sequence[Path]:
    """The folders that may be the root of a library's installation, nearest first."""
    # The file system's root is left out, since a path from there is absolute.
    return folder.parents[:-1][:_LEVELS_TO_ROOT]


def is_named_after(node: Node, relative: str) -> bool:
    """Whether a word of the path is the library's name, as in share/tcl8.6 for libtcl8.6.so."""
    name = _without_number(family_of(node.name))
    words = re.split(r"[^a-z0-9+]+", relative.lower())
    unnumbered = {_without_number(word) for word in words}
    return bool(name) and not unnumbered.isdisjoint({name, f"lib{name}"})


def is_for_people(relative: str) -> bool:
    """Whether the path leads to manuals, translations or what a build needs."""
    return not _FOLDERS_FOR_PEOPLE.isdisjoint(relative.lower().split("/"))


def files_in(path: Path) -> list[Path]:
    """The readable files in a folder, at any depth, or the file itself. It stops past the limit."""
    below = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    readable = (
        file for file in chain([path], below) if os.access(file, os.R_OK) and file.is_file()
    )
    return sorted(islice(readable, MOST_FILES + 1))


def wheel_has_any(model: LoadModel, files: Iterable[Path]) -> bool:
    """Whether the wheel came with a file of the same name as one of these parts."""
    names = {file.name for file in files if not _IN_ANY_PACKAGE.fullmatch(file.name)}
    return any(member.rpartition("/")[2] in names for member in model.wheel.members)


def _without_number(name: str) -> str:
    return name.rstrip("0123456789")
