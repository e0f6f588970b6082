"""Let a case go on after a statement fails.

Otherwise an assertion about a message would hide the import that follows it.
"""

import ast
from collections.abc import Collection, Mapping

STEP = "_parity_step"


def rewritten(source: str, helpers: Collection[str], literals: Mapping[str, str]) -> str:
    """Put each statement of the tests and `helpers` in `with STEP(line)`, and swap `literals`."""
    tree = ast.parse(source)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = literals.get(node.value, node.value)
        elif isinstance(node, ast.ClassDef):
            # These ask which Python runs the suite, but it is another that runs the wheels.
            node.decorator_list = [
                each for each in node.decorator_list if "skipUnless" not in ast.unparse(each)
            ]
        elif isinstance(node, ast.FunctionDef) and (
            node.name.startswith("test_") or node.name in helpers
        ):
            node.body = [_guarded(statement) for statement in node.body]
    return ast.unparse(ast.fix_missing_locations(tree))


def _guarded(statement: ast.stmt) -> ast.stmt:
    if isinstance(statement, ast.For | ast.If | ast.With | ast.Try) and not _catches(statement):
        statement.body = [_guarded(each) for each in statement.body]
    if isinstance(statement, ast.For | ast.If):
        statement.orelse = [_guarded(each) for each in statement.orelse]
    step = ast.parse(f"{STEP}({statement.lineno})", mode="eval").body
    return ast.With([ast.withitem(step)], [statement])


def _catches(statement: ast.stmt) -> bool:
    """Whether it waits for an exception, which must then reach it."""
    if isinstance(statement, ast.With):
        return any("raises(" in ast.unparse(item).lower() for item in statement.items)
    return isinstance(statement, ast.Try) and bool(statement.handlers)
