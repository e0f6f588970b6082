"""Which Pythons import an extension module, going by its file name."""

import posixpath
import re

from wheelkit.analysis.platform import Platform
from wheelkit.archive import WheelName

_CPYTHON_SUFFIX = re.compile(
    r"\.(?:cpython-|cp)(?P<python>\d+t?)[dmu]*(?:-(?P<platform>[^.]+))?\.(so|pyd)$", re.I
)
_PYPY_SUFFIX = re.compile(r"\.pypy[^.]+\.(so|pyd)$", re.I)
_CPYTHON_TAG = re.compile(r"cp(\d\d+t?)[dmu]*")
_INIT_PREFIXES = ("PyInit_", "PyModExport_", "HPyInit_", "init", "_cffi_pypyinit_")


def import_path(member: str) -> str:
    """The member without its suffix: the same for all builds of one module."""
    folder, file = posixpath.split(member)
    return posixpath.join(folder, file.partition(".")[0])


def python_of_suffix(member: str) -> str | None:
    """The CPython that a module's suffix names, such as "312" or "313t". None if any will do."""
    match = _CPYTHON_SUFFIX.search(member)
    return match["python"].lower() if match else None


def pythons_of_tag(filename: WheelName) -> set[str]:
    """The CPythons that a wheel's tag names, such as "312". Empty for py3 and abi3."""
    if is_abi3(filename):
        return set()
    for tags in (filename.abi_tags, filename.python_tags):
        matches = (_CPYTHON_TAG.fullmatch(tag) for tag in tags)
        pythons = {match[1] for match in matches if match}
        if pythons:
            return pythons
    return set()


def is_abi3(filename: WheelName) -> bool:
    return any(tag.startswith("abi3") for tag in filename.abi_tags)


def suffix_fault(member: str, filename: WheelName, platform: Platform) -> str | None:
    """Why no Python that takes the wheel imports the file, as a clause."""
    if not member.lower().endswith(platform.module_extension):
        return f"its suffix is not one of Python on {platform.title}"
    implementations = {tag[:2] for tag in filename.python_tags}
    if _PYPY_SUFFIX.search(member) and implementations == {"cp"}:
        return "its suffix is PyPy's"
    match = _CPYTHON_SUFFIX.search(member)
    if match is None:
        return None
    if implementations == {"pp"}:
        return "its suffix is CPython's"
    named = match["platform"]
    if named and not re.fullmatch(platform.in_module_suffix(match["python"]), named, re.I):
        return f"its suffix is for {named}"
    tagged = pythons_of_tag(filename)
    python = python_of_suffix(member)
    if tagged and python not in tagged:
        return f"its suffix is for cp{python}"
    return None


def init_names(member: str) -> set[str]:
    """The functions of which Python calls one to import the file."""
    path = import_path(member).removesuffix("/__init__")
    name = posixpath.basename(path).replace("-", "_")
    if not name.isascii():
        encoded = name.encode("punycode").decode().replace("-", "_")
        return {f"PyInitU_{encoded}", f"PyModExportU_{encoded}"}
    functions = set()
    for prefix in _INIT_PREFIXES:
        functions.add(prefix + name)
        # A debug Python on Windows imports foo_d.pyd as foo.
        functions.add(prefix + name.removesuffix("_d"))
    return functions
