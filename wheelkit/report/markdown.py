"""A report as GitHub-flavoured Markdown, for a job summary or a comment."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from wheelkit.core.results import Execution, Report, Sizes, WheelReport
from wheelkit.core.wording import in_megabytes
from wheelkit.report.mermaid import import_graph
from wheelkit.report.sizes import bar, tables
from wheelkit.report.summary import (
    execution_facts,
    gpu_code,
    grouped,
    inspection,
    output_tail,
    tally,
)
from wheelkit.report.terminal import printable

_MOST_REPEATS = 10
# An underscore inside a word is never emphasis.
_SYNTAX = re.compile(r"[\\`*\[\]<>&|~#$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
# Escapes do not stop GitHub from linking addresses, mentions and issues, or drawing :emoji:.
_LINKED_LATER = re.compile(r"@|#(?=\d)|:(?=[\w/+-])|\bwww(?=\.)|\bGH(?=-\d)", re.I)
_WORD_JOINER = "&#8288;"
_STARTS_A_BLOCK = re.compile(r"^\d*(?=[-+.)=])")


def markdown(report: Report) -> str:
    return "\n".join(f"{block}\n" for wheel in report.wheels for block in _blocks(wheel))


def escaped(text: str) -> str:
    """Text that renders as itself, on one line."""
    text = _SYNTAX.sub(r"\\\g<0>", printable(text).strip())
    return _STARTS_A_BLOCK.sub(r"\g<0>\\", _LINKED_LATER.sub(rf"\g<0>{_WORD_JOINER}", text), 1)


def _blocks(wheel: WheelReport) -> Iterator[str]:
    yield f"## {escaped(PurePath(wheel.output or wheel.path).name)}"
    yield f"**{'Failed' if wheel.exit_code else 'Passed'}:** {tally(wheel)}."
    for severity, rule, fix, shown, hidden in grouped(wheel.findings, _MOST_REPEATS):
        yield f"### {severity.title()}: {escaped(rule)}"
        lines = []
        for finding in shown:
            lines.append(f"- {escaped(finding.message)}")
            if len(finding.chain) > 2:
                lines.append(f"  - Chain: {' &rarr; '.join(map(escaped, finding.chain))}")
        yield "\n".join([*lines, *([f"- And {hidden:,} more like these."] if hidden else [])])
        if fix:
            yield f"**Fix:** {escaped(fix)}"
    if wheel.actions:
        yield "### Changes"
        yield "\n".join(
            f"- {escaped(action.kind)}: {escaped(action.subject)} ({escaped(action.detail)})"
            for action in wheel.actions
        )
    yield "### Inspected"
    yield f"{inspection(wheel).capitalize()}."
    if with_code := [binary for binary in wheel.binaries if binary.gpu_architectures]:
        yield "\n".join(
            f"- {escaped(binary.path)}: {escaped(gpu_code(binary.gpu_architectures))}"
            for binary in with_code
        )
    if graph := import_graph(wheel):
        yield f"```mermaid\n{graph}\n```"
    yield from _execution(wheel.execution)
    yield from _sizes(wheel.sizes) if wheel.sizes else ()


def _sizes(sizes: Sizes) -> Iterator[str]:
    yield f"### Size: {in_megabytes(sizes.total)}"
    for title, shares in tables(sizes):
        rows = (f"| {escaped(s.name)} | {in_megabytes(s.size)} | {bar(s, sizes)} |" for s in shares)
        yield "\n".join([f"| {title} | Compressed | |", "|---|---:|---|", *rows])
    if sizes.remedies:
        rows = (
            f"| {escaped(' '.join(r.options))} | {in_megabytes(r.saving)} | {escaped(r.cost)} |"
            for r in sizes.remedies
        )
        yield "\n".join(["| Options | Save | Cost |", "|---|---:|---|", *rows])


def _execution(execution: Execution | None) -> Iterator[str]:
    if execution is None:
        yield "Nothing from the wheel was executed."
        return
    (title, verdict), *facts = execution_facts(execution)
    yield f"### {title}"
    yield escaped(verdict[:1].upper() + verdict[1:])
    if facts:
        yield "\n".join(f"- {label}: {escaped(value)}" for label, value in facts)
    if output := "\n".join(map(printable, output_tail(execution))):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", output))])
        yield f"{fence}text\n{output}\n{fence}"
