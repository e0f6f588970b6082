"""Choosing a function's failure value from its prototype."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from wheelkit.catalog.patterns import PatternTable, selects
from wheelkit.proxy.failure import Failure, Write, Zeros

from . import DerivationError
from .headers import CType, Prototype
from .rules import Rules

_LARGEST_STRUCT_IN_REGISTERS = 16
# Callers read what these report even after an error. Other pointers may be the GPU's.
_QUERIES = ("*Version*", "*_version*", "*GetProperty", "*GetDeviceCount*", "*DeviceGetCount*")
_ERROR_DESCRIBERS = (
    *("*ErrorString", "*ErrorName", "*ResultString", "*ErrorMessage"),
    *("hsa_status_string", "amd_comgr_status_string", "rsmi_status_string"),
)


class Classifier:
    def __init__(self, rules: Rules, constants: Mapping[str, int], title: str) -> None:
        self.text = f"{title} could not be loaded"
        self._rules = rules
        self._constants = constants
        self._chosen = PatternTable(rules.returns)

    def failure(self, function: Prototype) -> Failure | None:
        if text := self._text_write(function):
            # The call does its job: it describes the error that another call gave.
            return Failure(0, (text,))
        result = self._result(function)
        if result is None:
            return None
        writes = tuple(self._writes(function))
        for write in writes:
            earlier = function.parameters[: write.argument]
            if any(each.type.kind in ("float", "struct") for each in earlier):
                raise DerivationError(f"the hook cannot find the out-parameter of {function}")
        return Failure(result, writes)

    def _result(self, function: Prototype) -> int | str | Zeros | None:
        chosen = self._chosen.get(function.symbol)
        if chosen is not None:
            if isinstance(chosen, str):
                return self._constants[chosen]
            return None if chosen is False else chosen
        result = function.result
        if (error := self._error_of(result)) is not None:
            return error
        if result.kind == "void":
            return None if self._rules.void_is_silent else 0
        if result.is_text:
            return self.text
        if result.pointee and result.pointee.kind == "struct" and result.pointee.const:
            # A description of the library, which callers read without a check.
            return Zeros(result.pointee.size) if result.pointee.size > 0 else 0
        if result.kind == "pointer":
            return 0
        if result.kind == "struct":
            fits_registers = result.size <= _LARGEST_STRUCT_IN_REGISTERS
            return None if fits_registers else Zeros(result.size, by_value=True)
        if result.kind == "integer" and "version" in function.symbol.lower():
            return 0
        raise DerivationError(f"no rule gives a failure value to {function}")

    def _error_of(self, type: CType) -> int | None:
        errors = self._rules.errors
        return next((self._constants[errors[name]] for name in type.names if name in errors), None)

    def _text_write(self, function: Prototype) -> Write | None:
        if selects(function.symbol, _ERROR_DESCRIBERS):
            for index, parameter in enumerate(function.parameters):
                if parameter.type.pointee and parameter.type.pointee.is_text:
                    return Write(index, self.text, None)
        return None

    def _writes(self, function: Prototype) -> Iterator[Write]:
        is_query = selects(function.symbol, _QUERIES)
        for index, parameter in enumerate(function.parameters):
            target = parameter.type.pointee
            if target is None or target.const:
                continue
            cleared = selects(f"{function.symbol}:{parameter.name}", self._rules.clears)
            if parameter.name == "errcode_ret":
                yield Write(index, self._constants[self._rules.error], target.size)
            elif target.kind == "pointer" and cleared:
                yield Write(index, 0, None)
            elif target.kind == "integer" and (is_query or cleared):
                is_size = "size_t" in parameter.type.names[0]
                yield Write(index, 0, None if is_size else target.size)
