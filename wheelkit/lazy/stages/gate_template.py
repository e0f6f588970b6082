"""Added by wheelkit. It acts just before some of this wheel's extension modules are loaded.

Such a module no longer links its GPU libraries itself. If code relies on the import failing where
a library is missing, this fails the import. On Windows, it also loads the libraries that the
module is to be bound to at import.
"""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# By each module's path from this folder, three lists of proxies. The library of each in the first
# must be where the system's loader would find it, and of each in the second where wheelkit's hook
# would. Those of the third are loaded first if they are there.
_MODULES: "dict[str, tuple[list[str], list[str], list[str]]]" = {}
_HOOK = ""

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_PROBE, _BIND, _PROBE_AS_BUILT = 2, 3, 4
_MISSING = 2


def _reason_if_missing(proxy: str, question: int) -> "str | None":
    import ctypes

    path = os.path.normpath(os.path.join(_FOLDER, proxy))
    # PyDLL keeps the GIL, which lets the hook read sys.path. A loaded copy serves every proxy.
    try:
        hook = ctypes.PyDLL(_HOOK)
    except OSError:
        hook = ctypes.PyDLL(os.path.join(os.path.dirname(path), _HOOK))
    text = ctypes.create_string_buffer(1 << 16)
    answer = hook.wheelkit_ask(os.fsencode(path), question, text, ctypes.c_size_t(len(text)))
    return text.value.decode(errors="replace").rstrip() if answer == _MISSING else None


def _in_loaders_words(spec: "ModuleSpec", reason: str) -> str:
    """Some handlers look for the words that the import would have failed with."""
    if os.name == "nt":
        name = spec.name.rpartition(".")[2]
        return f"DLL load failed while importing {name}: The specified module could not be found."
    if reason.startswith("cannot load "):
        library = reason.split()[2].rstrip(",")
        return f"{library}: cannot open shared object file: No such file or directory"
    return f"{spec.origin}: undefined symbol"


def _prepare(spec: "ModuleSpec", module: str) -> None:
    needed_as_built, needed, bound = _MODULES[module]
    for proxy in needed_as_built:
        if reason := _reason_if_missing(proxy, _PROBE_AS_BUILT):
            message = f"{_in_loaders_words(spec, reason)}\n  wheelkit: {reason}"
            raise ImportError(message, name=spec.name, path=spec.origin)
    for proxy in needed:
        if reason := _reason_if_missing(proxy, _PROBE):
            message = f"{reason}\n  {_in_loaders_words(spec, reason)}"
            raise ImportError(message, name=spec.name, path=spec.origin)
    for proxy in bound:
        _reason_if_missing(proxy, _BIND)


def _gated(spec: "ModuleSpec") -> "ModuleSpec":
    """The same spec, whose loader first prepares the module if it is one of the table's."""
    loader, origin = spec.loader, spec.origin or ""
    for module in _MODULES:
        if isinstance(loader, ExtensionFileLoader) and _is_file_of(module, origin):
            spec.loader = _Loader(loader, module)
    return spec


def _is_file_of(module: str, origin: str) -> bool:
    try:
        return os.path.samefile(os.path.join(_FOLDER, module), origin)
    except OSError:
        return False


class _Loader(ExtensionFileLoader):
    def __init__(self, original: ExtensionFileLoader, module: str) -> None:
        super().__init__(original.name, original.path)
        self._original, self._module = original, module

    def create_module(self, spec: "ModuleSpec") -> "ModuleType":
        _prepare(spec, self._module)
        spec.loader = self._original
        return self._original.create_module(spec)


class _Finder:
    """It finds nothing itself, and leaves every other module to the finders after it."""

    is_wheelkit_gate = True

    def __init__(self) -> None:
        self._names = {os.path.basename(module).partition(".")[0] for module in _MODULES}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name.rpartition(".")[2] not in self._names:
            return None
        for finder in sys.meta_path:
            if hasattr(finder, "find_spec") and not hasattr(finder, "is_wheelkit_gate"):
                spec = finder.find_spec(name, path, target)
                if spec is not None:
                    return spec if isinstance(_gated(spec).loader, _Loader) else None
        return None


def _import_in_place() -> None:
    """For a module outside any package, this file is a package of the same name in front of it."""
    from importlib.util import module_from_spec

    finder = FileFinder(os.path.dirname(_FOLDER), (ExtensionFileLoader, EXTENSION_SUFFIXES))
    spec = finder.find_spec(__name__)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)
    loader = spec.loader
    # The import gives whatever has this name when it ends.
    package = sys.modules.pop(__name__)
    try:
        module = module_from_spec(_gated(spec))
    finally:
        sys.modules[__name__] = package
    sys.modules[__name__] = module
    loader.exec_module(module)


if __name__ == __package__:
    _import_in_place()
elif _MODULES:
    sys.meta_path.insert(0, _Finder())
