"""Added by wheelkit. This package's own calls that load GPU libraries, or look for them, come here.

Most public functions here wrap the function that the package was about to call, so that
`CDLL(path)` becomes `opening(CDLL)(path)`. With `forgives`, the absence of a GPU library no longer
fails that call; any other failure still does. With `_DEFERS`, a lazy library that is sure to be
found later is not loaded until it is used.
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
    from collections.abc import Callable, Iterable

    Function = Callable[..., Any]

# Each row has a glob for a GPU library's file, the library's short name, and its route.
# The route is the path of its proxy, "+" if it loads with a lazy library, or "" if it cannot wait.
_LIBRARIES: list[tuple[str, str, str]] = []
# The short names of the libraries whose absence is forgiven. Others still fail when missing.
_DEMANDED: list[str] = []
# Globs for the folders in which GPU vendors' wheels put libraries, and for those wheels' names.
_FOLDERS: list[str] = []
_DISTRIBUTIONS: list[str] = []
# Packages whose import only loads libraries that can wait.
_LOADING_PACKAGES: list[str] = []
# Whether the wheel was repaired with --defer-preloads.
_DEFERS = False
# The file name of the hook, which is the native library that loads lazy libraries.
_HOOK = ""

_SITE = Path(__file__).absolute().parent
# What the hook can be asked to do, and its answer for a library that it cannot find.
_LOAD = 1
_PROBE = 2
_MISSING = 2
_FAILURES = (OSError, ImportError, RuntimeError)
# How glibc, musl, ctypes on Windows and cuda-pathfinder say that a file is not there.
_ABSENCE = re.compile(r"cannot open shared object|No such file|Could not find module|NotFound")
# The loads that were put off. A later load may turn out to depend on one of them.
_waiting: list[Callable[[], object]] = []


def _means_absence(error: BaseException) -> bool:
    return bool(_ABSENCE.search(f"{type(error).__name__} {error}"))


def _matches_file(file_name: str, glob: str) -> bool:
    # Windows lets a caller leave out the suffix.
    return fnmatch(file_name, glob) or fnmatch(f"{file_name}.dll", glob)


def _route(name: object) -> str | None:
    """The route of the GPU library with this path or short name, or None for anything else."""
    path = os.fsdecode(name) if isinstance(name, (str, bytes, os.PathLike)) else ""
    file_name = Path(path).name
    for glob, short_name, route in _LIBRARIES:
        if _matches_file(file_name, glob) or path.lower() == short_name:
            return route
    if _is_in_gpu_package(path) and not os.path.exists(path):  # noqa: PTH110
        return ""
    return None


def _is_proxy(route: str) -> bool:
    return route not in ("", "+")


def _library_argument(arguments: Iterable[Any], keywords: dict[str, Any]) -> Any:
    """The first argument of a call that names a GPU library, or None."""
    for argument in (*arguments, *keywords.values()):
        if _route(argument) is not None:
            return argument
    return None


def _is_demanded(path: str) -> bool:
    """Whether the library at this path is one whose absence is forgiven."""
    if _is_in_gpu_package(path):
        return True
    file_name = Path(path).name
    for glob, short_name, _ in _LIBRARIES:
        is_match = _matches_file(file_name, glob) or file_name.lower() == short_name
        if is_match and short_name in _DEMANDED:
            return True
    return False


def _file_names() -> list[str]:
    """The files that a missing package is said to hold, so that code which picks one succeeds."""
    globs = [glob for glob, short_name, _ in _LIBRARIES if short_name in _DEMANDED]
    names = [glob.replace("*", "") for glob in globs]
    return list(dict.fromkeys(names))


def _is_gpu_distribution(name: str) -> bool:
    return any(fnmatch(name, glob) for glob in _DISTRIBUTIONS)


def _is_gpu_folder(path: str) -> bool:
    """Whether a path relative to site-packages is one of `_FOLDERS`, or is above or inside one."""
    parts = path.split("/")
    for glob in _FOLDERS:
        # `map` stops at the end of the shorter path.
        part_matches = map(fnmatch, parts, glob.split("/"))
        if all(part_matches):
            return True
    return False


def _absolute(path: object) -> str:
    return os.path.abspath(str(path)).replace("\\", "/")  # noqa: PTH100


def _is_in_gpu_package(path: str) -> bool:
    """Whether the path leads into a GPU vendor's package, installed or not."""
    if not os.path.dirname(path):  # noqa: PTH120
        return False
    absolute = _absolute(path)
    for site in (_SITE, *sys.path):
        prefix = f"{_absolute(site)}/"
        if absolute.startswith(prefix) and _is_gpu_folder(absolute[len(prefix) :]):
            return True
    return False


def _ask(proxy: str, operation: int) -> str | None:
    """Asks the hook to load a proxy's library, or to probe for it.

    Returns the library's path, "" if it is there but not loaded, or None if it is missing.
    """
    path = _SITE / proxy
    # PyDLL keeps the GIL, which lets the hook read sys.path. A loaded copy serves every proxy.
    try:
        hook = ctypes.PyDLL(_HOOK)
    except OSError:
        hook = ctypes.PyDLL(str(path.with_name(_HOOK)))
    text = ctypes.create_string_buffer(1 << 16)
    room = ctypes.c_size_t(len(text))
    answer = hook.wheelkit_ask(os.fsencode(path), operation, text, room)
    if answer == _MISSING:
        return None
    return os.fsdecode(text.value)


def _retried(call: Callable[[], Any]) -> Any:
    """Makes the call. If it fails, runs the loads that were put off and makes it once more."""
    try:
        return call()
    except _FAILURES:
        if not _waiting:
            raise
    while _waiting:
        load = _waiting.pop(0)
        with suppress(*_FAILURES):
            load()
    return call()


class _Absent:
    """A function of a missing library. It accepts `argtypes` and the like.

    A call tries to load the library again, and so raises the loader's error if it is still missing.
    """

    def __init__(self, load: Callable[[], Any], name: str) -> None:
        self._load = load
        self.__name__ = name

    def __call__(self, *arguments: object) -> Any:
        function = getattr(self._load(), self.__name__)
        for name in {"argtypes", "restype", "errcheck"} & vars(self).keys():
            setattr(function, name, getattr(self, name))
        return function(*arguments)


class _Deferred:
    """Stands for a library's handle, and loads the library when the handle is first used."""

    def __init__(self, make: Callable[[], Any], function: object, name: str) -> None:
        kind = function if isinstance(function, type) else ctypes.CDLL
        # Plain assignment would go through `__setattr__`, which loads the library.
        vars(self).update(_make=make, _made=[], _class=kind, _name=name)

    def _real(self) -> Any:
        if not self._made:
            self._made.append(self._make())
        return self._made[0]

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """Lets `isinstance(handle, CDLL)` hold without loading the library."""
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


def _can_wait(path: str, route: str) -> bool:
    """Whether the library is sure to be found later, and as the same copy that would load now."""
    # A path can wait only if it is in a vendor's package, because the hook looks there too.
    if route and _is_in_gpu_package(path) and Path(path).exists():
        return True
    is_bare_name = not os.path.dirname(path)  # noqa: PTH120
    return is_bare_name and _is_proxy(route) and _ask(route, _PROBE) is not None


def opening(function: Function, forgives: bool = True) -> Function:
    """Wraps a function that opens a library, such as `ctypes.CDLL`.

    The call returns a `_Deferred` if the library can wait, or if its absence is forgiven.
    """

    def call(*arguments: Any, **keywords: Any) -> Any:
        original_call = partial(function, *arguments, **keywords)
        name = _library_argument(arguments, keywords)
        route = _route(name)
        if name is None or route is None:
            return _retried(original_call)

        def make() -> Any:
            # The hook may find the library in a folder that the original call does not search.
            found_path = _ask(route, _LOAD) if _is_proxy(route) else None
            try:
                return _retried(original_call)
            except OSError:
                if not found_path:
                    raise
                return function(found_path, *arguments[1:], **keywords)

        path = os.fsdecode(name)
        if _DEFERS and _can_wait(path, route):
            handle = _Deferred(make, function, path)
            _waiting.append(handle._real)
            return handle
        try:
            return _retried(original_call)
        except _FAILURES as error:
            is_forgiven = forgives and _means_absence(error) and _is_demanded(path)
            if not is_forgiven:
                raise
        return _Deferred(make, function, path)

    return call


def _intercepting_class(real: Any, forgives: bool) -> Any:
    """A replacement for `ctypes.CDLL` that sends this thread's loads through `opening`.

    Code may keep the class or derive from it, so it acts as `real` once it is out of `ctypes`.
    """
    thread = threading.get_ident()

    class Alike(type):
        def __instancecheck__(cls, other: object) -> bool:
            if cls is CDLL:
                return isinstance(other, real)
            return super().__instancecheck__(other)

    class CDLL(real, metaclass=Alike):  # type: ignore[misc]
        def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
            if cls is not CDLL:
                return super().__new__(cls)
            is_intercepting = ctypes.CDLL is CDLL and threading.get_ident() == thread
            if is_intercepting:
                return opening(real, forgives)(*arguments, **keywords)
            return real(*arguments, **keywords)

    return CDLL


def delegating(function: Function, forgives: bool = True) -> Function:
    """Wraps another package's function that loads libraries, so that `opening` sees its loads.

    `ctypes.CDLL` is replaced only during the call, and acts differently only on this thread.
    """

    def call(*arguments: Any, **keywords: Any) -> Any:
        if _library_argument(arguments, keywords) is not None:
            return opening(function, forgives)(*arguments, **keywords)
        real = ctypes.CDLL
        is_already_replaced = real.__module__ != "ctypes"
        if is_already_replaced:
            return function(*arguments, **keywords)

        replacement = _intercepting_class(real, forgives)
        ctypes.CDLL = replacement  # type: ignore[misc]
        try:
            return function(*arguments, **keywords)
        finally:
            if ctypes.CDLL is replacement:
                ctypes.CDLL = real  # type: ignore[misc]

    return call


def _is_installed(distribution: str) -> bool:
    # This import is slow, and only a failure leads here.
    from importlib.metadata import distributions

    return any(True for _ in distributions(name=distribution))


def _named_absence(error: BaseException) -> str | None:
    """A GPU library or distribution that the error names, and that really is missing."""
    for word in re.findall(r"[\w.+-]+", str(error)):
        name: str = word.rstrip(".")
        is_library_file = "." in name and _route(name) is not None
        if is_library_file:
            try:
                ctypes.CDLL(name)
            except OSError:
                return name
        elif _is_gpu_distribution(name) and not _is_installed(name):
            return name
    return None


def _own_function(function: Function, substitute: Callable[[str], object]) -> Function:
    """Wraps a function of the package that raises its own error when it finds no library.

    If the error names a missing GPU library or distribution, the result is `substitute(name)`.
    """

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
    """Wraps a function of the package whose result is not used."""
    return _own_function(function, lambda name: None)


def searching(function: Function) -> Function:
    """Wraps a function of the package that returns a library's path.

    For a missing library the result is its bare name, which fails only when it is opened.
    """
    return _own_function(function, str)


def loading(function: Function) -> Function:
    """Wraps a function of the package that returns a library's handle."""
    return _own_function(function, opening(ctypes.CDLL))


class _Package(ModuleType):
    """Stands for a package that only holds libraries. It never enters `sys.modules`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        path = name.replace(".", "/")
        found = (Path(site, path) for site in sys.path if Path(site, path).is_dir())
        self.__path__ = [str(next(found, _SITE / path))]
        self.__file__ = str(Path(self.__path__[0], "__init__.py"))
        self.__spec__ = ModuleSpec(name, None, origin=self.__file__)
        self.__spec__.submodule_search_locations = self.__path__

    def __getattr__(self, name: str) -> Any:
        full_name = f"{self.__name__}.{name}"
        if _is_gpu_package(full_name):
            return _Package(full_name)
        return getattr(importlib.import_module(self.__name__), name)


def _is_gpu_package(name: str) -> bool:
    """Whether a dotted name, such as `nvidia.cublas`, is one of `_FOLDERS` or is above one."""
    path = name.replace(".", "/")
    depth = path.count("/") + 1
    for glob in _FOLDERS:
        leading_parts = glob.split("/")[:depth]
        if fnmatch(path, "/".join(leading_parts)):
            return True
    return False


def _stands_in(name: str, forgives: bool) -> bool:
    """Whether a `_Package` takes the place of this import.

    If the package is installed and its import can wait, that import is added to `_waiting`.
    """
    if not _is_gpu_package(name):
        return False
    parts = name.split(".")
    is_installed = any(Path(site, *parts).is_dir() for site in sys.path)
    if not is_installed:
        return forgives
    if name not in _LOADING_PACKAGES:
        return False
    _waiting.append(partial(importlib.import_module, name))
    return True


def imported(name: str, depth: int, forgives: bool = True) -> Any:
    """Takes the place of an import statement, and returns what that statement would bind.

    `depth` says which part of the name is bound: 0 for `import a.b`, 1 for `from a import b`.
    """
    parts = name.split(".")
    if _stands_in(name, forgives):
        bound_name = ".".join(parts[: depth + 1])
        return _Package(bound_name)
    if depth == 0:
        return __import__(name)
    parent_name, _, child = name.rpartition(".")
    parent = __import__(parent_name, fromlist=[child])
    if hasattr(parent, child):
        return getattr(parent, child)
    return importlib.import_module(name)


def importing(function: Function) -> Function:
    """Wraps `import_module`, `__import__` or `find_spec`, so that a `_Package` can stand in."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        name = arguments[0] if arguments else None
        if not isinstance(name, str) or not _stands_in(name, forgives=True):
            return function(*arguments, **keywords)
        if function.__name__ == "find_spec":
            return _Package(name).__spec__
        if function is __import__:
            # Without a `fromlist`, its fourth argument, it returns the top-level package.
            has_fromlist = keywords.get("fromlist") or any(arguments[3:4])
            if not has_fromlist:
                return _Package(name.partition(".")[0])
        return _Package(name)

    return call


class _File(PurePosixPath):
    """An entry of a missing distribution's list of files."""

    def locate(self) -> Path:
        return _SITE / self


def _absent_distribution(name: str) -> SimpleNamespace:
    """Stands for the `importlib.metadata.Distribution` of a GPU wheel that is not installed."""
    files = []
    for file_name in _file_names():
        library_folder = _FOLDERS[0].replace("*", "")
        files.append(_File(library_folder, file_name))
    return SimpleNamespace(name=name, version="0", files=files, locate_file=_SITE.joinpath)


def metadata(function: Function) -> Function:
    """Wraps a lookup such as `importlib.metadata.version`, to answer for a missing GPU wheel."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except ImportError:
            given = str(arguments[0]) if arguments else ""
            # `importlib.resources.files` comes here too, with the name of a package.
            if _is_gpu_package(given):
                return Path(_Package(given).__path__[0])
            name = re.sub(r"[-_.]+", "-", given.lower())
            if not _is_gpu_distribution(name):
                raise
        absent = _absent_distribution(name)
        # `version` and `files` return the attribute of that name, and `distribution` the whole.
        return getattr(absent, function.__name__, absent)

    return call


def folder(function: Function) -> Function:
    """Wraps a function such as `os.add_dll_directory`, to forgive a missing GPU folder."""

    def call(path: Any) -> Any:
        try:
            return function(path)
        except FileNotFoundError:
            is_in_toolkit = "NVIDIA GPU Computing Toolkit" in str(path)
            if not (_is_in_gpu_package(str(path)) or is_in_toolkit):
                raise
        # Like the real result, this can be closed or used in a `with` statement.
        return ExitStack()

    return call


def _listed_path(owner: object, arguments: tuple[Any, ...]) -> Path:
    """The folder or pattern of a listing: `lib/*.so` for `Path("lib").glob("*.so")`."""
    parts = []
    if isinstance(owner, Path):
        parts.append(os.fsdecode(owner))
    if arguments:
        parts.append(os.fsdecode(arguments[0]))
    return Path(*parts)


def _is_missing_gpu_folder(path: str) -> bool:
    return _is_in_gpu_package(path) and not find_paths(path)  # noqa: PTH207


def _pretended_names(path: Path, is_pattern: bool) -> list[str]:
    """The file names that the listing of a missing folder gives. There is always at least one."""
    names = _file_names()
    if is_pattern:
        names = [name for name in names if fnmatch(name, path.name)]
    return names or [path.name.replace("*", "")]


def listing(function: Function) -> Function:
    """Wraps `listdir`, `glob` and the like, so that a missing GPU folder seems to hold libraries.

    The function may also be a method of a path, such as `iterdir`.
    """

    def call(*arguments: Any, **keywords: Any) -> Any:
        owner = getattr(function, "__self__", None)
        kind = function.__name__
        # `listdir` also takes None, or the number of an open folder.
        is_by_path = all(isinstance(first, (str, bytes, os.PathLike)) for first in arguments[:1])
        if kind in ("walk", "scandir") or not is_by_path:
            return function(*arguments, **keywords)
        path = _listed_path(owner, arguments)
        is_pattern = kind.endswith("glob")
        place = path.parent if is_pattern else path
        if not _is_missing_gpu_folder(str(place)):
            return function(*arguments, **keywords)

        files = [place / name for name in _pretended_names(path, is_pattern)]
        if isinstance(owner, Path):
            return iter(files)
        if kind == "listdir":
            return [file.name for file in files]
        paths = [str(file) for file in files]
        return iter(paths) if kind == "iglob" else paths

    return call


def asking(function: Function) -> Function:
    """Wraps a question such as `isfile`, so that the answer is yes for a GPU library.

    It is used only where the package would raise if the answer were no.
    """

    def call(*arguments: Any, **keywords: Any) -> Any:
        path = arguments[0] if arguments else getattr(function, "__self__", "")
        return function(*arguments, **keywords) or _route(path) is not None

    return call


def _file_name_for(name: str) -> str | None:
    """The file name of the GPU library that `find_library` knows by a name such as `cudart`."""
    pattern = rf"(lib)?{re.escape(name)}(64)?(\b|_\d)"
    for glob, _, _ in _LIBRARIES:
        file_name = glob.rstrip("*")
        if re.match(pattern, file_name):
            return file_name
    return None


def finding(function: Function) -> Function:
    """Wraps `find_library`, so that it gives a file name even for a missing GPU library.

    It is used only where the package would raise if nothing were found.
    """

    def call(name: str) -> Any:
        return function(name) or _file_name_for(name)

    return call
