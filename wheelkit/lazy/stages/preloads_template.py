"""Added by wheelkit. This package's own calls that load GPU libraries, or look for them, come here.

Each function wraps the one that was to be called. With `forgives`, the absence of a GPU library no
longer fails that call; any other failure still does. With `_DEFERS`, a lazy library that is sure to
be found later is not loaded until it is used.
"""

from __future__ import annotations

import ctypes
import importlib
import os
import re
import sys
import threading
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from functools import partial
from glob import glob as find_paths
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePosixPath
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    Function = Callable[..., Any]

# A glob; the library's short name; its proxy, "+" if it loads with another, or else "".
_LIBRARIES: list[tuple[str, str, str]] = []
# The short names of those whose absence is forgiven. The same code may look for others later.
_DEMANDED: list[str] = []
# Where NVIDIA's and others' wheels put libraries, and those wheels' names.
_FOLDERS: list[str] = []
_DISTRIBUTIONS: list[str] = []
# Packages whose import only loads libraries that can wait.
_LOADING_PACKAGES: list[str] = []
_DEFERS = False
_HOOK = ""

_SITE = Path(__file__).absolute().parent
_LOAD, _PROBE, _MISSING = 1, 2, 2
_FAILURES = (OSError, ImportError, RuntimeError)
# How glibc, musl, ctypes on Windows and cuda-pathfinder say that a file is not there.
_ABSENCE = re.compile(r"cannot open shared object|No such file|Could not find module|NotFound")
# What was put off, which a later load may have counted on.
_waiting: list[Callable[[], object]] = []


def _means_absence(error: BaseException) -> bool:
    return bool(_ABSENCE.search(f"{type(error).__name__} {error}"))


def _route(name: object) -> str | None:
    """None for anything but a GPU library's file or short name."""
    path = os.fsdecode(name) if isinstance(name, (str, bytes, os.PathLike)) else ""
    text = Path(path).name
    for glob, short, route in _LIBRARIES:
        if fnmatch(text, glob) or fnmatch(f"{text}.dll", glob) or path.lower() == short:
            return route
    return "" if _is_in_gpu_package(path) and not os.path.exists(path) else None  # noqa: PTH110


def _is_demanded(path: str) -> bool:
    name, is_missing_package = Path(path).name, _is_in_gpu_package(path)
    shorts = [
        short
        for glob, short, _ in _LIBRARIES
        if fnmatch(name, glob) or fnmatch(f"{name}.dll", glob) or name.lower() == short
    ]
    return is_missing_package or any(short in _DEMANDED for short in shorts)


def _file_names() -> list[str]:
    """What a missing package is taken to hold, so that code which picks a file finds one."""
    demanded = (glob for glob, short, _ in _LIBRARIES if short in _DEMANDED)
    return list(dict.fromkeys(glob.replace("*", "") for glob in demanded))


def _is_gpu_folder(path: str) -> bool:
    """Of a path under site-packages: whether it is such a folder, or is above or inside one."""
    parts = path.split("/")
    return any(all(map(fnmatch, parts, each.split("/"))) for each in _FOLDERS)


def _is_in_gpu_package(path: str) -> bool:
    def whole(text: object) -> str:
        return os.path.abspath(str(text)).replace("\\", "/")  # noqa: PTH100

    sites = (f"{whole(each)}/" for each in (_SITE, *sys.path) if os.path.dirname(path))  # noqa: PTH120
    return any(whole(path).startswith(s) and _is_gpu_folder(whole(path)[len(s) :]) for s in sites)


def _ask(proxy: str, operation: int) -> str | None:
    """The library's path, "" if it is there but not loaded, or None."""
    path = _SITE / proxy
    # PyDLL keeps the GIL, which lets the hook read sys.path. A loaded copy serves every proxy.
    try:
        hook = ctypes.PyDLL(_HOOK)
    except OSError:
        hook = ctypes.PyDLL(str(path.with_name(_HOOK)))
    text = ctypes.create_string_buffer(1 << 16)
    answer = hook.wheelkit_ask(os.fsencode(path), operation, text, ctypes.c_size_t(len(text)))
    return None if answer == _MISSING else os.fsdecode(text.value)


def _retried(call: Callable[[], Any]) -> Any:
    """If it fails, it is tried again after all that was put off."""
    try:
        return call()
    except _FAILURES:
        if not _waiting:
            raise
    while _waiting:
        with suppress(*_FAILURES):
            _waiting.pop(0)()
    return call()


class _Absent:
    """A function of a missing library. It takes `argtypes` and the like, and fails when called."""

    def __init__(self, fail: Callable[[], Any], name: str) -> None:
        self._fail, self.__name__ = fail, name

    def __call__(self, *arguments: object) -> Any:
        function = getattr(self._fail(), self.__name__)
        for name in {"argtypes", "restype", "errcheck"} & vars(self).keys():
            setattr(function, name, getattr(self, name))
        return function(*arguments)


class _Deferred:
    """What a call would have returned. The call is made when this is first used."""

    def __init__(self, make: Callable[[], Any], function: object, name: str) -> None:
        kind = function if isinstance(function, type) else ctypes.CDLL
        vars(self).update(_make=make, _made=[], _class=kind, _name=name)

    def _real(self) -> Any:
        if not self._made:
            self._made.append(self._make())
        return self._made[0]

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._class

    def __getattr__(self, name: str) -> Any:
        try:
            return getattr(self._real(), name)
        except OSError:
            if name.startswith("_"):
                raise
        return vars(self).setdefault(name, _Absent(self._real, name))

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._real(), name, value)

    def __getitem__(self, name: object) -> Any:
        return self._real()[name]


def opening(function: Function, forgives: bool = True) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        given, plainly = (*arguments, *keywords.values()), partial(function, *arguments, **keywords)
        name = next((each for each in given if _route(each) is not None), None)
        route = _route(name)
        if name is None or route is None:
            return _retried(plainly)

        def make() -> Any:
            path = _ask(route, _LOAD) if len(route) > 1 else None
            try:
                return _retried(plainly)
            except OSError:
                if not path:
                    raise
                return function(path, *arguments[1:], **keywords)

        # Of a path, only one where the hook looks too leaves the choice of copy as it was.
        path = os.fsdecode(name)
        is_installed = _is_in_gpu_package(path) and Path(path).exists()
        is_named = len(route) > 1 and not os.path.dirname(path)  # noqa: PTH120
        if _DEFERS and ((route and is_installed) or (is_named and _ask(route, _PROBE) is not None)):
            _waiting.append((handle := _Deferred(make, function, path))._real)
            return handle
        try:
            return _retried(plainly)
        except _FAILURES as error:
            if not (forgives and _means_absence(error) and _is_demanded(path)):
                raise
        return _Deferred(make, function, path)

    return call


def delegating(function: Function, forgives: bool = True) -> Function:
    """Another package's loader. Its ctypes is changed only during this call, on this thread."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        if any(_route(each) is not None for each in (*arguments, *keywords.values())):
            return opening(function, forgives)(*arguments, **keywords)
        real, thread = ctypes.CDLL, threading.get_ident()

        if real.__module__ != "ctypes":  # another such call is under way
            return function(*arguments, **keywords)

        class Alike(type):
            def __instancecheck__(cls, other: object) -> bool:
                return isinstance(other, real) if cls is CDLL else super().__instancecheck__(other)

        class CDLL(real, metaclass=Alike):  # type: ignore[valid-type, misc]
            def __new__(cls, *given: Any, **named: Any) -> Any:
                if cls is not CDLL:
                    return super().__new__(cls)
                is_ours = ctypes.CDLL is CDLL and threading.get_ident() == thread
                return (opening(real, forgives) if is_ours else real)(*given, **named)

        ctypes.CDLL = CDLL  # type: ignore[misc]
        try:
            return function(*arguments, **keywords)
        finally:
            if ctypes.CDLL is CDLL:
                ctypes.CDLL = real  # type: ignore[misc]

    return call


def _named_absence(error: BaseException) -> str | None:
    """A GPU library or distribution that the error names, and that really is missing."""
    for word in re.findall(r"[\w.+-]+", str(error)):
        name: str = word.rstrip(".")
        if "." in name and _route(name) is not None:
            try:
                ctypes.CDLL(name)
            except OSError:
                return name
        elif any(fnmatch(name, each) for each in _DISTRIBUTIONS):
            from importlib.metadata import distributions

            if not any(True for _ in distributions(name=name)):
                return name
    return None


def _own_function(function: Function, substitute: Callable[[str], object]) -> Function:
    """The package's own code may raise in words of its own when it finds nothing."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except _FAILURES as error:
            name = _named_absence(error)
            if name is None:
                raise
        return substitute(name)

    return call


def setting_up(function: Function) -> Function:
    """For a function whose result is not used."""
    return _own_function(function, lambda name: None)


def searching(function: Function) -> Function:
    """For a function that gives a library's path. The bare name fails only when it is opened."""
    return _own_function(function, str)


def loading(function: Function) -> Function:
    """For a function that gives a library's handle."""
    return _own_function(function, opening(ctypes.CDLL))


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
        if _is_package(whole):
            return _Package(whole)
        return getattr(importlib.import_module(self.__name__), name)


def _is_package(name: str) -> bool:
    path = name.replace(".", "/")
    return any(fnmatch(path, "/".join(f.split("/")[: path.count("/") + 1])) for f in _FOLDERS)


def _stands_in(name: str, forgives: bool) -> bool:
    if not _is_package(name):
        return False
    if not any(Path(each, *name.split(".")).is_dir() for each in sys.path):
        return forgives
    if name in _LOADING_PACKAGES:
        _waiting.append(partial(importlib.import_module, name))
    return name in _LOADING_PACKAGES


def imported(name: str, depth: int, forgives: bool = True) -> Any:
    """What an import statement binds: the part of the name at that depth."""
    parts = name.split(".")
    if _stands_in(name, forgives):
        return _Package(".".join(parts[: depth + 1]))
    if not depth:
        return __import__(name)
    parent = __import__(".".join(parts[:-1]), fromlist=parts[-1:])
    return (
        getattr(parent, parts[-1]) if hasattr(parent, parts[-1]) else importlib.import_module(name)
    )


def importing(function: Function) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        name = arguments[0] if arguments else None
        if not (isinstance(name, str) and _stands_in(name, True)):
            return function(*arguments, **keywords)
        if function.__name__ == "find_spec":
            return _Package(name).__spec__
        is_top = function is __import__ and not (keywords.get("fromlist") or any(arguments[3:4]))
        return _Package(name.partition(".")[0] if is_top else name)

    return call


class _File(PurePosixPath):
    """An entry of a missing distribution's list of files."""

    def locate(self) -> Path:
        return _SITE / self


def metadata(function: Function) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except ImportError:
            given = str(arguments[0]) if arguments else ""
            if _is_package(given):  # importlib.resources has a `files` too
                return Path(_Package(given).__path__[0])
            name = re.sub(r"[-_.]+", "-", given.lower())
            if not any(fnmatch(name, each) for each in _DISTRIBUTIONS):
                raise
        files = [_File(_FOLDERS[0].replace("*", ""), each) for each in _file_names()]
        absent = SimpleNamespace(name=name, version="0", files=files, locate_file=_SITE.joinpath)
        return getattr(absent, function.__name__, absent)

    return call


def folder(function: Function) -> Function:
    def call(path: Any) -> Any:
        try:
            return function(path)
        except FileNotFoundError:
            if not (_is_in_gpu_package(str(path)) or "NVIDIA GPU Computing Toolkit" in str(path)):
                raise
        return ExitStack()

    return call


def listing(function: Function) -> Function:
    """For `listdir`, `glob` and their kin, be they functions or methods of a path."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        owner, kind = getattr(function, "__self__", None), function.__name__
        given = [*([owner] if isinstance(owner, Path) else []), *arguments[:1]]
        path = Path(*map(os.fsdecode, given)) if given and kind != "walk" else Path()
        is_pattern = kind.endswith("glob")
        place = path.parent if is_pattern else path
        is_missing = _is_in_gpu_package(str(place)) and not find_paths(str(place))  # noqa: PTH207
        if kind == "scandir" or not is_missing:
            return function(*arguments, **keywords)
        names = [name for name in _file_names() if not is_pattern or fnmatch(name, path.name)]
        found = [place / name for name in names or [path.name.replace("*", "")]]
        if isinstance(owner, Path):
            return iter(found)
        texts = [each.name if kind == "listdir" else str(each) for each in found]
        return iter(texts) if kind == "iglob" else texts

    return call


def asking(function: Function) -> Function:
    """For a question such as `isfile`, where the code raises if the answer is no."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        path = arguments[0] if arguments else getattr(function, "__self__", "")
        return function(*arguments, **keywords) or _route(path) is not None

    return call


def finding(function: Function) -> Function:
    """The same for `find_library`."""

    def call(name: str) -> Any:
        files = (glob.rstrip("*") for glob, _, _ in _LIBRARIES)
        pattern = rf"(lib)?{re.escape(name)}(64)?(\b|_\d)"
        return function(name) or next((file for file in files if re.match(pattern, file)), None)

    return call
