"""Whether a C++ name is a function's or a variable's, by the Itanium ABI and by Microsoft's."""

import re

from wheelkit.core.binary import SymbolKind

# Tables, type information and guard variables. Other special names are thunks and TLS wrappers.
_ITANIUM_DATA = re.compile(r"_Z(T[VTISCA]|G[VR])")
_TOKEN = re.compile(
    r"(?P<length>\d+)|L[a-z]n?\d+E|(?P<opens>[NIJF])|(?P<closes>E)|[ST][0-9A-Z]*_|A\d*_|[CD]\d|S[a-z]|D[a-z]"
    r"|[a-zBKOPRVM]"
)


def kind_of_mangled(name: str) -> SymbolKind:
    """ "unproven" for any other name, or one with an expression in it."""
    if name.startswith("?"):
        # A function's ends with its exception specification, and a variable's with a qualifier.
        return "function" if name.endswith(("Z", "_E")) else "data"
    if _ITANIUM_DATA.match(name):
        return "data"
    if re.match(r"_Z([a-z]{2}|T[hvcHW])", name):  # only a function can be an operator
        return "function"
    end = _end_of_name(name) if name.startswith("_Z") else None
    # Only a function has types after its name.
    return "unproven" if end is None else "data" if end == len(name) else "function"


def _end_of_name(name: str) -> int | None:
    position, depth = 4 if name.startswith("_ZSt") else 2, 0
    while token := _TOKEN.match(name, position):
        position = token.end() + int(token["length"] or 0)
        depth += bool(token["opens"]) - bool(token["closes"])
        if not depth and token[0] != "B" and not name.startswith(("I", "B"), position):
            return position if position <= len(name) else None
    return None
