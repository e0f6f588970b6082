"""The texts that an expression may stand for, such as a module's name or a library's path.

Each expression has a set of texts, and a list or a dictionary has those of its items.
"""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from itertools import islice, product

from wheelkit.archive import PREFIX

Texts = frozenset[str]

# Any text.
UNKNOWN = "*"
# These start a text that is something else: a value from the user's environment, a function, the
# handle of a library, or the outcome of a look at whether a file is there.
OUTSIDE, FUNCTION, HANDLE, SEARCHED = "<", "\ue000", "\ue001", "\ue002"
# In a function that other files call, this character and the ones after it are its parameters.
FIRST_PARAMETER = 0xE100
PARAMETER = re.compile("[\ue100-\ue1ff]")

# Follows the name of a module whose file `find_spec` has found.
SPEC_SUFFIX = ".spec"

ANYTHING = frozenset({UNKNOWN})
NOTHING: Texts = frozenset()
ATTRIBUTES = {
    **{"pardir": "..", "sep": "/", "pathsep": ";"},
    **{"prefix": PREFIX, "exec_prefix": PREFIX, "environ": OUTSIDE},
}

_MOST_TEXTS, _LONGEST_TEXT = 64, 1 << 12
_JOINS_PATHS = re.compile(r"join(path)?|(Pure)?(Windows|Posix)?Path")
_KEEPS_ARGUMENT = re.compile(
    r"(abs|real|norm|fs)path|fs(en|de)code|str|list|tuple|set|sorted|reversed|filter|iter|next"
    r"|enumerate|spec_from_file_location|ExtensionFileLoader|glob|iglob"
)
_KEEPS_OWNER = re.compile(r"resolve|absolute|as_posix|strip|encode|copy|items|keys|values|pop")
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[sdr]")


def union(groups: Iterable[Iterable[str]]) -> Texts:
    texts = {text for group in groups for text in group}
    if len(texts) > _MOST_TEXTS:
        return frozenset({UNKNOWN, *sorted(texts)[: _MOST_TEXTS - 1]})
    return frozenset(texts)


def joined(glue: str, parts: Sequence[Texts]) -> Texts:
    """Every way to take one text from each part. A number, for one, has no text of its own."""
    choices = [sorted({plain(text) for text in part} or ANYTHING) for part in parts]
    combinations = islice(product(*choices), _MOST_TEXTS + 1)
    texts = (glue.join(combination) for combination in combinations)
    return union([[text if len(text) < _LONGEST_TEXT else UNKNOWN for text in texts]])


def plain(text: str) -> str:
    """A function or a handle may have any value."""
    return UNKNOWN if text.startswith((FUNCTION, HANDLE, SEARCHED)) else text


def formatted(templates: Texts, values: Texts) -> Texts:
    """For `%` and `format`. Any of the values may go in any field."""
    results = []
    for template in templates:
        first, *others = _FORMAT_FIELD.split(template)
        parts = [frozenset({first})]
        for piece in others:
            parts += [values, frozenset({piece})]
        results.append(joined("", parts))
    return union(results)


def result_of_call(name: str, owner: Texts | None, arguments: Sequence[Texts]) -> Texts:
    """For the standard library's functions on paths and texts. `owner` has a method's object."""
    if name == "getenv" or (name == "get" and owner == frozenset({OUTSIDE})):
        return union([{OUTSIDE}, *arguments[1:]])
    if name == "dirname" or (name == "split" and owner is None):
        return joined("/", [*arguments, frozenset({".."})])
    if name == "find_spec":
        return joined("", [*arguments[:1], frozenset({SPEC_SUFFIX})])
    if name == "find_library":
        return joined("", [*arguments[:1], ANYTHING]) | joined("", [_LIB, *arguments[:1], ANYTHING])
    if owner is not None and (result := _result_of_method(name, owner, arguments)):
        return result
    if _JOINS_PATHS.fullmatch(name) and arguments:
        return joined("/", [owner, *arguments] if owner and name == "joinpath" else arguments)
    if _KEEPS_ARGUMENT.fullmatch(name) and arguments:
        return arguments[-1]
    return ANYTHING


_LIB = frozenset({"lib"})


def _result_of_method(name: str, owner: Texts, arguments: Sequence[Texts]) -> Texts | None:
    if name == "format":
        return formatted(owner, union(arguments))
    if name == "join" and owner == {";"}:
        return union(arguments)
    if name == "join" and UNKNOWN not in owner:
        return ANYTHING
    if name in ("glob", "rglob", "iterdir") and UNKNOWN not in owner:
        return joined("/", [owner, arguments[0] if arguments else ANYTHING])
    if name == "get":
        return union([owner, *arguments[1:]])
    return owner if _KEEPS_OWNER.fullmatch(name) else None


def as_glob(text: str) -> str:
    """With `*` for every part that is not known."""
    return re.sub(r"[*<\ue000-\ue1ff]+", UNKNOWN, plain(text))


def may_be(text: str, name: str) -> bool:
    return fnmatch.fnmatchcase(name, as_glob(text).replace("[", "[[]").replace("?", "[?]"))


def file_name_of(text: str) -> str:
    return re.split(r"[/\\]", as_glob(text))[-1]


def says_nothing(name: str) -> bool:
    """Of a glob such as `lib*.so.*`, which fits any library."""
    return UNKNOWN in name and not re.sub(r"^lib|\.(so|dll|pyd|dylib)|[*._\d]", "", name)
