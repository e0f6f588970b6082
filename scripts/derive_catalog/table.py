"""Condensing an API into its function table: a default for each prefix, and the exceptions."""

from __future__ import annotations

from typing import Any

from wheelkit.catalog import Library
from wheelkit.catalog.field import Field
from wheelkit.catalog.functions import read_failure
from wheelkit.catalog.patterns import PatternTable, selects
from wheelkit.proxy.failure import Failure, NullObject, Throw, Write, Zeros

from . import DerivationError
from .api import Api
from .classify import Classifier
from .headers import Prototype
from .rules import Rules

# An API often gains such a function in a later release, and an integer from one is a crash.
_TEXT_SUFFIXES = ("GetErrorString", "GetErrorName", "GetStatusString", "GetStatusName")
_SNAKE_CASE_TEXT_SUFFIXES = ("status_to_string", "get_status_name", "get_status_description")


def derive_table(library: Library, rules: Rules, api: Api) -> dict[str, Any]:
    """The content of the library's file in data/functions."""
    documented = rules.documented
    known_variables = documented.get("variables", [])
    new_variables = [name for name in sorted(api.variables) if not selects(name, known_variables)]
    failures = _failures(library, rules, api)
    on_win32 = {each.symbol: each for each in api.functions_on_win32}
    table = {
        "variables": known_variables + new_variables,
        "on-missing": {name: _as_toml(failure) for name, failure in failures.items()},
        "registration": documented.get("registration", {}),
        "hands-out": documented.get("hands-out", {}),
        "ordinals": {**_ordinals(api), **documented.get("ordinals", {})},
        "wide-arguments": {
            name: wide
            for name, failure in failures.items()
            if failure and name in on_win32 and (wide := _wide_arguments(on_win32[name], failure))
        },
        "argument-bytes": {
            **{name: on_win32[name].stdcall_bytes for name in sorted(on_win32)},
            **documented.get("argument-bytes", {}),
        },
    }
    return {key: value for key, value in table.items() if value}


def _failures(library: Library, rules: Rules, api: Api) -> dict[str, Failure | None]:
    classifier = Classifier(rules, api.constants, library.title)
    general: dict[str, Failure | None] = {}
    for prefix in rules.default:
        general[f"{prefix}*"] = Failure(api.constants[rules.error])
    for prefix in rules.default[:1]:
        suffixes = _SNAKE_CASE_TEXT_SUFFIXES if prefix.endswith("_") else _TEXT_SUFFIXES
        if not library.stdcall:
            general |= {prefix + suffix: Failure(classifier.text) for suffix in suffixes}
    for name, value in rules.documented.get("on-missing", {}).items():
        value = classifier.text if value == "{text}" else value
        general[name] = read_failure(Field(value, library.name, "rules.toml", name))

    covered = PatternTable(general)
    exceptions: dict[str, Failure | None] = {}
    decided: dict[str, Failure | None] = {}
    problems = []
    for function in api.functions:
        name = function.symbol
        if not library.owns(name):
            problems.append(f"`symbols` misses {function}")
        elif registration := rules.documented.get("registration", {}).get(name):
            if registration["arguments"] != len(function.parameters):
                problems.append(f"the registration does not fit {function}")
        elif name not in rules.documented.get("on-missing", {}):
            try:
                failure = classifier.failure(function)
            except DerivationError as error:
                problems.append(str(error))
                continue
            if decided.setdefault(name, failure) != failure:
                problems.append(f"releases disagree on {function}")
            if not serves(covered.get(name), failure, function):
                exceptions[name] = failure
    if problems:
        raise DerivationError("\n".join(dict.fromkeys(problems)))
    return general | dict(sorted(exceptions.items()))


def serves(given: Failure | None, wanted: Failure | None, function: Prototype) -> bool:
    """Whether a caller sees `given` as `wanted`: nobody reads the result of a void function."""
    if given and wanted and function.result.kind == "void" and isinstance(given.returns, int):
        return given.writes == wanted.writes
    return given == wanted


def _ordinals(api: Api) -> dict[str, str]:
    return {
        str(ordinal): name for binary in api.binaries for name, ordinal in binary.ordinal_of.items()
    }


def _wide_arguments(function: Prototype, failure: Failure) -> list[int]:
    last = max((write.argument for write in failure.writes), default=0)
    return [
        index
        for index, parameter in enumerate(function.parameters[:last])
        if parameter.type.kind != "pointer" and parameter.type.size == 8
    ]


def _as_toml(failure: Failure | None) -> object:
    if failure is None:
        return False
    if isinstance(failure.returns, Throw):
        return {"throws": True}
    result: object = failure.returns
    if isinstance(result, Zeros):
        result = {"zeros": result.size} | ({"by-value": True} if result.by_value else {})
    elif isinstance(result, NullObject):
        result = {"object": True}
    elif not failure.writes:
        return result
    writes = [_write_as_toml(write) for write in failure.writes]
    return {"returns": result} | ({"writes": writes} if writes else {})


def _write_as_toml(write: Write) -> dict[str, object]:
    row: dict[str, object] = {"argument": write.argument, "value": write.value}
    if write.size != 4 and not isinstance(write.value, str):
        row["size"] = write.size or "pointer"
    return row
