"""Added by wheelkit. This package's own calls that load GPU libraries, or look for them, come here.

Each function takes the function that was to be called, and whether a handler survives its failure.
If one does, it fails as it did. Otherwise a GPU library's absence waits until the library is used.
"""

from __future__ import annotations

import ctypes
import importlib
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

# A glob; the library's short name; its proxy, "+" if it loads with another, or "" if it does not.
_LIBRARIES: list[tuple[str, str, str]] = []
# Where NVIDIA's and others' wheels put libraries, and those wheels' names.
_FOLDERS: list[str] = []
_DISTRIBUTIONS: list[str] = []

_SITE = Path(__file__).absolute().parent
_REQUIRE, _PROBE, _MISSING = 1, 2, 2
_FAILURES = (OSError, ImportError, RuntimeError)
Function = Callable[..., Any]


def _route(name: object) -> str | None:
    """None for anything but a GPU library's file or short name."""
    path = os.fsdecode(name) if isinstance(name, (str, bytes, os.PathLike)) else ""
    text = Path(path).name
    for glob, short, route in _LIBRARIES:
        if fnmatch(text, glob) or fnmatch(f"{text}.dll", glob) or text.lower() == short:
            return route
    return "" if _is_in_gpu_folder(path) and not Path(path).exists() else None


def _is_in_gpu_folder(path: str) -> bool:
    text = os.path.normpath(path).replace("\\", "/")
    return any(fnmatch(f"{text}/", f"*/{each.partition('/')[0]}/*") for each in _FOLDERS)


def _ask(proxy: str, operation: int) -> str | None:
    """The library's path, "" if it is there but not loaded, or None."""
    # PyDLL keeps the GIL, which lets the hook read sys.path.
    control = ctypes.PyDLL(str(_SITE / proxy)).wheelkit_control
    control.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)
    text = ctypes.create_string_buffer(1 << 16)
    return None if control(operation, text, len(text)) == _MISSING else os.fsdecode(text.value)


class _Deferred:
    """What a call would have returned. The call is made when this is first used."""

    def __init__(self, make: Callable[[], Any]) -> None:
        vars(self).update(_make=make, _made=[])

    def _real(self) -> Any:
        if not self._made:
            self._made.append(self._make())
        return self._made[0]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._real(), name, value)

    def __getitem__(self, name: object) -> Any:
        return self._real()[name]


def opening(function: Function, copes: bool) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        name = next(
            (each for each in (*arguments, *keywords.values()) if _route(each) is not None), None
        )
        route = _route(name)
        if name is None or route is None:
            return function(*arguments, **keywords)

        def make() -> Any:
            path = _ask(route, _REQUIRE) if len(route) > 1 else None
            try:
                return function(*arguments, **keywords)
            except OSError:
                if not path:
                    raise
                return function(path, *arguments[1:], **keywords)

        is_path = bool(os.path.dirname(name))  # noqa: PTH120
        exists = is_path and os.path.exists(name)  # noqa: PTH110
        will_load = exists if route == "+" else bool(route) and _ask(route, _PROBE) is not None
        # Where the hook will not find the library, this call may be all that does.
        if (will_load and (exists or not is_path)) or (not copes and (will_load or route == "+")):
            return _Deferred(make)
        try:
            return function(*arguments, **keywords)
        except _FAILURES:
            if copes:
                raise
            return _Deferred(make)

    return call


def delegating(function: Function, copes: bool) -> Function:
    """Another package's loader. Its ctypes is changed only during this call, on this thread."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        if any(_route(each) is not None for each in (*arguments, *keywords.values())):
            return opening(function, copes)(*arguments, **keywords)
        real, thread, waiting = ctypes.CDLL, threading.get_ident(), list[_Deferred]()

        class Meanwhile(real):  # type: ignore[valid-type, misc]
            def __new__(cls, *given: Any, **named: Any) -> Any:
                is_ours = ctypes.CDLL is Meanwhile and threading.get_ident() == thread
                if is_ours and any(_route(each) is not None for each in given[:1]):
                    waiting.append(handle := opening(real, copes)(*given, **named))
                    return handle
                # The loader's other libraries may link those.
                while is_ours and waiting:
                    with suppress(OSError):
                        getattr(waiting.pop(0), "_handle", None)
                return real(*given, **named)

        ctypes.CDLL = Meanwhile  # type: ignore[misc]
        try:
            return function(*arguments, **keywords)
        finally:
            ctypes.CDLL = real  # type: ignore[misc]

    return call


def setting_up(function: Function, copes: bool) -> Function:
    """The package's own loader, which may raise in words of its own when it finds nothing."""

    def call(*arguments: Any, **keywords: Any) -> None:
        try:
            function(*arguments, **keywords)
        except _FAILURES as error:
            words = [each.rstrip(".") for each in re.findall(r"[\w.+-]+", str(error))]
            files = (each for each in words if "." in each and _route(each) is not None)
            packages = (w for w in words for each in _DISTRIBUTIONS if fnmatch(w, each))
            if copes or not any([*files, *packages]):
                raise

    return call


def _is_gpu_folder(path: str) -> bool:
    parts = path.count("/") + 1
    return any(fnmatch(path, "/".join(each.split("/")[:parts])) for each in _FOLDERS)


class _Package(ModuleType):
    """Stands for a package that only holds libraries. It never enters `sys.modules`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        path = name.replace(".", "/")
        found = (Path(each, path) for each in sys.path if Path(each, path).is_dir())
        self.__path__ = [str(next(found, _SITE / path))]
        self.__file__ = str(Path(self.__path__[0], "__init__.py"))
        self.__spec__ = ModuleSpec(name, None, origin=self.__file__)
        self.__spec__.submodule_search_locations = self.__path__

    def __getattr__(self, name: str) -> Any:
        whole = f"{self.__name__}.{name}"
        if _is_gpu_folder(whole.replace(".", "/")):
            return _Package(whole)
        return getattr(importlib.import_module(self.__name__), name)


def _stands_in(name: str, copes: bool) -> bool:
    if not _is_gpu_folder(name.replace(".", "/")):
        return False
    exists = any(Path(each, *name.split(".")).is_dir() for each in sys.path)
    # Importing `nvidia.cublas` loads nothing, but `tensorrt_libs` loads all that it holds.
    return name.endswith("_libs") if exists else not copes


def imported(name: str, depth: int, copes: bool) -> Any:
    """What an import statement binds: the part of the name at that depth."""
    parts = name.split(".")
    bound = ".".join(parts[: depth + 1])
    if _stands_in(name, copes):
        return _Package(bound)
    if not depth:
        return __import__(name)
    return getattr(
        __import__(".".join(parts[:-1]), fromlist=parts[-1:]), parts[-1], None
    ) or importlib.import_module(name)


def importing(function: Function, copes: bool) -> Function:
    def call(name: str, *arguments: Any, **keywords: Any) -> Any:
        if not _stands_in(name, copes):
            return function(name, *arguments, **keywords)
        if function.__name__ == "find_spec":
            return _Package(name).__spec__
        is_top = function is __import__ and not (keywords.get("fromlist") or any(arguments[2:3]))
        return _Package(name.partition(".")[0] if is_top else name)

    return call


def metadata(function: Function, copes: bool) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except ImportError:
            name = re.sub(r"[-_.]+", "-", str(arguments[0]).lower()) if arguments else ""
            if copes or not any(fnmatch(name, each) for each in _DISTRIBUTIONS):
                raise
        absent = SimpleNamespace(name=name, version="0", files=[], locate_file=_SITE.joinpath)
        return getattr(absent, function.__name__, absent)

    return call


def _is_about_gpu(path: object) -> bool:
    return _route(str(path)) is not None or _is_in_gpu_folder(str(path))


def folder(function: Function, copes: bool) -> Function:
    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except FileNotFoundError:
            if copes or not _is_about_gpu(arguments[0]):
                raise
        return [] if function.__name__ == "listdir" else ExitStack()

    return call


def asking(function: Function, copes: bool) -> Function:
    def call(*arguments: Any) -> Any:
        path = arguments[0] if arguments else getattr(function, "__self__", "")
        if function(*arguments) or copes or not _is_about_gpu(path):
            return function(*arguments)
        # A search goes on to where the library is, unless the hook will find it anyway.
        route = _route(path) or ""
        folders = os.environ.get("PATH", "").split(os.pathsep)
        return len(route) > 1 or not any(Path(each, Path(path).name).is_file() for each in folders)

    return call


def finding(function: Function, copes: bool) -> Function:
    def call(name: str) -> Any:
        files = (glob for glob, _, route in _LIBRARIES if len(route) > 1)
        named = (each for each in files if re.match(rf"(lib)?{re.escape(name)}\b", each))
        return function(name) or (None if copes else next(named, None))

    return call
