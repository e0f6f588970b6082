"""Added by wheelkit. This package's own calls that load GPU libraries, or look for them, come here.

Each function wraps the one that was to be called. A lazy library waits until it is used, if it is
sure to be found then. A missing one fails as it did, unless nothing would survive that failure.
"""

from __future__ import annotations

import ast
import ctypes
import importlib
import linecache
import os
import re
import sys
import threading
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

    Function = Callable[..., Any]

# A glob; the library's short name; its proxy, "+" if it loads with another, or else "".
_LIBRARIES: list[tuple[str, str, str]] = []
# Where NVIDIA's and others' wheels put libraries, and those wheels' names.
_FOLDERS: list[str] = []
_DISTRIBUTIONS: list[str] = []
# Packages whose import only loads libraries that can wait.
_LOADING_PACKAGES: list[str] = []
# This wheel's own top-level names.
_OWN: list[str] = []

_SITE = Path(__file__).absolute().parent
_REQUIRE, _PROBE, _MISSING = 1, 2, 2
_FAILURES = (OSError, ImportError, RuntimeError)
# What was put off, which a later load may have counted on.
_waiting: list[Callable[[], object]] = []


def _is_fatal(failure: type[BaseException]) -> bool:
    """Whether it would end this package's import, or its loader function, with no fallback."""
    names, outermost = {each.__name__ for each in failure.__mro__}, ""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] in _OWN:
            outermost = frame.f_code.co_name
            names = _after_handlers(frame, names)
        elif outermost not in ("", "<module>") and module != __name__:
            names = _after_handlers(frame, names)
        if not names:
            return False
        frame = frame.f_back
    return bool(re.search(r"(?i)<module>|load", outermost))


def _after_handlers(frame: FrameType, names: set[str]) -> set[str]:
    """The names of what leaves the frame, if an exception of these classes is raised in it."""
    try:
        tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals)))
    except SyntaxError:
        return names
    for node in reversed(list(ast.walk(tree))):
        if not isinstance(node, (ast.Try, ast.With)):
            continue
        if not node.body[0].lineno <= frame.f_lineno <= (node.body[-1].end_lineno or 0):
            continue
        if isinstance(node, ast.With):
            words = set().union(*map(_words, node.items))
            if "suppress" in words and words & names:
                return set()
            continue
        catching = (h for h in node.handlers if h.type is None or _words(h.type) & names)
        last = next((handler.body[-1] for handler in catching), None)
        if isinstance(last, ast.Raise):
            names = names | (_words(last.exc) if last.exc else set())
        elif last is not None and "exit" not in _words(last):
            return set()
    return names


def _words(node: ast.AST) -> set[str]:
    return {getattr(each, "attr", "") or getattr(each, "id", "") for each in ast.walk(node)} - {""}


def _route(name: object) -> str | None:
    """None for anything but a GPU library's file or short name."""
    path = os.fsdecode(name) if isinstance(name, (str, bytes, os.PathLike)) else ""
    text = Path(path).name
    for glob, short, route in _LIBRARIES:
        if fnmatch(text, glob) or fnmatch(f"{text}.dll", glob) or path.lower() == short:
            return route
    return "" if _is_in_gpu_package(path) and not os.path.exists(path) else None  # noqa: PTH110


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
    # PyDLL keeps the GIL, which lets the hook read sys.path.
    control = ctypes.PyDLL(str(_SITE / proxy)).wheelkit_control
    control.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)
    text = ctypes.create_string_buffer(1 << 16)
    return None if control(operation, text, len(text)) == _MISSING else os.fsdecode(text.value)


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

    def __init__(self, make: Callable[[], Any], function: object) -> None:
        is_class = isinstance(function, type)
        vars(self).update(_make=make, _made=[], _class=function if is_class else ctypes.CDLL)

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


def opening(function: Function) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        given, plainly = (*arguments, *keywords.values()), partial(function, *arguments, **keywords)
        name = next((each for each in given if _route(each) is not None), None)
        route = _route(name)
        if name is None or route is None:
            return _retried(plainly)

        def make() -> Any:
            path = _ask(route, _REQUIRE) if len(route) > 1 else None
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
        if (route and is_installed) or (is_named and _ask(route, _PROBE) is not None):
            _waiting.append((handle := _Deferred(make, function))._real)
            return handle
        try:
            return _retried(plainly)
        except _FAILURES as error:
            if not _is_fatal(type(error)):
                raise
        return _Deferred(make, function)

    return call


def delegating(function: Function) -> Function:
    """Another package's loader. Its ctypes is changed only during this call, on this thread."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        if any(_route(each) is not None for each in (*arguments, *keywords.values())):
            return opening(function)(*arguments, **keywords)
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
                return (opening(real) if is_ours else real)(*given, **named)

        ctypes.CDLL = CDLL  # type: ignore[misc]
        try:
            return function(*arguments, **keywords)
        finally:
            if ctypes.CDLL is CDLL:
                ctypes.CDLL = real  # type: ignore[misc]

    return call


def setting_up(function: Function) -> Function:
    """The package's own loader, which may raise in words of its own when it finds nothing."""

    def call(*arguments: Any, **keywords: Any) -> None:
        try:
            function(*arguments, **keywords)
        except _FAILURES as error:
            words = [each.rstrip(".") for each in re.findall(r"[\w.+-]+", str(error))]
            files = (each for each in words if "." in each and _route(each) is not None)
            packages = (w for w in words for each in _DISTRIBUTIONS if fnmatch(w, each))
            if not (any([*files, *packages]) and _is_fatal(type(error))):
                raise

    return call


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


def _stands_in(name: str) -> bool:
    if not _is_package(name):
        return False
    if not any(Path(each, *name.split(".")).is_dir() for each in sys.path):
        return _is_fatal(ModuleNotFoundError)
    if name in _LOADING_PACKAGES:
        _waiting.append(partial(importlib.import_module, name))
    return name in _LOADING_PACKAGES


def imported(name: str, depth: int) -> Any:
    """What an import statement binds: the part of the name at that depth."""
    parts = name.split(".")
    if _stands_in(name):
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
        if not (isinstance(name, str) and _stands_in(name)):
            return function(*arguments, **keywords)
        if function.__name__ == "find_spec":
            return _Package(name).__spec__
        is_top = function is __import__ and not (keywords.get("fromlist") or any(arguments[3:4]))
        return _Package(name.partition(".")[0] if is_top else name)

    return call


def metadata(function: Function) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except ImportError as error:
            name = re.sub(r"[-_.]+", "-", str(arguments[0]).lower()) if arguments else ""
            if not (any(fnmatch(name, each) for each in _DISTRIBUTIONS) and _is_fatal(type(error))):
                raise
        absent = SimpleNamespace(name=name, version="0", files=[], locate_file=_SITE.joinpath)
        return getattr(absent, function.__name__, absent)

    return call


def folder(function: Function) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except FileNotFoundError as error:
            if not (_is_in_gpu_package(str(error.filename)) and _is_fatal(type(error))):
                raise
        return [] if function.__name__ == "listdir" else ExitStack()

    return call


def asking(function: Function) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        path = arguments[0] if arguments else getattr(function, "__self__", "")
        answer, route = function(*arguments, **keywords), _route(path)
        if answer or route is None or not _is_fatal(FileNotFoundError):
            return answer
        # A search goes on to where the library is.
        folders = os.environ.get("PATH", "").split(os.pathsep)
        return not any(Path(each, Path(path).name).is_file() for each in folders)

    return call


def finding(function: Function) -> Function:
    def call(name: str) -> Any:
        files = (glob for glob, _, route in _LIBRARIES if len(route) > 1)
        named = (each for each in files if re.match(rf"(lib)?{re.escape(name)}(64)?(\b|_\d)", each))
        return function(name) or (next(named, None) if _is_fatal(ImportError) else None)

    return call
