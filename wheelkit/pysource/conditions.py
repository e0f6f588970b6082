"""Conditions that the wheel's platform alone decides."""

import ast
from collections.abc import Mapping

from wheelkit.pysource.handlers import last_name

# By the last name in `sys.platform`, `os.name` and `platform.system()`, the environment marker.
_MARKERS = {"platform": "sys_platform", "name": "os_name", "system": "platform_system"}
_OWNERS = {"platform": "sys", "name": "os", "system": "platform"}


def holds(test: ast.expr, markers: Mapping[str, str], module: str) -> bool | None:
    """None if it depends on anything else. `module` is the name of the file's own module."""

    def value_of(expression: ast.expr) -> str | None:
        called = expression.func if isinstance(expression, ast.Call) else expression
        match called:
            case ast.Name("__name__"):
                return module
            case ast.Attribute(ast.Name(owner), name) if _OWNERS.get(name) == owner:
                return markers.get(_MARKERS[name])
        return None

    match test:
        case ast.Name() | ast.Attribute() if last_name(test) == "TYPE_CHECKING":
            return False
        case ast.Name("__package__") if "." in module:
            return True
        case ast.UnaryOp(ast.Not(), operand):
            inner = holds(operand, markers, module)
            return None if inner is None else not inner
        case ast.BoolOp(operator, operands):
            parts = {holds(operand, markers, module) for operand in operands}
            decisive = isinstance(operator, ast.Or)
            if decisive in parts:
                return decisive
            return None if None in parts else not decisive
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [ast.Constant(other)]):
            if value := value_of(left):
                return (value == other) == isinstance(operator, ast.Eq)
        case ast.Call(ast.Attribute(left, "startswith"), [ast.Constant(str(start))]):
            if value := value_of(left):
                return value.startswith(start)
    return None
