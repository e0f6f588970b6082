"""What Python code does that bears on loading binaries."""

import builtins
import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from wheelkit.pysource.statements import Span

Kind = Literal[
    "import",
    "open",  # a binary, by its path or its name
    "use",  # a function of a library that was opened
    "folder",  # added to the search for DLLs
    "path",  # added to PATH
    "lookup",  # of a distribution's metadata
    "variable",  # of the environment, which must be set
    "listing",  # of a folder
    "question",  # whether a file, a module or a library is there
    "raise",
    "call",  # of any other function
    "unread",  # a statement that cannot be parsed, and may import or open something
]
Mark = Literal[
    "attribute",  # the function is reached through an object or a module
    "global",  # an argument is RTLD_GLOBAL
    "followed",  # the function is the file's own, and its events come next
    "passed",  # the function is only handed to other code, with arguments that are unknown
    "dropped",  # the statement does not use the result
    "tested",  # it is part of the condition of an `if`
    "required",  # code raises if the answer to this question is no, or this is that error
    "handling",  # it happens in an `except` clause
    "wrapped",  # an earlier repair has edited the call
    "forgiven",  # and it no longer fails for a missing library
]

# The functions of other packages that make each kind of event.
CTYPES_OPENERS = {"CDLL", "WinDLL", "PyDLL", "LoadLibrary", "dlopen", "load_nvidia_dynamic_lib"}
MODULE_OPENERS = {"module_from_spec", "exec_module", "load_module", "load_dynamic", "load_library"}
OPENERS = CTYPES_OPENERS | MODULE_OPENERS
IMPORTERS = {"__import__", "import_module"}
FOLDER_ADDERS = {"add_dll_directory", "AddDllDirectory", "SetDllDirectoryA", "SetDllDirectoryW"}
LOOKUPS = {"distribution", "version", "files", "metadata", "get_distribution"}
QUESTIONS = {"exists", "isfile", "isdir", "is_file", "is_dir", "find_library", "find_spec", "which"}
LISTINGS = {"glob", "rglob", "iglob", "listdir", "iterdir", "scandir", "walk"}

ANY_ERROR = "*"
# What each kind of event raises when a library is missing. `except ModuleNotFoundError` does not
# catch the ImportError of an extension module that cannot load.
MODULE_FAILS = frozenset({"ImportError"})
PACKAGE_IS_MISSING = frozenset({"ImportError", "ModuleNotFoundError", "PackageNotFoundError"})
FILE_IS_MISSING = frozenset(
    {"OSError", "IOError", "EnvironmentError", "WindowsError", "FileNotFoundError"}
)
PATHFINDER_FAILS = frozenset({"RuntimeError", "DynamicLibNotFoundError"})
_CATCHES_ALL = {ANY_ERROR, "Exception", "BaseException"}
_EXCEPTION_CLASS = re.compile(
    r"([A-Z]\w*)?(Error|Exception|Warning|Exit|Interrupt|Iteration|Found)"
)
_HARMLESS_TAKER = re.compile(
    r"isinstance|issubclass|callable|super|print|(has|get|set)attr|wraps|(lru_)?cache|(cached_)?property"
    r"|staticmethod|classmethod|abstractmethod|overload|setter|contextmanager"
)


class Handler(NamedTuple):
    """An `except` clause, or anything else that may stop an exception."""

    line: int
    catches: frozenset[str] = frozenset({ANY_ERROR})
    # None if code may carry on after it. Otherwise it always raises, and this has the classes.
    raises: frozenset[str] | None = None


class Event(NamedTuple):
    kind: Kind
    line: int
    # The modules, files or messages that it may be about. `*` stands for any text.
    texts: tuple[str, ...]
    # The function that is called.
    name: str = ""
    # For each `try` around it, innermost first, the clauses.
    handlers: tuple[tuple[Handler, ...], ...] = ()
    # No branch, loop or early return can skip it.
    is_certain: bool = False
    # It happens only after a look at whether a file is there.
    follows_search: bool = False
    # The statement of the file that leads to it; 0 in a function that other code calls.
    top_line: int = 0
    # The function that is called, or the whole of an import statement.
    span: Span | None = None
    # The call of the file's own function within which it happens, if any.
    caller: "Event | None" = None
    # By position and by keyword, the texts that a call passes.
    arguments: Mapping[int | str, frozenset[str]] = MappingProxyType({})
    marks: frozenset[Mark] = frozenset()


class Outcome(NamedTuple):
    """What becomes of an exception."""

    # The handler after which code may carry on, if there is one.
    survivor: Handler | None
    # Otherwise, the classes of what is raised in the end.
    errors: frozenset[str]


def outcome_of(event: Event, errors: frozenset[str]) -> Outcome:
    """No handler is judged by what it does: one that may not raise counts as survival."""
    for clauses in event.handlers:
        raised: set[str] = set()
        for handler in (clause for clause in clauses if _may_catch(clause, errors)):
            if handler.raises is None:
                return Outcome(handler, errors)
            raised |= handler.raises
        errors |= raised
    return Outcome(None, errors)


def _may_catch(handler: Handler, errors: frozenset[str]) -> bool:
    return ANY_ERROR in errors or not handler.catches.isdisjoint({*errors, *_CATCHES_ALL})


def caught_classes(names: Iterable[str]) -> frozenset[str]:
    """A name that is no exception class is a variable, which may hold any."""
    classes = {name if _is_exception_class(name) else ANY_ERROR for name in names}
    return frozenset(classes or {ANY_ERROR})


def raised_classes(name: str) -> frozenset[str]:
    """With its bases. Those of a class that is not built in are unknown."""
    error = getattr(builtins, name, None)
    if isinstance(error, type) and issubclass(error, BaseException):
        return frozenset(base.__name__ for base in error.__mro__)
    return frozenset({ANY_ERROR})


def is_harmless_taker(name: str) -> bool:
    """Whether a function or a decorator that is given a function lets its exceptions through."""
    return bool(_HARMLESS_TAKER.fullmatch(name))


def _is_exception_class(name: str) -> bool:
    return name in _CATCHES_ALL or bool(_EXCEPTION_CLASS.fullmatch(name))
