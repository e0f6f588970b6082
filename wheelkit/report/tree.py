"""A wheel's imports as a tree."""

from wheelkit.core.results import BinaryReport, ImportReport, WheelReport, Where
from wheelkit.core.wording import counted
from wheelkit.report.summary import gpu_code
from wheelkit.report.terminal import Piece, Style, Terminal
from wheelkit.report.text import write_findings

_WHERE_STYLES: dict[Where, Style] = {"wheel": "", "external": "yellow", "missing": "red"}
_ROLE_ORDER = ("module", "program", "plugin", "library")


def write_tree(terminal: Terminal, wheel: WheelReport) -> None:
    terminal.line((wheel.path, "bold"))
    by_path = {binary.path: binary for binary in wheel.binaries}
    imported = {each.path for binary in wheel.binaries for each in binary.imports}
    self_contained = [
        binary
        for binary in wheel.binaries
        if binary.path not in imported and all(each.where == "system" for each in binary.imports)
        if not binary.gpu_architectures
    ]
    # With many of those, the binaries that matter would scroll away.
    folded = self_contained if len(self_contained) > 5 else []
    shown = {binary.path for binary in folded}
    for binary in sorted(
        wheel.binaries, key=lambda b: (_ROLE_ORDER.index(b.role), b.path in imported)
    ):
        if binary.role == "module" and binary.path in imported:
            shown.discard(binary.path)
        if binary.path not in shown:
            terminal.line("  ", binary.path, (f"  {binary.role}, {binary.arch}", "dim"))
            _write_imports(terminal, binary, by_path, shown)
    if folded:
        count = counted(len(folded), "binary", "binaries")
        terminal.line((f"  {count} that need only system libraries", "dim"))
    if not wheel.binaries and not wheel.findings:
        terminal.line("  no native binaries")
    write_findings(terminal, wheel.findings)


def _system_libraries(imports: list[ImportReport]) -> str:
    """Windows spreads its C runtime over dozens of API sets, which tell a reader little."""
    names = [each.library for each in imports]
    others = [name for name in names if not name.lower().startswith("api-ms-win-")]
    folded = len(names) - len(others)
    return ", ".join([*others, f"api-ms-win-* ({folded})"] if folded > 1 else names)


def _write_imports(
    terminal: Terminal, root: BinaryReport, by_path: dict[str, BinaryReport], shown: set[str]
) -> None:
    middle, last, bar = ("├─ ", "└─ ", "│  ") if terminal.is_unicode else ("|- ", "`- ", "|  ")
    # Each row is its indent, whether it ends its branch, and an import or a line of text.
    rows: list[tuple[str, bool, ImportReport | str]] = []

    def push(binary: BinaryReport, indent: str) -> None:
        shown.add(binary.path)
        plain = [i for i in binary.imports if (i.where, i.load) == ("system", "eager")]
        children: list[ImportReport | str] = [i for i in binary.imports if i not in plain]
        if plain:
            children.append("system: " + _system_libraries(plain))
        if binary.gpu_architectures:
            children.append("GPU code: " + gpu_code(binary.gpu_architectures))
        rows.extend((indent, not n, child) for n, child in enumerate(reversed(children)))

    push(root, "  ")
    while rows:
        indent, is_last, child = rows.pop()
        branch: Piece = (indent + (last if is_last else middle), "dim")
        if isinstance(child, str):
            terminal.line(branch, (child, "dim"))
            continue
        terminal.line(
            *(branch, child.library, "  ", (child.where, _WHERE_STYLES.get(child.where, "")), ", "),
            (child.load, "green" if child.load == "lazy" else ""),
            (" (see above)" if child.path in shown else "", "dim"),
        )
        if child.path in by_path and child.path not in shown:
            push(by_path[child.path], indent + ("   " if is_last else bar))
