"""Reading declarations from C and C++ headers with libclang."""

from __future__ import annotations

import importlib.resources
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from clang.cindex import (  # type: ignore[import-untyped]
    CursorKind,
    Diagnostic,
    Index,
    LinkageKind,
    TranslationUnit,
    TypeKind,
    conf,
)

from . import DerivationError

Kind = Literal["void", "bool", "char", "integer", "enum", "float", "pointer", "struct"]

_KINDS: dict[Any, Kind] = {
    TypeKind.VOID: "void",
    TypeKind.BOOL: "bool",
    TypeKind.CHAR_S: "char",
    TypeKind.ENUM: "enum",
    TypeKind.FLOAT: "float",
    TypeKind.DOUBLE: "float",
    TypeKind.LONGDOUBLE: "struct",
    TypeKind.COMPLEX: "struct",
    TypeKind.RECORD: "struct",
    TypeKind.FUNCTIONPROTO: "struct",
    TypeKind.POINTER: "pointer",
    TypeKind.LVALUEREFERENCE: "pointer",
    TypeKind.CONSTANTARRAY: "pointer",
    TypeKind.INCOMPLETEARRAY: "pointer",
}
_CONSTANT = "wheelkit_constant_"


@dataclass(frozen=True)
class CType:
    kind: Kind
    # The spelling in the header, then that of each typedef behind it.
    names: tuple[str, ...]
    size: int
    const: bool
    pointee: CType | None

    @property
    def is_text(self) -> bool:
        return self.pointee is not None and self.pointee.kind == "char"


@dataclass(frozen=True)
class Parameter:
    name: str
    type: CType


@dataclass(frozen=True)
class Prototype:
    symbol: str
    result: CType
    parameters: tuple[Parameter, ...]
    # Known only from a parse for 32-bit Windows.
    stdcall_bytes: int | None

    def __str__(self) -> str:
        parameters = ", ".join(f"{each.type.names[0]} {each.name}" for each in self.parameters)
        return f"{self.result.names[0]} {self.symbol}({parameters})"


@dataclass(frozen=True)
class Declarations:
    functions: list[Prototype]
    variables: list[str]
    constants: dict[str, int]


def parse(
    headers: Sequence[str],
    *,
    folders: Sequence[Path],
    defines: Sequence[str],
    constants: Sequence[str],
    wanted: Callable[[str], bool],
    windows_sdk: Path | None = None,
) -> Declarations:
    """The `wanted` declarations of `headers`, and the values of the expressions `constants`.

    The target is x86-64 Linux, or 32-bit Windows if `windows_sdk` is given.
    """
    lines = [f"#include <{header}>" for header in ("stddef.h", *headers)]
    lines += [
        f"enum : long long {{ {_CONSTANT}{index} = (int)({expression}) }};"
        for index, expression in enumerate(constants)
    ]
    # libclang's wheel has no stddef.h and the like.
    compiler_headers = importlib.resources.files("ziglang") / "lib" / "include"
    arguments = ["-xc++", "-std=c++17", "-ferror-limit=0", "-w"]
    arguments += [f"-I{folder}" for folder in folders] + [f"-D{define}" for define in defines]
    if windows_sdk:
        arguments += ["--target=i686-w64-mingw32", "-nostdinc", f"-isystem{windows_sdk}"]
    else:
        arguments += ["--target=x86_64-linux-gnu"]
    unit = Index.create().parse(
        "api.cpp",
        [*arguments, f"-idirafter{compiler_headers}"],
        [("api.cpp", "\n".join(lines))],
        TranslationUnit.PARSE_SKIP_FUNCTION_BODIES,
    )
    _refuse_errors(unit, folders)

    found = Declarations([], [], {})
    for cursor in _top_level(unit.cursor):
        if cursor.kind == CursorKind.ENUM_DECL and cursor.location.file.name == "api.cpp":
            (constant,) = (each for each in cursor.get_children() if each.kind.is_declaration())
            expression = constants[int(constant.spelling.removeprefix(_CONSTANT))]
            found.constants[expression] = constant.enum_value
        elif cursor.kind in (CursorKind.FUNCTION_DECL, CursorKind.VAR_DECL):
            symbol, stdcall_bytes = _undecorate(cursor.mangled_name, windows=bool(windows_sdk))
            if cursor.linkage != LinkageKind.EXTERNAL or not wanted(symbol):
                continue
            if cursor.kind == CursorKind.VAR_DECL:
                found.variables.append(symbol)
            elif not _is_inline(cursor):
                parameters = tuple(
                    Parameter(each.spelling, _read_type(each.type))
                    for each in cursor.get_arguments()
                )
                result = _read_type(cursor.result_type)
                found.functions.append(Prototype(symbol, result, parameters, stdcall_bytes))
    return found


def _refuse_errors(unit: Any, folders: Sequence[Path]) -> None:
    """Clang reads an unknown type as int, so an error in a vendor's header could mislead."""
    ours = ("api.cpp", *map(str, folders))
    for problem in unit.diagnostics:
        file = problem.location.file
        in_ours = file is None or file.name.startswith(ours)
        if problem.severity >= (Diagnostic.Error if in_ours else Diagnostic.Fatal):
            raise DerivationError(str(problem))


def _top_level(parent: Any) -> Iterator[Any]:
    for cursor in parent.get_children():
        if cursor.kind in (CursorKind.LINKAGE_SPEC, CursorKind.NAMESPACE):
            yield from _top_level(cursor)
        else:
            yield cursor


def _is_inline(cursor: Any) -> bool:
    # The Python binding does not wrap this call.
    is_inlined = conf.lib.clang_Cursor_isFunctionInlined
    is_inlined.argtypes = [type(cursor)]
    return bool(is_inlined(cursor))


def _undecorate(name: str, *, windows: bool) -> tuple[str, int | None]:
    if not windows:
        return name, None
    symbol, _, size = name.removeprefix("_").partition("@")
    return symbol, int(size) if size.isdecimal() else 0


def _read_type(declared: Any, depth: int = 2) -> CType:
    names = [declared.spelling]
    alias = declared.get_declaration()
    while alias.kind == CursorKind.TYPEDEF_DECL:
        names.append(alias.underlying_typedef_type.spelling)
        alias = alias.underlying_typedef_type.get_declaration()
    real = declared.get_canonical()
    pointee = None
    if depth and real.kind == TypeKind.POINTER:
        pointee = _read_type(real.get_pointee(), depth - 1)
    kind = _KINDS.get(real.kind, "integer")
    return CType(kind, tuple(names), real.get_size(), real.is_const_qualified(), pointee)
