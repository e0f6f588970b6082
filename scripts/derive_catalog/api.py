"""Gathering all that the pinned sources say of one library."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product

from wheelkit.catalog import Library

from .exports import Exports
from .headers import Declarations, Prototype, parse
from .rules import Rules
from .sources import Source, sources

_WINDOWS_SDK = "mingw-w64-common"


@dataclass
class Api:
    # A symbol occurs once for each release that declares it.
    functions: list[Prototype] = field(default_factory=list)
    functions_on_win32: list[Prototype] = field(default_factory=list)
    variables: set[str] = field(default_factory=set)
    constants: dict[str, int] = field(default_factory=dict)
    binaries: list[Exports] = field(default_factory=list)


def read_api(library: Library, rules: Rules) -> Api:
    api = Api()
    for name in rules.sources + rules.binaries:
        exported = sources()[name].exports()
        api.binaries += [each for each in exported if library.has_file(each.file, each.format)]
    exports = {name for each in api.binaries for name in each.functions + each.variables}

    # Headers also declare device code and extensions that the library does not export.
    wanted = exports.__contains__ if exports else library.owns

    def read(source: Source, headers: list[str], macros: list[str], windows: bool) -> Declarations:
        sdk = sources()[_WINDOWS_SDK].include_folders()[0] if windows else None
        folders = source.include_folders()
        return parse(
            # An older release lacks some of the headers.
            [name for name in headers if any((folder / name).exists() for folder in folders)],
            folders=[folder for folder in folders if folder != sdk],
            defines=rules.defines + macros,
            constants=rules.constants,
            wanted=wanted,
            windows_sdk=sdk,
        )

    parses: list[tuple[list[str], list[str]]] = [(rules.headers, [])]
    parses += [(rules.headers, [macro]) for macro in rules.variants]
    parses += [([header], []) for header in rules.separate_headers]
    for name, (headers, macros) in product(rules.sources, parses):
        found = read(sources()[name], headers, macros, rules.windows_only)
        api.functions += found.functions
        api.variables.update(found.variables)
        api.constants.update(found.constants)
        if library.stdcall:
            api.functions_on_win32 += read(sources()[name], headers, macros, True).functions
    for binary in api.binaries:
        api.variables.update(filter(library.owns, binary.variables))
    return api
