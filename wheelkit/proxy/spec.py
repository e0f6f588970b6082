"""The description of a proxy, from which either format's writer makes the file."""

import hashlib
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from wheelkit.core.binary import SymbolId
from wheelkit.proxy.failure import Failure, Registration
from wheelkit.proxy.hook import Hook

CONTROL_SYMBOL = "wheelkit_control"
NAME_MARK = "-lazy-"
_TAG_LENGTH = 12


class LazyFunction(NamedTuple):
    id: SymbolId
    failure: Failure | None = None
    registration: Registration | None = None
    # Bytes of arguments that the function removes from the stack on 32-bit Windows.
    popped: int = 0
    # Replaces an integer failure value once the library has shut down at exit.
    exit_result: int | None = None
    # It is a variable, and this stands in for it: "zeros", "object" or "type".
    placeholder: str = ""


class Search(NamedTuple):
    """Where the hook looks. hooks/base/table.h explains each field."""

    driver: bool = False
    family: str = ""
    site: str = "."
    shipped_in: str = ""
    run_path: tuple[str, ...] = ()
    pip_folders: tuple[str, ...] = ()
    other_folders: tuple[str, ...] = ()
    homes: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    drivers: tuple[str, ...] = ()
    relatives: tuple[tuple[str, str], ...] = ()
    companion_callers: tuple[str, ...] = ()


class ProxySpec(NamedTuple):
    library: str
    arch: str
    hook: Hook
    functions: tuple[LazyFunction, ...]
    search: Search
    # Who needs the library. It also keeps two packages' proxies from sharing a name.
    importer: str
    advice: str = ""
    # ELF: the version names that importers ask of the library.
    versions: tuple[str, ...] = ()
    skips_at_exit: bool = False
    was_delayed: bool = False
    # ELF: the hook loads the library with the proxy, and binds its one importer to it.
    is_optional: bool = False


class Proxy(NamedTuple):
    name: str
    content: bytes
    # ELF: the proxy's own name for each function.
    symbols: Mapping[SymbolId, str]


def proxy_tag(file_name: str) -> str | None:
    """The hash in a proxy's name."""
    match = re.search(rf"{NAME_MARK}([0-9a-f]{{{_TAG_LENGTH}}})\b", file_name)
    return match[1] if match else None


def named_by_content(write: Callable[[str], Proxy]) -> Proxy:
    """Write a proxy whose name covers all its bytes, since loaders match libraries by name."""
    draft = write("0" * _TAG_LENGTH)
    return write(hashlib.sha256(draft.content).hexdigest()[:_TAG_LENGTH])
